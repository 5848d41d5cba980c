"""A route that no router picks, and that nothing names."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.flow import routes_named_by_settings, routes_named_in
from ruleloop.authoring.checks.guards import always_comes_after
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.authoring.witnesses.space import Space
from ruleloop.language import show
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.model import Route

# Each route is set against those above it, so the work would grow with the square of their number.
_MOST_RIVALS = 50


def _find(review: Review) -> Iterator[Flaw]:
    rules, obstacles = review.rules, {}
    above: list[Route] = []
    for route in rules.routes.values():
        if obstacle := _obstacle(review, route, above[:_MOST_RIVALS]):
            obstacles[route.name] = obstacle
        if route.summary.has_only_when:
            above.append(route)
    picked = [name for name in rules.routes if name not in obstacles]
    starts = [*picked, *routes_named_by_settings(rules)]
    reached = set(reachable(starts, lambda name: routes_named_in(rules.routes[name].do)))
    for name, (why, hint) in obstacles.items():
        if name not in reached:
            yield Flaw(rules.routes[name].place, f"Nothing reaches the route {show(name)}: {why}.", hint)


def _obstacle(review: Review, route: Route, above: list[Route]) -> tuple[str, str] | None:
    """Why no router picks it, and what to do."""
    summary = route.summary
    if route.when and not Space(review.rules, [route.when]).around(route.when):
        return 'its "when" can never be true', "Mend the condition, or remove the route."
    if review.is_picked_by_wording(route):
        return None
    if summary.has_only_when and "rules" in review.routers:
        if not always_comes_after(review.rules, route, above):
            return None
        return 'whenever its "when" holds, a route above it is taken', 'Move it up, or give it a higher "priority".'
    if summary.has_when or summary.keywords or summary.examples or summary.intent:
        hint = '"keywords" and "when" need the router "rules", "examples" needs "examples", and "intent" needs "llm".'
        return 'no router in "routing.chain" reads what it has', hint
    hint = 'Give it "keywords", "examples" or a "when", name it in a "run" step or under "routing", or remove it.'
    return "no message leads to it, and no route that is reached runs it", hint


LINT = Lint("unreachable-route", _find)
