"""Facts that make conditions true or false, and facts at a table's boundaries."""

from __future__ import annotations

import ast
import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice

from ruleloop.authoring.witnesses.cover import Cover, Effort, positions
from ruleloop.authoring.witnesses.facts import CLOCK, FactMaker, PlainFacts, with_value
from ruleloop.authoring.witnesses.formulas import Test, tests_in
from ruleloop.authoring.witnesses.scales import around, rank_of, value_at
from ruleloop.authoring.witnesses.space import Box, Space
from ruleloop.authoring.witnesses.subjects import MISSING
from ruleloop.authoring.witnesses.tables import TableSpace
from ruleloop.language import Expression
from ruleloop.rules.tables import Table
from ruleloop.ruleset.model import Ruleset

_EFFORT = 20_000
_EFFORT_FOR_A_RULE = 2_000
_POINTS = 16


def find_facts(
    rules: Ruleset, true: Sequence[Expression], false: Sequence[Expression] = (), *, now: datetime = CLOCK
) -> PlainFacts | None:
    """Facts that have been run, and make each condition just that: never unknown. None if none were found."""
    space = Space(rules, [*true, *false])
    cover = Cover([box for condition in false for box in space.inside(condition, or_unknown=True)])
    maker, effort = FactMaker(space, now), Effort(_EFFORT + 20 * len(false))
    wanted = [*((condition, True) for condition in true), *((condition, False) for condition in false)]
    for region in space.around(*true):
        points = islice(cover.outside(region, cover.every, effort), _POINTS)
        for box in chain(points, [region]):
            for facts in maker.facts_in(box, cover.rest, effort):
                if all(effort.spend() and maker.outcome(condition, facts) is truth for condition, truth in wanted):
                    return facts
    return None


def boundary_facts(rules: Ruleset, table: Table, *, now: datetime = CLOCK) -> Iterator[PlainFacts]:
    """For each rule, facts that reach it, and the same with each thing that it tests at and around its constants."""
    study = TableSpace(rules, table, now)
    seen = set()
    for position in range(len(table.rules)):
        for facts in _near_rule(study, position, Effort(_EFFORT_FOR_A_RULE)):
            if (key := json.dumps(facts, sort_keys=True)) not in seen:
                seen.add(key)
                yield facts


def _near_rule(study: TableSpace, position: int, effort: Effort) -> Iterator[PlainFacts]:
    condition, maker, cover = study.conditions[position], study.maker, study.doubts.cover
    tests = list(tests_in(study.space.formulas[condition]))
    for region in study.regions[position] or [{}]:
        # Earlier rules would hide a change in this one.
        point = next(cover.outside(region, study.doubts.before(position), effort), region)
        tries = list(islice(maker.facts_in(point, cover.rest, effort), 2))
        if not tries:
            return
        yield (centre := next((facts for facts in tries if maker.outcome(condition, facts) is True), tries[0]))
        for test in tests:
            if test.subject.path and test.op is not ast.Is:
                yield from (with_value(centre, test.subject.path, value) for value in _values_near(test))
            else:
                for box in _boxes_near(test, point):
                    yield from islice(maker.facts_in(box, cover.rest, effort, test.subject), 1)


def _values_near(test: Test) -> list[object]:
    subject = test.subject
    assert subject.family
    if subject.family in ("text", "boolean") or subject.type.choices:
        others = islice(positions(subject.present & ~subject.where(ast.In, test.constants)), 3)
        return [*filter(subject.type.allows, test.constants), *map(subject.value_in, others)]
    marks = [mark for constant in test.constants for mark in subject.day(constant) or [rank_of(constant)]]
    ranks = (rank for mark in marks for rank in around(mark, whole=subject.whole))
    return [value_at(rank, subject.family, subject.zone) for rank in ranks]


def _boxes_near(test: Test, region: Box) -> Iterator[Box]:
    subject = test.subject
    if test.op is ast.Is:
        near = subject.cells & (MISSING | 2)
    else:
        at = subject.where(ast.In, test.constants)
        near = (at | at << 1 | at >> 1) & subject.present or subject.present
    return (region | {subject: 1 << cell} for cell in islice(positions(near), _POINTS))
