"""Which rules, routes and branches the trials reached."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ruleloop.authoring.trials.running import Result
from ruleloop.diagnostics import Place
from ruleloop.rules.tables import Table
from ruleloop.ruleset import steps
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Step, walk
from ruleloop.runtime.events import Reached

Kind = Literal["rule", "route", "branch"]

_BLOCK_KEYS = {"otherwise": "else"}


@dataclass(frozen=True, slots=True)
class Target:
    kind: Kind
    what: str
    place: Place
    reached: bool


def measure(rules: Ruleset, results: Iterable[Result]) -> list[Target]:
    seen = {sign for result in results for sign in _signs(result)}
    return [Target(kind, what, place, sign in seen) for kind, what, place, sign in _targets(rules)]


def _signs(result: Result) -> Iterator[Hashable]:
    """What a trial left behind: the steps that it came to, the rules that gave its answers, and each truth."""
    yield from ((event.route, event.step.place) for event in result.events if isinstance(event, Reached))
    for probe in result.probes:
        if not isinstance(probe.subject, Table):
            yield probe.subject, probe.answer
        elif probe.answer.status == "decided":
            yield from ((probe.subject, rule) for rule in probe.answer.rules or [None])


def _targets(rules: Ruleset) -> Iterator[tuple[Kind, str, Place, Hashable]]:
    """Each thing to reach, with the sign that it was."""
    for table in rules.tables.values():
        for name, place in zip(table.rules.names, table.rules.places, strict=True):
            yield "rule", f'"{name}" of the table {table.name}', place, (table, name)
        if table.otherwise is not None:
            yield "rule", f'"otherwise" of the table {table.name}', table.place, (table, None)
    for route in rules.routes.values():
        yield "route", f"the route {route.name}", route.place, (route.name, route.do[0].place)
        for step in walk(route.do):
            for what, place, sign in _branches(route.name, step):
                yield "branch", f"{what} in the route {route.name}", place, sign
    for tool in rules.tools.values():
        for requirement in tool.requires:
            what = f'the refusal by "{requirement.condition.text}" in the tool {tool.name}'
            yield "branch", what, requirement.place, (requirement.condition, False)


def _branches(route: str, step: Step) -> Iterator[tuple[str, Place, Hashable]]:
    for key, block in step.blocks.items():
        yield f'"{_BLOCK_KEYS.get(key, key)}" of "{step.source}"', block[0].place, (route, block[0].place)
    if isinstance(step, steps.If) and not step.otherwise:
        yield f'the false side of "{step.source}"', step.place, (step.condition, False)
