"""Notes what is put to each table and condition, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any

from msgspec import structs

from ruleloop.authoring.trials.conditions import find_sites, with_conditions
from ruleloop.language import Env, Expression, Facts
from ruleloop.rules.tables import Decision, Table
from ruleloop.ruleset.model import Ruleset


@dataclass(frozen=True, slots=True, eq=False)
class Probe:
    """`facts` and `env` stay as they were at the time. `answer` is a table's Decision, or a condition's truth."""

    subject: Table | Expression
    facts: Facts
    env: Env
    answer: Any


def probed(rules: Ruleset, note: Callable[[Probe], None]) -> Ruleset:
    conditions: dict[Expression, Expression] = {
        site.condition: _ProbedCondition(**parts_of(site.condition), original=site.condition, note=note)
        for site in find_sites(rules)
    }
    tables = {name: _ProbedTable(**parts_of(table), original=table, note=note) for name, table in rules.tables.items()}
    return replace(with_conditions(rules, conditions), tables=tables)


@dataclass(frozen=True, eq=False)
class _ProbedCondition(Expression):
    original: Expression
    note: Callable[[Probe], None]

    def evaluate(self, facts: Facts, env: Env) -> Any:
        truth = self.original.evaluate(facts, env)
        self.note(Probe(self.original, *_snapshot(self.reads, facts, env), truth))
        return truth


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class _ProbedTable(Table):
    original: Table
    note: Callable[[Probe], None]

    def decide(self, facts: Facts, env: Env, explain: bool = False) -> Decision:
        decision = self.original.decide(facts, env, explain)
        self.note(Probe(self.original, *_snapshot(self.reads, facts, env), decision))
        return decision


def _snapshot(reads: Iterable[str], facts: Facts, env: Env) -> tuple[Facts, Env]:
    sources = {path: env.source(path) for path in reads}
    names = {path.partition(".")[0] for path in sources}
    return {name: facts.get(name) for name in names}, structs.replace(env, source=sources.get)


def parts_of(subject: Table | Expression) -> dict[str, Any]:
    return {field.name: getattr(subject, field.name) for field in fields(subject)}
