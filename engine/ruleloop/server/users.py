"""What is kept of a user."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response

from ruleloop.server.live import Live
from ruleloop.server.wire import Answer, named, query_of


async def memory(live: Live, request: Request) -> Response:
    return Answer({"facts": await live.agent.memory(named(request, "user"))})


async def forget(live: Live, request: Request) -> Response:
    per = query_of(request, "per").get("per")
    return Answer({"facts": await live.agent.forget(named(request, "user"), named(request, "field"), per)})


async def warm(live: Live, request: Request) -> Response:
    await live.agent.warm(named(request, "user"))
    return Response(status_code=204)


async def erase(live: Live, request: Request) -> Response:
    return Answer({"sessions": await live.agent.erase(named(request, "user"))})
