"""JSON in and out, and the one shape of every error."""

from __future__ import annotations

import json
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ruleloop.errors import MessageError, RuleloopError, StoreError
from ruleloop.objects import read_object
from ruleloop.runtime.messages import read_name
from ruleloop.runtime.telemetry.logs import warn

BODY = "ruleloop.body"

Handler = Callable[[Request], Awaitable[Response]]

_encode = msgspec.json.Encoder().encode


class Refusal(RuleloopError):
    """An error as a client gets it. A 429 or a 503 says when to try again."""

    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code
        self.headers = {"Retry-After": "1"} if status in (429, 503) else headers

    def to_json(self) -> dict[str, Any]:
        return {"error": {"code": self.code, "message": str(self)}}

    def response(self) -> Response:
        return Response(encode(self.to_json()), self.status, self.headers, "application/json")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A handler as a `Route` takes it, less Starlette's wrapping for errors, which a `Guard` answers."""

    handler: Handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.handler(Request(scope, receive))
        await response(scope, receive, send)


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=status):
            return Refusal(status, HTTPStatus(status).name.lower(), f"{error.detail}.", error.headers)
        case StoreError():
            return Refusal(503, "store_unavailable", str(error))
        case RuleloopError():
            return Refusal(422, "refused", str(error))
    # An exception's own text may quote a user, so only its type and place are logged.
    warn("fault", component="server", error=type(error).__name__, where=traceback.format_tb(error.__traceback__))
    return Refusal(500, "fault", f"A fault in ruleloop or a plugin: {type(error).__name__}. The log shows where.")


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:  # Half a surrogate pair from the caller goes back as the escape that it came as.
        return json.dumps(value).encode()


class Answer(Response):
    """A JSON response, less the work that Starlette does for headers of any kind."""

    background = None

    def __init__(self, value: Any, status: int = 200) -> None:
        self.status_code, self.body = status, encode(value)
        self.raw_headers = [(b"content-length", b"%d" % len(self.body)), (b"content-type", b"application/json")]


def server_event(value: Any, name: str | None = None, id: int | None = None) -> bytes:
    heading = (f"event: {name}\n" if name else "") + ("" if id is None else f"id: {id}\n")
    return b"%sdata: %s\n\n" % (heading.encode(), encode(value))


def read_json(request: Request, *, optional: bool = False) -> dict[str, Any]:
    """The body, which a `Guard` has read."""
    body = request.scope[BODY]
    try:
        return {} if optional and not body else read_object(body.decode().removeprefix("\ufeff"), "The body")
    except UnicodeDecodeError:
        raise Refusal(400, "bad_json", "The body is not UTF-8.") from None
    except MessageError as error:
        raise Refusal(400, "bad_json", str(error)) from None


def only(given: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """A misspelt key must not pass for an absent one: without its `task`, a cancel ends every task."""
    for key in given:
        if key not in keys:
            raise MessageError(f'There is no "{key[:100]}" here. This takes: {", ".join(keys)}.')
    return given


def query_of(request: Request, *keys: str) -> Mapping[str, str]:
    """An empty value must not pass for an absent one either: without its `at`, a message goes at once."""
    query = only(request.query_params, *keys)
    for key, value in query.items():
        if not value.strip():
            raise MessageError(f'"{key}" is empty. Give it a value, or leave it out.')
    return query


def named(request: Request, parameter: str) -> str:
    """A name in the path. Paths are routed while still encoded, so that a name may hold a slash."""
    try:
        name: str = unquote(request.path_params[parameter], errors="strict")
    except UnicodeDecodeError:
        raise MessageError(f"The {parameter} in the path is not UTF-8.") from None
    read_name(name, parameter)
    return name


def flag(query: Mapping[str, str], name: str, *, default: bool = False) -> bool:
    if query.get(name, "true") not in ("true", "false"):
        raise MessageError(f'"{name}" must be true or false.')
    return query[name] == "true" if name in query else default
