"""Looking into a session, and operating it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, Literal

from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response

from ruleloop.authoring.replay import replay_session
from ruleloop.authoring.story import tell_turn
from ruleloop.errors import MessageError, StoreError
from ruleloop.language import to_plain
from ruleloop.runtime.messages import read_name
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import SESSION_SCOPE, Image, Task
from ruleloop.runtime.storing.recordings import journal_of, no_such_session, read_feed, read_history, read_recordings
from ruleloop.server.live import Live
from ruleloop.server.messages import message_of
from ruleloop.server.wire import Answer, Refusal, flag, named, only, query_of, read_json, server_event
from ruleloop.stores import SessionSummary

_FEED_POLL_SECONDS = 0.5


async def state(live: Live, request: Request) -> Response:
    """As the last finished turn left it."""
    summary = await _existing(live, request)
    records, vault = await journal_of(live.store, summary.session), await Vault.of(live.store, summary.session)
    image = next((each.after for each in reversed(list(read_recordings(records, vault))) if each.after), Image())
    unsettled = image.session.unsettled if image.session else ()
    return Answer(
        {key: getattr(summary, key) for key in ("session", "ruleset", "user", "route", "status", "reason")}
        | {
            "updated": datetime.fromtimestamp(summary.updated, UTC).isoformat(timespec="milliseconds"),
            "fields": _fields(image, SESSION_SCOPE, vault),
            "tasks": [_task(task, image, vault) for task in image.tasks.values() if task],
            "unsettled": [{"call": call.key, "tool": call.tool} for call in unsettled],
            "history": [exchange._asdict() for exchange in read_history(records)],
        }
    )


async def explanation(live: Live, request: Request) -> Response:
    session, steps = (await _existing(live, request)).session, count(1)
    turns: list[str] = []
    async for replayed in replay_session(live.store, session, live.rules.plugins):
        turns.append(tell_turn(len(turns) + 1, replayed, steps))
        await asyncio.sleep(0)  # A replay waits for nothing, and a long one would hold up every other request.
    return Answer({"turns": turns})


async def audit(live: Live, request: Request) -> Response:
    session = (await _existing(live, request)).session
    return Answer({"changes": await live.agent.audit(session)})


async def feed(live: Live, request: Request) -> Response:
    """Read from the store, so it carries what any server or worker did. The session need not have begun."""
    session, query = named(request, "session"), query_of(request, "after", "follow")
    follow, after = flag(query, "follow", default=True), request.headers.get("last-event-id") or query.get("after", "0")
    if not re.fullmatch("[0-9]{1,9}", after):
        raise MessageError('"after" and Last-Event-ID must be the id of an event, such as 0.')
    first = await live.store.journal(session, int(after))

    async def events() -> AsyncIterator[bytes]:
        records, last = first, int(after)
        while True:
            for turn in read_feed(records):
                yield server_event(turn.to_json(), "turn", turn.number)
            if not follow:
                return
            records, last = (), records[-1].number if records else last
            await asyncio.sleep(_FEED_POLL_SECONDS)
            with suppress(StoreError):
                records = await live.store.journal(session, last)

    return EventSourceResponse(events(), sep="\n")


async def event(live: Live, request: Request) -> Response:
    session = (await _existing(live, request)).session
    message = message_of(request)
    if message.get("event") is None or message.get("session") not in (None, session):
        raise MessageError('This takes an "event", for the session in the path.')
    return Answer((await live.receive(message | {"session": session})).to_json())


async def operate(live: Live, request: Request, action: Literal["pause", "resume", "cancel"]) -> Response:
    task = read_name(only(read_json(request, optional=True), "task").get("task"), "task")
    session = (await _existing(live, request)).session
    return Answer((await getattr(live.agent, action)(session, task)).to_json())


async def settle(live: Live, request: Request) -> Response:
    given = only(read_json(request), "happened", "call")
    if not isinstance(happened := given.get("happened"), bool):
        raise MessageError('"happened" must be true or false.')
    session = (await _existing(live, request)).session
    return Answer((await live.agent.settle(session, read_name(given.get("call"), "call"), happened=happened)).to_json())


async def _existing(live: Live, request: Request) -> SessionSummary:
    session = named(request, "session")
    summary = await live.store.summary(session)
    if summary is None:
        raise Refusal(404, "not_found", str(no_such_session(session)))
    return summary


def _task(task: Task, image: Image, vault: Vault) -> Mapping[str, Any]:
    return {
        "task": task.id,
        "route": task.route,
        "status": task.status,
        "paused": task.paused,
        "asks": task.question and task.question.field,
        "awaits": [alarm.event for alarm in task.alarms if alarm.event],
        "fields": _fields(image, task.key, vault),
    }


def _fields(image: Image, scope: str, vault: Vault) -> dict[str, Any]:
    cells = image.scopes.get(scope, {}).items()
    return {name: to_plain(vault.veil(cell.value)) for name, cell in cells if name[0] != "#"}
