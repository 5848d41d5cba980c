"""Puts each request's spans in its caller's trace."""

from __future__ import annotations

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from ruleloop.runtime.telemetry import tracing


def traced(app: ASGIApp) -> ASGIApp:
    """The app itself, if nothing is traced."""
    if not tracing.follow_environment():
        return app
    from opentelemetry.trace import get_tracer_provider

    async def continuing(scope: Scope, receive: Receive, send: Send) -> None:
        with tracing.tracer.continuing(Headers(raw=scope.get("headers", []))):
            await app(scope, receive, send)
        # One of several workers ends by its signal, and so runs no exit handler.
        if scope["type"] == "lifespan" and (flush := getattr(get_tracer_provider(), "force_flush", None)):
            flush()

    return continuing
