"""Under `hit: first`, a rule that the rules above it always get ahead of, singly or together."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from ruleloop.authoring.checks.review import Flaw, Lint, Review, in_words
from ruleloop.authoring.witnesses.cover import Effort
from ruleloop.authoring.witnesses.tables import Layers, TableSpace
from ruleloop.language import show

# Each rule gets a little effort of its own, and may draw a quarter of what is left in its table's pool.
_OWN_EFFORT = 50
_POOL = 30_000
_POOL_FOR_EACH_RULE = 60


def _find(review: Review) -> Iterator[Flaw]:
    for study in review.tables:
        if study.table.hit == "first":
            yield from (_flaw(study, position) for position in _unreachable(study))


def _unreachable(study: TableSpace) -> Iterator[int]:
    pool = _POOL + _POOL_FOR_EACH_RULE * len(study.conditions)

    @cache
    def certainties() -> Layers:
        """First where each rule is true, then where it is not false."""
        modes = [(condition, or_unknown) for or_unknown in (False, True) for condition in study.conditions]
        return Layers([study.space.inside(condition, or_unknown=or_unknown) for condition, or_unknown in modes])

    def is_hidden(position: int, layers: Layers, among: int, effort: Effort) -> bool:
        points = (point for region in study.regions[position] for point in layers.cover.outside(region, among, effort))
        return next(points, None) is None and not effort.exhausted

    def is_hidden_despite_agreement(position: int, effort: Effort) -> bool:
        """An unknown rule leaves the table undecided, unless it would give the same answer."""
        layers, count = certainties(), len(study.conditions)
        effort.spend(position // 50)
        differing = [count + earlier for earlier in range(position) if study.surely_differ(earlier, position)]
        return is_hidden(position, layers, layers.before(position) | layers.of(differing), effort)

    def is_swallowed(position: int) -> bool:
        layers = certainties()
        return all(layers.cover.swallows(region, layers.before(position)) for region in study.regions[position])

    for position, regions in enumerate(study.regions):
        effort = Effort(_OWN_EFFORT + pool // 4)
        spare = pool - pool // 4
        hidden = regions and is_hidden(position, study.doubts, study.doubts.before(position), effort)
        if (hidden and is_hidden_despite_agreement(position, effort)) or (effort.exhausted and is_swallowed(position)):
            yield position
        pool = min(pool, spare + max(0, effort.left))


def _flaw(study: TableSpace, position: int) -> Flaw:
    rule = study.table.rules[position]
    message = f"{show(rule.name)} is never reached: whenever it is true, a rule above it comes first."
    hint = "Move it above the wider rules, narrow them, or remove it."
    effort = Effort(400)
    for region in study.regions[position]:
        for facts, decision in study.runs(region, effort, lambda facts: study.maker.outcome(rule.when, facts) is True):
            if decision.status == "undecided" and decision.missing:
                result = f"the table stops to ask for {show(decision.missing[0])}"
            elif decision.status == "decided" and decision.rules[0] != rule.name:
                result = f"the answer comes from {show(decision.rules[0])}"
            else:
                continue
            return Flaw(rule.place, f"{message} For {in_words(study, facts)} {result}.", hint, facts)
    return Flaw(rule.place, message, hint)


LINT = Lint("unreachable-rule", _find)
