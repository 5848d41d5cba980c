"""Tries each mutant on the trials that it could affect, and explains those that no trial notices."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any

from ruleloop.authoring.trials.conditions import Site, find_sites, with_conditions
from ruleloop.authoring.trials.model import Trial
from ruleloop.authoring.trials.mutants import Mutant, mutants_of
from ruleloop.authoring.trials.probes import Probe
from ruleloop.authoring.trials.running import Result, passes
from ruleloop.authoring.trials.telling import Setting, Witness, tell_conditions_apart, tell_tables_apart
from ruleloop.authoring.trials.variants import Variant, truth_of
from ruleloop.authoring.witnesses.guesses import constants_in
from ruleloop.diagnostics import Place
from ruleloop.language import Expression
from ruleloop.rules.tables import Table
from ruleloop.ruleset.model import Ruleset

_LEADS = 20

_Use = tuple[Trial, Probe]


@dataclass(frozen=True, slots=True)
class Fate:
    """What became of a mutant. One that is not `noticed` is a gap in the tests only if it has a `witness`."""

    owner: str
    place: Place
    mutant: Mutant
    noticed: bool
    witness: Witness | None


def mutate(rules: Ruleset, results: Iterable[Result]) -> Iterator[Fate]:
    """`results` are those of trials that passed."""
    uses: dict[Table | Expression, list[_Use]] = defaultdict(list)
    for result in results:
        for probe in result.probes:
            uses[probe.subject].append((result.trial, probe))
    for table in rules.tables.values():
        yield from _mutate_table(rules, table, uses[table])
    for site in find_sites(rules):
        yield from _mutate_site(rules, site, uses[site.condition])


def _mutate_table(rules: Ruleset, table: Table, uses: Sequence[_Use]) -> Iterator[Fate]:
    plain = Variant.of(table)
    depths = [_rules_considered(plain, probe) for _, probe in uses]
    for position, rule in enumerate(table.rules):
        owner = f'"{rule.name}" of the table {table.name}'
        reaching = [use for use, depth in zip(uses, depths, strict=True) if position < depth]
        for mutant, swayed in _mutants_with_uses(rule.when, reaching):
            tables = {**rules.tables, table.name: plain.with_condition(position, mutant.condition)}
            noticed = _is_noticed(replace(rules, tables=tables), swayed)
            leads = _leads(mutant, swayed, reaching)
            witness = None if noticed else tell_tables_apart(rules, plain, position, mutant, leads)
            yield Fate(owner, rule.place, mutant, noticed, witness)


def _rules_considered(table: Variant, probe: Probe) -> int:
    matches = (position for position, truth in table.not_false(probe.facts, probe.env) if truth is True)
    return next(matches, len(table.rules)) + 1 if table.hit == "first" else len(table.rules)


def _mutate_site(rules: Ruleset, site: Site, uses: Sequence[_Use]) -> Iterator[Fate]:
    for mutant, swayed in _mutants_with_uses(site.condition, uses):
        noticed = _is_noticed(with_conditions(rules, {site.condition: mutant.condition}), swayed)
        witness = None if noticed else tell_conditions_apart(rules, site, mutant, _leads(mutant, swayed, uses))
        yield Fate(site.owner, site.place, mutant, noticed, witness)


def _mutants_with_uses(condition: Expression, uses: Sequence[_Use]) -> Iterator[tuple[Mutant, list[_Use]]]:
    """Each mutant, with the uses in which it might have answered otherwise. Any other trial must go as it went."""

    def truths(version: Expression) -> list[Any]:
        truth = truth_of(version)
        return [truth(probe.facts, probe.env) for _, probe in uses]

    before = truths(condition)
    for mutant in mutants_of(condition):
        yield mutant, [use for use, old, new in zip(uses, before, truths(mutant.condition), strict=True) if old != new]


def _is_noticed(mutated: Ruleset, uses: Sequence[_Use]) -> bool:
    return not all(passes(mutated, trial) for trial in dict.fromkeys(trial for trial, _ in uses))


def _leads(mutant: Mutant, swayed: Sequence[_Use], uses: Sequence[_Use]) -> Iterator[Setting]:
    """The facts of trials that came close. No search looks inside a list, so there a trial's own items are varied."""
    yield from ((probe.facts, probe.env) for _, probe in swayed)
    lists = [node for node in ast.walk(mutant.condition.tree) if isinstance(node, ast.ListComp)]
    boundaries = [value for value in constants_in(*lists) if isinstance(value, int | Decimal | date)]
    varied = (
        (facts, probe.env)
        for value in boundaries
        for _, probe in uses[:_LEADS]
        for facts in _varied(probe.facts, value)
    )
    yield from islice(varied, _LEADS**2)


def _varied(whole: Any, value: Any, in_list: bool = False) -> Iterator[Any]:
    """Each way to put `value` in place of one like it within a list."""
    if isinstance(whole, dict):
        for key, part in whole.items():
            yield from (whole | {key: other} for other in _varied(part, value, in_list))
    elif isinstance(whole, list):
        for at, item in enumerate(whole):
            yield from ([*whole[:at], other, *whole[at + 1 :]] for other in _varied(item, value, True))
    elif in_list and (type(whole) is type(value) or (type(whole), type(value)) == (Decimal, int)):
        yield value
