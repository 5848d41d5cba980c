"""What stands before every endpoint: the token, the limits, and errors as JSON."""

from __future__ import annotations

import os
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection
from hmac import compare_digest

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ruleloop.server.wire import BODY, Refusal, refusal_of

# Room for the longest message, even with every character written as two escapes.
BODY_BYTES = 4_000_000
AT_ONCE = 1024


def find_token() -> tuple[str, bool]:
    """`RULELOOP_TOKEN` or a new one, and whether it is new and so must be shown."""
    given = os.environ.get("RULELOOP_TOKEN", "").strip()
    return given or secrets.token_urlsafe(24), not given


class Guard:
    """Wraps a Starlette `Router`, in place of Starlette's own error handling.

    `public` paths get past the token and the limit on requests. `pool` names the kind of work that a path is: each
    kind has `at_once` places of its own.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        *,
        public: Collection[str] = (),
        body_bytes: int = BODY_BYTES,
        at_once: int = AT_ONCE,
        pool: Callable[[str], str] = lambda path: "requests",
    ) -> None:
        self._app = app
        self._token = os.fsencode(token)
        self._public = public
        self._body_bytes = body_bytes
        self._at_once = at_once
        self._pool = pool
        self._taken: defaultdict[str, int] = defaultdict(int)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # With an "app", the router raises its 404 and 405 instead of answering them in plain text.
        scope["app"] = self
        path = scope["path"] = scope["raw_path"].decode("latin-1")
        answering = False

        def noting(message: Message) -> Awaitable[None]:
            nonlocal answering
            answering = True
            return send(message)

        try:
            if path in self._public:
                return await self._app(scope, receive, noting)
            headers = dict(scope["headers"])
            self._check_token(headers.get(b"authorization", b""))
            if int(headers.get(b"content-length", 0)) > self._body_bytes:
                raise self._too_large()
            pool = self._take_place(path)
            try:
                body = scope[BODY] = await self._read_body(receive)
                await self._app(scope, _replaying(body, receive), noting)
            finally:
                self._taken[pool] -= 1
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = refusal_of(error)
            if not answering:
                await refusal.response()(scope, receive, send)

    def _check_token(self, authorization: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        if not (compare_digest(token.strip(), self._token) and scheme.lower() == b"bearer"):
            advice = 'Send the header "Authorization: Bearer TOKEN", with the server\'s RULELOOP_TOKEN.'
            raise Refusal(401, "unauthorized", advice, {"WWW-Authenticate": "Bearer"})

    def _too_large(self) -> Refusal:
        return Refusal(413, "too_large", f"The body is larger than the limit of {self._body_bytes:,} bytes.")

    def _take_place(self, path: str) -> str:
        pool = self._pool(path)
        if self._taken[pool] >= self._at_once:
            raise Refusal(429, "busy", f"The server is at its limit of {self._at_once:,} {pool} at once. Nothing ran.")
        self._taken[pool] += 1
        return pool

    async def _read_body(self, receive: Receive) -> bytes:
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > self._body_bytes:
                raise self._too_large()
            if not message.get("more_body"):
                return bytes(body)
        raise ClientDisconnect


def _replaying(body: bytes, receive: Receive) -> Receive:
    """For an app that reads the body in the usual way."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
