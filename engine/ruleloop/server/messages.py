"""Messages, decisions and scans."""

from __future__ import annotations

from collections.abc import AsyncIterator
from functools import partial
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import Response

from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import MessageError
from ruleloop.language import DATETIME, fit
from ruleloop.runtime.listening.scanning import scan_message
from ruleloop.runtime.messages import read_message
from ruleloop.runtime.queues.later import send_later
from ruleloop.server.addresses import addressed
from ruleloop.server.live import Live
from ruleloop.server.streaming import Pieces, stream_turn
from ruleloop.server.wire import Answer, Refusal, flag, query_of, read_json, server_event


async def send(live: Live, request: Request) -> Response:
    message = message_of(request)
    if request.scope["query_string"] and flag(query_of(request, "stream"), "stream"):
        return await stream_turn(partial(live.receive, message), _events)
    return Answer((await live.agent.receive(message)).to_json())


async def later(live: Live, request: Request) -> Response:
    message, rules = message_of(request), live.rules
    zone = read_message(message).zone
    at = fit(query_of(request, "at").get("at"), DATETIME, ZoneInfo(zone) if zone else rules.zone, "at")
    return Answer({"session": await send_later(live.store, rules.name, message, at and at.timestamp())}, 202)


async def decide(live: Live, request: Request) -> Response:
    facts, table, rules = read_json(request), unquote(request.path_params["table"]), live.rules
    if table not in rules.tables:
        hint = did_you_mean(table, rules.tables, f"This ruleset has {', '.join(rules.tables) or 'none'}.")
        raise Refusal(404, "not_found", f'There is no table called "{table}". {hint}')
    if not request.scope["query_string"]:
        return Answer(live.decide(table, facts).to_json())
    query = query_of(request, "now", "explain")
    return Answer(live.decide(table, facts, query.get("now"), explain=flag(query, "explain")).to_json())


async def scan(live: Live, request: Request) -> Response:
    return Answer(scan_message(live.rules, read_json(request)))


def message_of(request: Request) -> dict[str, Any]:
    message = read_json(request)
    if message.get("now") is not None:
        raise MessageError('A message cannot set "now" over HTTP: the server\'s clock counts.')
    return addressed(request, message)


async def _events(pieces: Pieces) -> AsyncIterator[bytes]:
    async for piece in pieces:
        yield server_event({"text": piece}, "text") if isinstance(piece, str) else server_event(piece.to_json(), "turn")
