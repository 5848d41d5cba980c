"""Tells whether a waiting task's place in a route still means the same after the ruleset has changed."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.ruleset.model import Route
from ruleloop.ruleset.steps import Block, ForEach, Set, Step, walk
from ruleloop.runtime.storing.codec import digest, digest_value

_MARK = 4
_TARGETS = ("tool", "field", "table", "routes", "event")


def outline(route: Route) -> list[str]:
    """The route's name, a digest of its shape, and a short mark for the text of each step."""
    marks = "".join(digest(step.source)[:_MARK] for step in walk(route.do))
    return [route.name, digest_value(list(_shape(route.do))), marks]


def same_steps(old: list[str], new: list[str]) -> bool:
    """Rewording a step keeps it the same step. Finding its text at another place means that it has moved."""
    if old[1] != new[1]:
        return False
    pairs = [(old[2][at : at + _MARK], new[2][at : at + _MARK]) for at in range(0, len(old[2]), _MARK)]
    changed = [(before, after) for before, after in pairs if before != after]
    return {before for before, _ in changed}.isdisjoint(after for _, after in changed)


def _shape(block: Block) -> Iterator[object]:
    for step in block:
        yield [type(step).__name__, _target(step), {key: list(_shape(steps)) for key, steps in step.blocks.items()}]


def _target(step: Step) -> object:
    if isinstance(step, Set):
        return sorted(step.values)
    if isinstance(step, ForEach):
        return step.parallel is None
    return next((getattr(step, name) for name in _TARGETS if hasattr(step, name)), None)
