"""Asks the routers in turn. They only suggest: a route's `when` has the last word."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from functools import cache

from msgspec import Struct

from ruleloop.language import EvaluationError
from ruleloop.routers import RouteChoice, RouteRequest
from ruleloop.ruleset.links import Link, link_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.choosing.asking import RULES, Asking, cause_of
from ruleloop.runtime.context import Context
from ruleloop.runtime.events import Routed
from ruleloop.runtime.models.consulting import may_use_models
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.telemetry.logs import warn

Allows = Callable[[str], bool]


class Suggestion(Struct, frozen=True):
    router: str
    choice: RouteChoice


def guard(context: Context, among: Collection[str] | None = None) -> Allows:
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


async def choose_route(context: Context, text: str, key: str, among: Collection[str] | None = None) -> str | None:
    found = await tracing.tracer.route(ask_routers(context, text, key, among))
    if found is None or found.choice.declined:
        return None
    if watch := context.scene.watch:
        watch(Routed(context.task.id, found.choice.route, found.router, _reasons(found.choice)))
    return found.choice.route


async def ask_routers(context: Context, text: str, key: str, among: Collection[str] | None = None) -> Suggestion | None:
    """The first route that a router is sure of, or else the last that one declined."""
    scene, allows, closest = context.scene, guard(context, among), None
    for position, name, link in scene.plan.chain:
        if name != RULES and not _may_ask(context, link, text, among):
            continue
        request = RouteRequest(text, _of_buckets(link, allows) if link.buckets else allows)
        if name == RULES and not link.cache:  # It neither waits nor fails.
            choice = await scene.seam.suggest(f"route {key}.{position}", link.router.route, request)
        else:
            choice = await Asking(context, name, link, f"route {key}.{position}").answer(request)
        if not isinstance(choice, RouteChoice) or not request.allows(choice.route):
            continue
        members = link.buckets[choice.route] if link.buckets else (choice.route,)
        if members == (choice.route,):
            closest = Suggestion(name, choice)
            if not choice.declined:
                break
        if choice.declined:
            scene.note(context.task, f"The router {name} declines {choice.route}: {_reasons(choice)}")
        else:
            scene.note(context.task, f"The router {name} picks the group {choice.route}: {_reasons(choice)}")
            allows = frozenset(filter(allows, members)).__contains__
    return closest


async def prepare_routers(rules: Ruleset) -> None:
    """Train what needs it, so that no message has to wait. One that fails is tried again when it is asked."""

    async def prepare(name: str, link: Link) -> None:
        try:
            await link.prepare()
        except Exception as error:
            warn("router not ready", component="router", router=name, why=cause_of(error))

    await asyncio.gather(*(prepare(name, link_of(router)) for name, router in rules.routing.chain))


def _may_ask(context: Context, link: Link, text: str, among: Collection[str] | None) -> bool:
    scene = context.scene
    if among is not None and text != scene.opening.heard.text:
        return False  # No model may see a masked answer.
    return may_use_models(scene) if link.chats else not scene.is_rules_only


def _of_buckets(link: Link, allows: Allows) -> Allows:
    buckets = link.buckets or {}
    return cache(lambda name: any(map(allows, buckets.get(name, ()))))


def _reasons(choice: RouteChoice) -> str:
    quoted = " and ".join(f'"{example}"' for example in choice.nearest)
    others = ", ".join(f"{route} {confidence:.2f}" for route, confidence in choice.runners_up)
    parts = (
        choice.why,
        f"confidence {choice.confidence:.2f}" if choice.confidence < 1 or quoted else "",
        quoted and f"nearest to {quoted}",
        others and f"next came {others}",
    )
    return "; ".join(filter(None, parts))
