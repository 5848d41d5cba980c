"""A side effect that a message's wording alone can set off: "I don't want a refund" has the keyword too."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.flow import routes_handed_to, steps_under
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import show
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.steps import Block, Call, Confirm, Run, Step

_HINT = (
    'Give the tool a "confirm" question, or "confirm: false" if it needs none. '
    'If it changes nothing, write "repeatable: true".'
)


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    if all(tool.repeatable or tool.states_confirm for tool in rules.tools.values()):
        return
    unasked = {name: list(_before_any_yes(rules, route.do)) for name, route in rules.routes.items()}

    def run_by(route: str) -> list[str]:
        return [name for step in unasked[route] if isinstance(step, Run) for name in step.routes]

    reached_from: dict[str, str] = {}
    handed_to = {name for route in rules.routes.values() for name in routes_handed_to(route.do)}
    starts = (route for route in rules.routes.values() if review.is_picked_by_wording(route) or route.name in handed_to)
    for start in starts:
        steps = (step for name in reachable([start.name], run_by) for step in unasked[name])
        for tool in (tool for step in steps if isinstance(step, Call) for tool in _unconfirmed(rules, step.tool)):
            reached_from.setdefault(tool.name, start.name)
    for name, route in reached_from.items():
        message = f"{show(name)} may have a side effect, and the route {show(route)} calls it without asking the user."
        yield Flaw(rules.tools[name].place, message, _HINT)


def _before_any_yes(rules: Ruleset, block: Block) -> Iterator[Step]:
    """A `confirm` under an `if` counts too: its author has chosen when to ask."""
    for step in block:
        if isinstance(step, Confirm):
            return
        yield step
        for nested in step.blocks.values():
            yield from _before_any_yes(rules, nested)
        if any(isinstance(inner, Confirm) for inner in steps_under(rules, (step,))):
            return


def _unconfirmed(rules: Ruleset, name: str | None) -> Iterator[Tool]:
    """A yes to a tool covers its fallbacks."""
    while name and not (tool := rules.tools[name]).confirm:
        if not tool.repeatable and not tool.states_confirm:
            yield tool
        name = tool.fallback


LINT = Lint("unconfirmed-side-effect", _find)
