"""The agent as a model that OpenAI's clients can talk to."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Literal

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from ruleloop.errors import MessageError
from ruleloop.runtime.messages import new_seed, read_message
from ruleloop.runtime.storing.entries import Turn
from ruleloop.server.addresses import addressed
from ruleloop.server.live import Live
from ruleloop.server.streaming import Pieces, stream_turn
from ruleloop.server.transcripts import Transcript
from ruleloop.server.wire import Answer, read_json, server_event
from ruleloop.text import well_formed

_PASSED_ON = ("session", "user", "id", "fields", "timezone", "address")
_NO_TOKENS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class _Part(msgspec.Struct):
    type: Literal["text"]
    text: str


class _Said(msgspec.Struct):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        parts = self.content or ""
        return well_formed(parts if isinstance(parts, str) else "\n".join(part.text for part in parts))


class _StreamOptions(msgspec.Struct):
    include_usage: bool | None = None


class _Chat(msgspec.Struct):
    messages: list[_Said]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None


async def models(live: Live, request: Request) -> Response:
    model = {"id": live.rules.name, "object": "model", "created": 0, "owned_by": "ruleloop"}
    return Answer({"object": "list", "data": [model]})


async def complete(live: Live, request: Request, secret: str) -> Response:
    body, name = read_json(request), live.rules.name
    chat, earlier, text = _read_chat(body)
    message = _message(request, body, text)
    checked = read_message(message, name)
    named_session = checked.session if "session" in message else None
    transcript = Transcript(live.store, secret, live.rules, earlier, checked, named_session)
    converse = partial(_converse, live, request, transcript, message)
    head = {"id": f"chatcmpl-{new_seed()}", "created": int(time.time()), "model": name}
    await request.body()  # Only after the body does the connection say whether it is still there.
    if chat.stream:
        counts = bool(chat.stream_options and chat.stream_options.include_usage)
        return await stream_turn(converse, partial(_chunks, head, transcript, counts))
    turn = await converse(None)
    choice = {"index": 0, "message": {"role": "assistant", "content": turn.reply}, "finish_reason": _finish(turn)}
    body = {"object": "chat.completion", "choices": [choice], "usage": _NO_TOKENS, "turn": _shown(turn, transcript)}
    return Answer(head | body)


async def _converse(
    live: Live, request: Request, transcript: Transcript, message: dict[str, Any], on_text: Callable[[str], None] | None
) -> Turn:
    pieces: list[str] = []

    def hear(piece: str) -> None:
        pieces.append(piece)
        if on_text:
            on_text(piece)

    async with transcript.placed(partial(_is_retry, request)) as place:
        turn = await live.receive(message | place._asdict(), on_text and hear)
        if not await request.is_disconnected():
            said = "".join(pieces)
            await transcript.tell(place, turn, said + _correction(said, turn))
    return turn


def _read_chat(body: dict[str, Any]) -> tuple[_Chat, tuple[tuple[str, str], ...], str]:
    """The request, what was said before, and the user's new text. A system prompt has no say: the ruleset has."""
    try:
        chat = msgspec.convert(body, _Chat)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise MessageError(f"This is not a chat in text: {error}.") from None
    said = [(each.role, each.text.strip()) for each in chat.messages if each.role in ("user", "assistant")]
    if not said or said[-1][0] != "user":
        raise MessageError('"messages" must end with one whose role is "user".')
    return chat, tuple(said[:-1]), said[-1][1]


def _message(request: Request, body: dict[str, Any], text: str) -> dict[str, Any]:
    implied = {"user": body.get("safety_identifier"), "id": request.headers.get("idempotency-key")}
    stated = [*implied.items(), *((key, body.get(key)) for key in _PASSED_ON)]
    message = {key: value for key, value in stated if value is not None}
    if message.get("fields") and not message.keys() & {"user", "session"}:
        raise MessageError('With "fields", send a "user" or a "session": words alone cannot tell whose they are.')
    return addressed(request, message | {"text": text})


async def _is_retry(request: Request) -> bool:
    """A first try that was held up may come after its own retry, and its sender has hung up by then."""
    return request.headers.get("x-stainless-retry-count", "0") != "0" or await request.is_disconnected()


async def _chunks(head: dict[str, Any], transcript: Transcript, counts: bool, pieces: Pieces) -> AsyncIterator[bytes]:
    head, said = head | {"object": "chat.completion.chunk"}, ""

    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> bytes:
        return server_event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | more)

    yield chunk({"role": "assistant", "content": ""})
    async for piece in pieces:
        if isinstance(piece, str):
            said += piece
            yield chunk({"content": piece})
            continue
        if correction := _correction(said, piece):
            yield chunk({"content": correction})
        yield chunk({}, _finish(piece), turn=_shown(piece, transcript))
    if counts:
        yield server_event(head | {"choices": [], "usage": _NO_TOKENS})
    yield b"data: [DONE]\n\n"


def _correction(said: str, turn: Turn) -> str:
    """This protocol cannot take anything back, so a reply that turned out otherwise follows in full."""
    return f"\n\n{turn.reply}" if said and said != turn.reply else turn.reply.removeprefix(said)


def _shown(turn: Turn, transcript: Transcript) -> dict[str, str | None]:
    """Anonymous callers with the same words are handed any of their sessions, so none may know one by name."""
    return turn.to_json() | ({"session": None, "task": None} if transcript.is_anonymous else {})


def _finish(turn: Turn) -> str:
    return "content_filter" if turn.status == "blocked" else "stop"
