"""Facts that no rule matches, in a table without `otherwise`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ruleloop.authoring.checks.review import Flaw, Lint, Review, in_words
from ruleloop.authoring.witnesses import PlainFacts, find_facts
from ruleloop.authoring.witnesses.cover import Effort
from ruleloop.authoring.witnesses.space import Box
from ruleloop.authoring.witnesses.tables import TableSpace
from ruleloop.language import Expression, overlaps, show
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Block, Decide, End, If, Reroute, walk

_Guards = list[tuple[Expression, bool]]

_POINTS = 16
_HINT = 'Add a rule for that, or an "otherwise". If no match is intended, put "# ruleloop: ignore[table-gap]" here.'


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    for study in review.tables:
        if study.table.otherwise is None and not _reads_an_open_decision(study):
            uses = list(_uses(rules, study))
            found = (_guarded_gap(study, guards) for guards in uses) if uses and all(uses) else _gaps(study)
            if (facts := next((facts for facts in found if facts is not None), None)) is not None:
                message = (
                    f'No rule of {show(study.table.name)} matches {in_words(study, facts)}, and it has no "otherwise".'
                )
                yield Flaw(study.table.place, message, _HINT, facts)


def _gaps(study: TableSpace) -> Iterator[PlainFacts]:
    cover = study.doubts.cover
    usual = {each: each.usual for each in study.space.subjects if each.path and each.usual != each.present}
    regions: list[Box] = [usual, {}] if usual else [{}]
    for region in regions:
        search, trials = Effort(20_000 + 30 * len(cover.boxes)), Effort(4_000 + len(cover.boxes))
        for point in islice(cover.outside(region, cover.every, search), _POINTS):
            yield from (facts for facts, decision in study.runs(point, trials) if decision.status == "no_match")


def _guarded_gap(study: TableSpace, guards: _Guards) -> PlainFacts | None:
    true, false = ([condition for condition, truth in guards if truth is wanted] for wanted in (True, False))
    facts = find_facts(study.rules, true, [*false, *study.conditions])
    return facts if facts is not None and study.decide(facts).status == "no_match" else None


def _reads_an_open_decision(study: TableSpace) -> bool:
    """Another table gives only the few values that it lists, though their type allows any."""
    steps = (step for route in study.rules.routes.values() for step in walk(route.do))
    decided = {step.into for step in steps if isinstance(step, Decide)}
    listed = (each for each in study.space.subjects if each.family in ("text", "number") and not each.type.choices)
    return overlaps((each.path for each in listed if each.path), decided)


def _uses(rules: Ruleset, study: TableSpace) -> Iterator[_Guards]:
    """For each step that consults the table, what is by then known of the table's fields."""

    def within(block: Block, guards: _Guards) -> Iterator[_Guards]:
        for step in block:
            if isinstance(step, Decide) and step.table == study.table.name:
                yield [guard for guard in guards if overlaps(guard[0].reads, study.table.reads)]
            elif isinstance(step, If):
                branches = {True: step.then, False: step.otherwise}
                for truth, branch in branches.items():
                    yield from within(branch, [*guards, (step.condition, truth)])
                ends = [truth for truth, branch in branches.items() if branch and isinstance(branch[-1], End | Reroute)]
                guards = [*guards, *((step.condition, not truth) for truth in ends)]
            else:
                for nested in step.blocks.values():
                    yield from within(nested, guards)

    for route in rules.routes.values():
        yield from within(route.do, [(route.when, True)] if route.when else [])


LINT = Lint("table-gap", _find)
