"""Asks the routers in turn. They only suggest: a route's `when` has the last word."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection

from ruleloop.language import EvaluationError
from ruleloop.routers import RouteChoice, RouteRequest
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.context import Context
from ruleloop.runtime.events import Routed
from ruleloop.runtime.logs import warn

RULES = "rules"


def guard(context: Context, among: Collection[str] | None = None) -> Callable[[str], bool]:
    """Whether a route may be picked. Only a false `when` rules it out: the task deals with one that is unknown."""
    routes = context.scene.rules.routes

    def allows(name: str) -> bool:
        route = routes.get(name)
        if route is None or (among is not None and name not in among):
            return False
        try:
            return route.when is None or route.when.evaluate(context, context.env) is not False
        except EvaluationError:
            return True

    return allows


async def ask_routers(
    rules: Ruleset, request: RouteRequest, *, rules_only: bool = False
) -> tuple[str, RouteChoice] | None:
    """The first router that answers, and its choice. One that fails or is slow is skipped."""
    for name, router in rules.routing.chain:
        if name == RULES:
            choice = await router.route(request)
        elif rules_only:
            continue
        else:
            try:
                async with asyncio.timeout(rules.limits.step_timeout):
                    choice = await router.route(request)
            except Exception as error:
                warn("router skipped", component="router", router=name, error=type(error).__name__)
                continue
        if choice and not choice.declined and request.allows(choice.route):
            return name, choice
    return None


async def choose_route(context: Context, text: str, key: str, among: Collection[str] | None = None) -> str | None:
    scene = context.scene
    request = RouteRequest(text, guard(context, among))
    opened = scene.progress.open_breakers
    rules_only = any(breaker.then == "rules_only" and breaker.name in opened for breaker in scene.rules.breakers)
    rules_only |= among is not None and text != scene.opening.heard.text  # No model may see a masked answer.

    async def ask() -> list[str] | None:
        answer = await ask_routers(scene.rules, request, rules_only=rules_only)
        return answer and [answer[1].route, answer[0], answer[1].why]

    answer = await scene.seam.suggest(f"route {key}", ask)
    if answer is None or not request.allows(answer[0]):
        return None
    if scene.watch:
        scene.watch(Routed(context.task.id, *answer))
    return str(answer[0])
