"""What the server says of itself."""

from __future__ import annotations

import asyncio
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import yaml
from starlette.requests import Request
from starlette.responses import Response

from ruleloop.errors import StoreError
from ruleloop.server.live import Live
from ruleloop.server.wire import Answer, Refusal

_READY_SECONDS = 2.0


async def health(live: Live, request: Request) -> Response:
    return Answer({"status": "ok"})


async def readiness(live: Live, request: Request) -> Response:
    """Anyone may ask, so it does not say what is wrong with the store, or where that is."""
    try:
        async with asyncio.timeout(_READY_SECONDS):
            await live.store.summary("")
    except (StoreError, TimeoutError):
        raise Refusal(503, "store_unavailable", "The store does not answer.") from None
    return Answer({"status": "ok"})


async def ruleset(live: Live, request: Request) -> Response:
    rules = live.rules
    names = {"tables": list(rules.tables), "routes": list(rules.routes)}
    return Answer({"name": rules.name, "version": rules.digest, **names, "rejected": live.rejected})


async def openapi(live: Live, request: Request) -> Response:
    return Answer(api_document())


@cache
def api_document() -> Any:
    document = yaml.safe_load(files(__package__).joinpath("openapi.yaml").read_bytes())
    document["info"]["version"] = version("ruleloop")
    return document
