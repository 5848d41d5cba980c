"""A turn's explanation as data. A value that became masked at any time in the session is hidden all through it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ruleloop.authoring.replay import Replayed, replay_session, spell_call
from ruleloop.authoring.story import tell_events
from ruleloop.language import MASK, show, to_plain
from ruleloop.registry import Registry
from ruleloop.ruleset.steps import Confirm, Decide, Reply, Step, walk
from ruleloop.runtime import events
from ruleloop.runtime.privacy.veils import Veil
from ruleloop.stores import Store

Fields = dict[str, tuple[Any, str]]

# Of a long table, only the rules just above the answer, and those that were not false.
_VERDICTS = 30


async def tell_session(store: Store, session: str, registry: Registry) -> list[dict[str, Any]]:
    seen: list[Fields] = []

    def watch(event: events.Event) -> None:
        if isinstance(event, events.Reached):  # Its fields can be read only at that moment.
            seen.append(dict(event.fields()))

    turns = []
    async for replayed in replay_session(store, session, registry, watch=watch):
        turns.append(_turn(replayed, iter(seen)))
        seen.clear()
    return turns


def tell_step(step: Step) -> dict[str, Any]:
    """As written. What it `says` goes by language, so that the page can show its reader's alone."""
    wording = step.text if isinstance(step, Reply) else step.question if isinstance(step, Confirm) else None
    says = {language: text.source for language, text in wording.templates.items()} if wording else {}
    return {"source": step.source, "says": says}


def _turn(replayed: Replayed, seen: Iterator[Fields]) -> dict[str, Any]:
    rules, opening, closing = replayed.rules, replayed.recording.opening, replayed.recording.closing
    veil = Veil(rules, (replayed.recording.vault,))
    ending = ("route", "reply", "status", "reason", "detail")
    ended = {key: getattr(closing.turn, key) for key in ending} if closing else {"status": "running"}
    filters = {each.name: each.then for each in rules.input_filters.filters}
    routed = [event for event in replayed.events if isinstance(event, events.Routed)]
    has_no_route = (closing and closing.turn.reason == "no_route") or any(e.router == "fallback" for e in routed)
    return {
        "cause": opening.cause,
        "name": opening.name,
        "at": datetime.fromtimestamp(opening.now, rules.zone).strftime("%Y-%m-%d %H:%M:%S"),
        "text": veil.text(opening.heard.text),
        "filters": [{"name": tag, "then": filters.get(tag, "tag")} for tag in opening.heard.tags],
        "noRoute": bool(has_no_route and opening.heard.text),
        "moments": _moments(replayed, seen, veil),
        "difference": replayed.difference,
        **{key: veil.text(told) if told and key in ("reply", "detail") else told for key, told in ended.items()},
    }


def _moments(replayed: Replayed, seen: Iterator[Fields], veil: Veil) -> list[dict[str, Any]]:
    """Each step with what it did and the fields that it left, and between them whatever belongs to no step."""
    moments: list[dict[str, Any]] = []
    fields: Fields = {}
    step: dict[str, Any] | None = None
    for event in replayed.events:
        match event:
            case events.Reached():
                fields = next(seen)
                step = {"kind": "step", "did": [], **tell_step(event.step)}
                moments.append(step)
            case events.Routed():
                step, why = None, event.why and veil.text(event.why)
                moments.append({"kind": "routed", "route": event.route, "router": event.router, "why": why})
            case events.Stopped():
                step = None
            case _:
                (step["did"] if step else moments).append(_deed(event, veil))
                if isinstance(event, events.Wrote):
                    fields = fields | {event.field: (event.new, event.source)}
        if step:
            step["fields"] = list(_fields(fields, replayed))
    return moments


def _deed(event: events.Event, veil: Veil) -> dict[str, Any]:
    zone = veil.rules.zone
    match event:
        case events.Tested():
            return {
                "kind": "tested",
                "truth": {True: "yes", False: "no", None: "unknown"}[event.verdict],
                "why": event.why,
            }
        case events.Decided(decision=decision):
            last = len(decision.verdicts) - _VERDICTS
            shown = [each for at, each in enumerate(decision.verdicts) if at >= last or each.truth != "no"]
            return {
                "kind": "decided",
                "table": event.table,
                "status": decision.status,
                "rules": decision.rules,
                "missing": decision.missing,
                "error": decision.error and veil.text(decision.error),
                "value": show(_answer(event, veil), zone),
                "verdicts": [
                    {"rule": v.rule, "truth": v.truth, "why": veil.text(v.why)} for v in shown[: _VERDICTS * 2]
                ],
                "more": len(decision.verdicts) - len(shown[: _VERDICTS * 2]),
            }
        case events.Called(outcome=outcome):
            result = (outcome.detail or "") if outcome.reason else show(outcome.value, zone)
            call = spell_call(event.tool, event.arguments)
            return {"kind": "called", "tool": event.tool, "call": call, "result": result, "failure": outcome.reason}
        case events.Wrote():
            return {"kind": "wrote", "field": event.field, "value": show(event.new, zone), "source": event.source}
        case events.Replied():
            return {"kind": "replied", "text": event.text}
    return {"kind": "noted", "text": veil.text(tell_events([event]).strip())}


def _answer(event: events.Decided, veil: Veil) -> Any:
    """A table's value is as hidden as any field that it goes into."""
    value = veil.value(event.decision.exact)
    for step in (step for route in veil.rules.routes.values() for step in walk(route.do)):
        if isinstance(step, Decide) and step.table == event.table:
            value = veil.field(step.into, value)
    return value


def _fields(fields: Fields, replayed: Replayed) -> Iterator[dict[str, Any]]:
    """An object is listed key by key, as a table's form asks for it. `fact` is a value to try in that form."""
    flat: Fields = {}
    for name, (value, source) in fields.items():
        parts = {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
        flat |= {part: (item, source) for part, item in parts.items()}
    zone = replayed.rules.zone
    for name, (value, source) in flat.items():
        if value is not None:
            local = value.astimezone(zone).replace(tzinfo=None).isoformat() if isinstance(value, datetime) else value
            fact = None if isinstance(value, str) and MASK in value else to_plain(local)
            yield {"name": name, "value": show(value, zone), "source": source, "fact": fact}
