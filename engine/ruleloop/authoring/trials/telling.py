"""Finds facts that tell a mutant from its original. Each is confirmed by running both."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial, reduce
from itertools import chain, islice, product
from typing import Any

from ruleloop.authoring.trials.conditions import Site
from ruleloop.authoring.trials.mutants import Mutant
from ruleloop.authoring.trials.variants import Variant, truth_of
from ruleloop.authoring.witnesses import CLOCK, PlainFacts, find_facts
from ruleloop.authoring.witnesses.facts import with_value
from ruleloop.authoring.witnesses.formulas import functions_in
from ruleloop.authoring.witnesses.guesses import guesses
from ruleloop.language import ANY, Env, Expression, Facts, Misfit, Template, Type, show, type_at
from ruleloop.rules.policies import same
from ruleloop.rules.tables import Decision, Table
from ruleloop.ruleset import steps
from ruleloop.ruleset.compiling.names import root_of
from ruleloop.ruleset.model import Ruleset

_SEARCHES = 40
_COMBINATIONS = 1_000

Setting = tuple[Facts, Env]


@dataclass(frozen=True, slots=True)
class Witness:
    """Facts, and what the original and the mutant make of them. `now` is None where the clock plays no part."""

    fields: Mapping[str, Any]
    now: datetime | None
    original: str
    mutant: str
    can_be_sent: bool = True


def tell_tables_apart(
    rules: Ruleset, table: Variant, position: int, mutant: Mutant, leads: Iterable[Setting]
) -> Witness | None:
    """`leads` come from the trials, and are tried first because they make the most natural example."""
    mutated = table.with_condition(position, mutant.condition)
    for facts, env in chain(leads, _near_rule(rules, table, position, mutant.condition)):
        before, after = table.decide(facts, env), mutated.decide(facts, env)
        if before.status != after.status or not same(before.exact, after.exact):
            now = None if mutated.timeless else env.now
            return Witness(_fields(rules, mutated.reads, facts), now, _gives(before), _gives(after))
    return None


def _near_rule(rules: Ruleset, table: Variant, position: int, mutant: Expression) -> Iterator[Setting]:
    """Facts for which just one of a rule's two conditions holds. Then more, with what hid the difference ruled out."""
    when = table.rules.when
    original = when(position)
    wishes = [([original], [mutant]), ([mutant], [original])]
    for _ in range(_SEARCHES):
        if not wishes:
            return
        true, false = wishes.pop(0)
        found = find_facts(rules, true, false)
        if found is None or not (setting := _setting(rules, table.reads, _filled(rules, found, table, true + false))):
            continue
        yield setting
        others = [at for at, _ in table.not_false(*setting) if when(at) not in (original, *true)]
        if above := [when(at) for at in others if at < position and table.hit == "first"]:
            wishes.append((true, [*false, *above]))
        elif others:
            wishes.append((true, [*false, *map(when, others)]))
        elif len(true) == 1:
            # The rule gives what the table would give anyway, so it matters only where it overrules another.
            rivals = range(position + 1 if table.hit == "first" else 0, len(table.rules))
            own = table.rules.then(position).source
            wishes += [([*true, when(at)], false) for at in rivals if table.rules.then(at).source != own]


def _filled(rules: Ruleset, facts: PlainFacts, table: Table, settled: list[Expression]) -> PlainFacts:
    """With a plain value for all else that the table reads, so that it is not merely undecided."""
    given = {path for condition in settled for path in condition.reads} | rules.facts.defaults.keys()
    for path in sorted(table.reads, reverse=True):
        if not any(f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.") for other in given):
            given.add(path)
            facts = with_value(facts, path, next(iter(guesses(type_at(rules.types, path) or ANY)), None))
    return facts


def _gives(decision: Decision) -> str:
    return show(decision.exact) if decision.status == "decided" else decision.status


def tell_conditions_apart(rules: Ruleset, site: Site, mutant: Mutant, leads: Iterable[Setting]) -> Witness | None:
    original, mutated = truth_of(site.condition), truth_of(mutant.condition)
    for facts, env in chain(leads, _near_site(rules, site, mutant.condition)):
        before, after = original(facts, env), mutated(facts, env)
        if {before, after} == {True, False}:
            now = env.now if functions_in(site.condition.tree) & {"now", "today"} else None
            fields = _fields(rules, site.condition.reads, facts)
            can_be_sent = {*rules.results, "message", "task", "args"}.isdisjoint(map(root_of, fields))
            return Witness(fields, now, show(before), show(after), can_be_sent)
    return None


def _near_site(rules: Ruleset, site: Site, mutant: Expression) -> Iterator[Setting]:
    """Only facts that can come to the condition: they pass those before it, and hold what a table can really give."""
    if site.arguments is not None:
        types = {**rules.types, "args": Type("object", keys=site.arguments, open=True)}
        rules = replace(rules, types=types, facts=replace(rules.facts, types=types))
    true, false = ([condition for condition, truth in site.given if truth is wanted] for wanted in (True, False))
    reads = [path for condition in (site.condition, *true, *false) for path in condition.reads]
    results = _table_results(rules, {path.partition(".")[0] for path in reads})
    for one, other in ((site.condition, mutant), (mutant, site.condition)):
        found = find_facts(rules, [one, *true], [other, *false])
        if found is None:
            continue
        for values in islice(product(*results.values()), _COMBINATIONS):
            setting = _setting(rules, reads, found | dict(zip(results, values, strict=True)))
            if setting and all(truth_of(condition)(*setting) is truth for condition, truth in site.given):
                yield setting


def _table_results(rules: Ruleset, names: set[str]) -> dict[str, list[Any]]:
    """All the values of those names that nothing writes but tables whose answers can be listed."""
    values: dict[str, list[Any]] = {}
    written_otherwise = {tool.into for tool in rules.tools.values()}
    for step in (step for route in rules.routes.values() for step in steps.walk(route.do)):
        table = rules.tables[step.table] if isinstance(step, steps.Decide) else None
        into = getattr(step, "into", None) or ""
        answers = _answers(table) if table and into in names else []
        if answers and all(answer.constant for answer in answers):
            values.setdefault(into, []).extend(answer.evaluate({}, Env(CLOCK, rules.zone)) for answer in answers)
        else:
            written_otherwise.update(path.partition(".")[0] for path in (into, *getattr(step, "values", ())))
    return {name: listed for name, listed in values.items() if name not in written_otherwise}


def _answers(table: Table) -> list[Template]:
    """Empty if the table combines its rules' values into new ones."""
    if table.hit in ("all", "sum", "count"):
        return []
    return [*(rule.then for rule in table.rules), *filter(None, [table.otherwise])]


def _setting(rules: Ruleset, reads: Iterable[str], plain: PlainFacts) -> Setting | None:
    try:
        facts = rules.facts.reader_of(reads)(plain, rules.zone)
    except Misfit:
        return None
    return facts, Env(CLOCK, rules.zone, partial(rules.facts.source, plain))


def _fields(rules: Ruleset, reads: Iterable[str], facts: Facts) -> dict[str, Any]:
    """The values that are read, by dotted name, as a test would give them."""
    values = {path: reduce(_under, path.split("."), facts) for path in reads if path not in rules.facts.constants}
    return {path: value for path, value in values.items() if value is not None}


def _under(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, Mapping) else None
