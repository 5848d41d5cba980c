"""One entry of `routing.chain`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, NoReturn

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.errors import RuleloopError
from ruleloop.language import to_plain
from ruleloop.routers import RouteRequest, RouterFactory, RouteSummary
from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.compiling.models import chat_model, embedding_model
from ruleloop.ruleset.durations import DURATION_HINT, seconds
from ruleloop.ruleset.links import Link
from ruleloop.ruleset.model import Model
from ruleloop.ruleset.nodes import Node


@dataclass(frozen=True, slots=True)
class Absent:
    """Holds the place of a router that is not installed, so that its recorded answers still replay."""

    name: str

    def __call__(self, routes: Sequence[RouteSummary], options: Mapping[str, Any]) -> Absent:
        return self

    async def route(self, request: RouteRequest) -> NoReturn:
        raise RuleloopError("it is not installed.")


def compile_link(
    context: Context,
    build: RouterFactory,
    routes: Sequence[RouteSummary],
    node: Node | None,
    models: Mapping[str, Model],
    *,
    is_last: bool,
) -> Link:
    options = {} if node is None else dict(to_plain(node.plain()))
    known = [(model.name, model.provider, model.model) for model in models.values()]
    fingerprint = sha256(repr((build.name, routes, options, known)).encode()).hexdigest()[:16]
    cache, timeout = (_seconds(key, options.pop(key)) if key in options else None for key in ("cache", "timeout"))
    buckets = _buckets(options.pop("pick", "route"), routes, is_last=is_last)
    if buckets:
        routes = [_merged(name, members) for name, members in buckets.items()]
    if uses := getattr(build, "uses", None):
        options.pop("model", None)
    model = _model(context, uses, node, models)
    link = Link(
        router=build(routes, options),
        fingerprint=fingerprint,
        model=model,
        chats=uses == "chat",
        buckets={name: tuple(route.name for route in of) for name, of in buckets.items()} if buckets else None,
        cache=cache,
        timeout=timeout,
    )
    if model and not link.chats:
        return replace(link, router=build(routes, options | {"model": model}), unaided=link.router)
    return link


def _model(context: Context, uses: str | None, node: Node | None, models: Mapping[str, Model]) -> Model | None:
    named = node.get("model") if uses and node is not None else None
    if named is not None and not isinstance(named.plain(), str):
        hint = 'Describe the model under "models", and write its name here.'
        raise ProblemError(Problem("wrong-type", '"model" must be a name.', hint, path=("model",)))
    if uses == "embed":
        return models.get(embedding_model(context, models, node) or "")
    name = chat_model(context, models, named) if uses == "chat" else ""
    if name is None:
        hint = 'Add one under "models", or take this router out of the chain.'
        raise ProblemError(Problem("wrong-model", "This router needs a model that can write text.", hint))
    return models.get(name)


def _seconds(key: str, value: object) -> float:
    try:
        if length := seconds(str(value)):
            return length
    except ProblemError as error:
        raise ProblemError(*(replace(problem, path=(key,)) for problem in error.problems)) from None
    raise ProblemError(Problem("bad-value", f'"{key}" must be longer than nothing.', DURATION_HINT, path=(key,)))


def _buckets(pick: object, routes: Sequence[RouteSummary], *, is_last: bool) -> dict[str, list[RouteSummary]] | None:
    """A route in no group is a bucket by itself."""
    if pick == "route":
        return None
    if pick != "group":
        message, hint = '"pick" must be route or group.', "Write group to narrow the choice for the next routers."
    elif not any(route.group for route in routes):
        message, hint = "No route has a group to pick.", 'Give routes a "group", or remove "pick".'
    elif is_last:
        message, hint = "No router follows to choose a route in the group.", "Add one, such as llm or examples."
    else:
        buckets: dict[str, list[RouteSummary]] = {}
        for route in routes:
            buckets.setdefault(route.group or route.name, []).append(route)
        return buckets
    raise ProblemError(Problem("bad-value", message, hint, path=("pick",)))


def _merged(name: str, members: Sequence[RouteSummary]) -> RouteSummary:
    return RouteSummary(
        name,
        keywords=tuple(keyword for route in members for keyword in route.keywords),
        examples=tuple(example for route in members for example in route.examples),
        intent="; or: ".join(route.intent for route in members if route.intent) or None,
        has_when=all(route.has_when for route in members),
    )
