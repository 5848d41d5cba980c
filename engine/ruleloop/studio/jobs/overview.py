"""The ruleset as a message meets it, and how much recorded traffic takes each path."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ruleloop.authoring.replay import replay_turn, state_before
from ruleloop.errors import RuleloopError
from ruleloop.ruleset import steps
from ruleloop.ruleset.compiling.context import listed, setting
from ruleloop.ruleset.model import Route, Ruleset
from ruleloop.runtime.events import Called, Decided, Reached, Routed, Stopped
from ruleloop.runtime.storing.recordings import recordings_of
from ruleloop.runtime.storing.versions import find_version
from ruleloop.stores import Store
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.turns import tell_step
from ruleloop.studio.workspace import Workspace

TRAFFIC_CONVERSATIONS = 1_000

_BLOCK_WORDS = {"otherwise": "else"}


def diagram(space: Workspace) -> dict[str, Any]:
    now = space.current()
    rules = now.loaded()
    return {
        "description": setting(now.document, "description"),
        "filters": [
            {"name": name, "then": setting(node, "then"), "scan": [each.text for each in listed(node, "scan")]}
            for name, node in now.entries["filters"].items()
        ],
        "routers": [name for name, _ in rules.routing.chain],
        "fallback": rules.routing.fallback,
        "onEscalate": rules.routing.on_escalate,
        "routes": [_route(now, route) for route in sorted(rules.routes.values(), key=lambda route: -route.priority)],
        "uses": [
            *({"kind": "table", "name": name, "rules": len(table.rules)} for name, table in rules.tables.items()),
            *(
                {"kind": "tool", "name": name, "action": tool.action_name, "sideEffect": not tool.repeatable}
                | now.where(tool.place)
                for name, tool in rules.tools.items()
            ),
            *({"kind": "documents", "name": name} | now.where(each.place) for name, each in rules.documents.items()),
        ],
    }


def traffic(space: Workspace) -> dict[str, Any]:
    """Of the latest conversations, how many passed each part of the diagram, by that part's key."""
    name = space.current().loaded().name

    async def count() -> dict[str, Any]:
        counts: Counter[str] = Counter()
        versions: dict[str, tuple[Ruleset, dict[int, str]]] = {}
        async with space.open_store() as store:
            sessions = [each for each in await store.sessions() if each.ruleset == name][:TRAFFIC_CONVERSATIONS]
            for summary in sessions:
                try:
                    counts.update(await _passed(space, store, summary.session, versions))
                except RuleloopError:
                    counts["unread"] += 1
        return {"conversations": len(sessions), "counts": counts}

    return asyncio.run(count())


def _route(now: Snapshot, route: Route) -> dict[str, Any]:
    keys = dict(_step_keys(route))

    def block(own: steps.Block) -> list[dict[str, Any]]:
        return [
            {
                "key": keys[id(step)],
                **tell_step(step),
                "uses": _uses(step),
                "blocks": [
                    {"word": _BLOCK_WORDS.get(key, key), "steps": block(inner)} for key, inner in step.blocks.items()
                ],
            }
            | now.where(step.place)
            for step in own
        ]

    return {
        "name": route.name,
        "when": route.when and route.when.text,
        "keywords": route.summary.keywords,
        "examples": len(route.summary.examples),
        "intent": route.summary.intent,
        "interrupt": route.interrupt,
        "steps": block(route.do),
    }


def _uses(step: steps.Step) -> list[str]:
    match step:
        case steps.Call():
            return [f"tool {step.tool}"]
        case steps.Decide():
            return [f"table {step.table}"]
        case steps.Search():
            return [f"documents {step.documents}"]
    return [f"tool {tool}" for tool in getattr(step, "tools", ())]


def _step_keys(route: Route) -> Iterator[tuple[int, str]]:
    """A step is known by its words, and not by its line, so that its traffic outlasts edits around it."""
    seen: Counter[str] = Counter()
    for step in steps.walk(route.do):
        seen[step.source] += 1
        yield id(step), f"step {route.name} {seen[step.source]} {step.source}"


async def _passed(
    space: Workspace, store: Store, session: str, versions: dict[str, tuple[Ruleset, dict[int, str]]]
) -> set[str]:
    passed: set[str] = set()
    for recording in await recordings_of(store, session):
        digest = recording.opening.ruleset
        if digest not in versions:
            rules = (await find_version(store, digest)).without_plugins(space.registry)
            versions[digest] = rules, dict(pair for route in rules.routes.values() for pair in _step_keys(route))
        rules, keys = versions[digest]
        replayed = await replay_turn(rules, session, recording, state_before(recording), explains=False)
        passed.update(f"filter {tag}" for tag in replayed.heard.tags)
        last: dict[str, str] = {}
        for event in replayed.events:
            match event:
                case Routed(router="fallback"):
                    passed.add("no route")
                case Routed():
                    passed.add(f"router {event.router}")
                case Reached() if key := keys.get(id(event.step)):
                    passed |= {f"route {event.route}", key}
                    if event.route != rules.routing.on_escalate or event.task not in last:
                        last[event.task] = key
                case Decided():
                    passed.add(f"table {event.table}")
                case Called():
                    passed |= {f"tool {event.tool}", *(f"filter {tag}" for tag in event.outcome.tags)}
                case Stopped(ending=ending) if ending.reason == "no_route":
                    passed.add("no route")
                case Stopped(ending=ending) if ending.status == "escalated" and event.task in last:
                    passed.add(f"escalated at {last[event.task]}")
        if recording.closing:
            passed.add(recording.closing.turn.status)
    return passed
