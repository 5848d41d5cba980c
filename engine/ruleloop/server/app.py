"""The endpoints, put together. openapi.yaml describes them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from ruleloop.extras import how_to_install
from ruleloop.registry import Registry, import_plugin
from ruleloop.server import chat, messages, sessions, status, users
from ruleloop.server.addresses import behind
from ruleloop.server.guard import AT_ONCE, BODY_BYTES, Guard
from ruleloop.server.live import Live
from ruleloop.server.sources import Source, source_of
from ruleloop.server.traces import traced
from ruleloop.server.wire import Endpoint, Refusal

_PUBLIC = frozenset({"/healthz", "/readyz", "/openapi.json"})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Plain data, since each worker process is sent a copy. `ruleset` is a path, or the name of a published one."""

    ruleset: Path | str
    store: str
    token: str
    plugins: tuple[Path, ...] = ()
    proxies: tuple[str, ...] = ()
    reload: bool = True
    metrics: bool = False
    at_once: int = AT_ONCE
    body_bytes: int = BODY_BYTES

    def source(self) -> Source:
        return source_of(self.ruleset, Registry(map(import_plugin, self.plugins)))


def build_app(settings: Settings) -> ASGIApp:
    metrics = None
    if settings.metrics:
        from ruleloop.server.metrics import Metrics

        metrics = Metrics()
    live = Live(settings.source(), settings.store, reload=settings.reload, watch=metrics.watch if metrics else None)
    routes, services = endpoints(live, settings.token), [live.running()]
    if metrics:
        routes.append(Route("/metrics", metrics.scrape))
    if find_spec("mcp"):
        from ruleloop.server.mcp import McpDoor

        mcp = McpDoor(live, settings.body_bytes)
        routes.append(Route("/mcp", mcp, methods=["POST"]))
        services.append(mcp.manager.run())
    else:
        routes.append(Route("/mcp", Endpoint(_without_mcp), methods=["POST"]))

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for service in services:
                await stack.enter_async_context(service)
            yield

    app = Guard(
        traced(_with_shortcuts(Router(routes, redirect_slashes=False, lifespan=lifespan), routes)),
        settings.token,
        public=_PUBLIC,
        body_bytes=settings.body_bytes,
        at_once=settings.at_once,
        pool=lambda path: "feeds" if path.endswith("/feed") else "requests",
    )
    return behind(settings.proxies, app) if settings.proxies else app


def _with_shortcuts(router: Router, routes: list[Route]) -> ASGIApp:
    """A path with no name in it is looked up, where the router would try its patterns in turn."""
    fixed = [route for route in routes if not route.param_convertors]
    shortcuts = {(method, route.path): route.app for route in fixed for method in route.methods or ()}

    def app(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return shortcuts.get((scope.get("method", ""), scope.get("path", "")), router)(scope, receive, send)

    return app


async def _without_mcp(_: object) -> NoReturn:
    raise Refusal(404, "not_found", f'This needs the extra "mcp". {how_to_install("mcp")}')


def endpoints(live: Live, token: str) -> list[Route]:
    """The busiest path with a name in it comes first, since those are tried in order."""
    table = (
        ("POST", "/v1/decide/{table}", messages.decide),
        ("POST", "/v1/messages", messages.send),
        ("POST", "/v1/messages/later", messages.later),
        ("POST", "/v1/scan", messages.scan),
        ("POST", "/v1/chat/completions", partial(chat.complete, secret=token)),
        ("GET", "/v1/models", chat.models),
        ("GET", "/v1/sessions/{session}", sessions.state),
        ("GET", "/v1/sessions/{session}/explanation", sessions.explanation),
        ("GET", "/v1/sessions/{session}/audit", sessions.audit),
        ("GET", "/v1/sessions/{session}/feed", sessions.feed),
        ("POST", "/v1/sessions/{session}/events", sessions.event),
        ("POST", "/v1/sessions/{session}/pause", partial(sessions.operate, action="pause")),
        ("POST", "/v1/sessions/{session}/resume", partial(sessions.operate, action="resume")),
        ("POST", "/v1/sessions/{session}/cancel", partial(sessions.operate, action="cancel")),
        ("POST", "/v1/sessions/{session}/settle", sessions.settle),
        ("DELETE", "/v1/users/{user}", users.erase),
        ("GET", "/v1/users/{user}/memory", users.memory),
        ("DELETE", "/v1/users/{user}/memory/{field}", users.forget),
        ("POST", "/v1/users/{user}/warm", users.warm),
        ("GET", "/v1/ruleset", status.ruleset),
        ("GET", "/healthz", status.health),
        ("GET", "/readyz", status.readiness),
        ("GET", "/openapi.json", status.openapi),
    )
    return [Route(path, Endpoint(partial(handler, live)), methods=[method]) for method, path, handler in table]
