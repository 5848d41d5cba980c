"""The address that breakers count: the one that the backend states, or else the one that a named proxy saw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

_PEER = "ruleloop.peer"


def behind(proxies: Sequence[str], app: ASGIApp) -> ASGIApp:
    forwarding = cast(ASGIApp, ProxyHeadersMiddleware(cast(Any, app), list(proxies)))

    async def keeping_the_peer(scope: Scope, receive: Receive, send: Send) -> None:
        scope[_PEER] = scope.get("client")
        await forwarding(scope, receive, send)

    return keeping_the_peer


def addressed(request: Request, message: dict[str, Any]) -> dict[str, Any]:
    """The peer's own address is never used: it is the backend's, and all its users would share one count."""
    client = request.scope["client"]
    if message.get("address") is None and request.scope.get(_PEER, client) is not client:
        return message | {"address": client[0]}
    return message
