"""`routing`, `breakers` and `limits`: how a route is chosen, and what stops a task."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ruleloop.diagnostics import did_you_mean
from ruleloop.registry import Registry
from ruleloop.routers import Router
from ruleloop.ruleset.compiling.context import Context, duration, listed, setting
from ruleloop.ruleset.compiling.links import Absent, compile_link
from ruleloop.ruleset.durations import seconds
from ruleloop.ruleset.model import Breaker, Limits, Model, Route, Routing, Trip
from ruleloop.ruleset.nodes import Node

_COUNTS = ("messages", "blocked", "tool_error")


def compile_routing(
    context: Context,
    routes: Mapping[str, Route],
    registry: Registry,
    models: Mapping[str, Model],
    *,
    optional: Collection[str] | None,
) -> Routing:
    """An `optional` router that is not installed is left out. With None, for a recording, any may be `Absent`."""
    summaries = tuple(route.summary for route in routes.values())
    chain: list[tuple[str, Router]] = []
    entries = list(_chain(context))
    idle = () if any(summary.examples for summary in summaries) else ("examples",)
    for number, (name, named_at, options) in enumerate(entries, 1):
        if name in idle and options is None:  # Options are checked even while there is nothing to learn from.
            continue
        is_absent = (optional is None or name in optional) and name not in registry.names("router")
        if is_absent and optional is not None:
            continue
        with context.report.at(named_at):
            build = Absent(name) if is_absent else registry.router(name)
            with context.report.at(named_at if options is None else options):
                is_last = all(later in idle for later, _, _ in entries[number:])
                link = compile_link(context, build, summaries, options, models, is_last=is_last)
                if name not in idle:
                    chain.append((name, link))

    def refer(section: str, key: str) -> str | None:
        return next((context.refer(section, node) for node in listed(context.document.get("routing"), key)), None)

    return Routing(
        chain=tuple(chain),
        fallback=refer("routes", "fallback"),
        on_escalate=refer("routes", "on_escalate"),
        notify=refer("tools", "notify"),
    )


def _chain(context: Context) -> Iterator[tuple[str, Node, Node | None]]:
    """Each router's name, what to blame if there is no such router, and its options."""
    routing = context.document.get("routing")
    if routing is None or "chain" not in routing:
        examples = (route["examples"] for route in context.entries["routes"].values() if "examples" in route)
        yield "rules", context.document, None
        yield "examples", next(examples, context.document), None
    for entry in listed(routing, "chain"):
        if isinstance(entry.value, dict):
            yield from ((name, entry, options) for name, options in entry.items())
        else:
            yield entry.plain(), entry, None


def compile_breakers(context: Context) -> tuple[Breaker, ...]:
    return tuple(_breaker(context, name, node) for name, node in context.entries["breakers"].items())


def _breaker(context: Context, name: str, node: Node) -> Breaker:
    count, countable = setting(node, "count"), [*_COUNTS, *context.names("filters")]
    if count not in countable:
        hint = did_you_mean(count, countable, f"A breaker counts {', '.join(_COUNTS)}, or a filter by its name.")
        context.report.error("unknown-count", f'There is nothing called "{count}" to count.', hint, node["count"].place)
    then = node["then"]
    route = context.refer("routes", then["run"]) if isinstance(then.value, dict) else None
    return Breaker(
        name=name,
        place=node.place,
        count=count,
        per=setting(node, "per", "session"),
        trip=read_trip(node),
        then=then.plain() if route is None else "run",
        route=route,
    )


def read_trip(node: Node) -> Trip:
    within = setting(node, "within")
    cooldown = setting(node, "cooldown", within)
    return Trip(threshold=setting(node, "threshold"), within=seconds(within), cooldown=seconds(cooldown))


def read_limits(document: Node) -> Limits:
    limits = document.get("limits")
    given = {
        "max_steps": setting(limits, "max_steps"),
        "no_progress": setting(limits, "no_progress"),
        "max_tokens": setting(limits, "max_tokens"),
        "step_timeout": duration(limits, "step_timeout"),
        "task_timeout": duration(limits, "task_timeout"),
        "idle": duration(document.get("history"), "idle"),
    }
    return replace(Limits(), **{name: value for name, value in given.items() if value is not None})
