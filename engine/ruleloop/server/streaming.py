"""A turn whose reply is sent as it grows."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from ruleloop.runtime.storing.entries import Turn
from ruleloop.server.wire import refusal_of, server_event

Pieces = AsyncIterator[str | Turn]


async def stream_turn(
    receive: Callable[[Callable[[str], None]], Coroutine[Any, Any, Turn]],
    events: Callable[[Pieces], AsyncIterator[bytes]],
) -> Response:
    """`events` gets each new piece of the reply, and then the turn, whose reply may differ from the pieces.

    Nothing is sent before there is something to say, so that a refused message still gets its status.
    """
    queue: asyncio.Queue[str | None] = asyncio.Queue()
    turn = asyncio.create_task(receive(queue.put_nowait))
    turn.add_done_callback(lambda _: queue.put_nowait(None))
    if (first := await queue.get()) is None:
        turn.result()

    async def pieces() -> Pieces:
        piece = first
        while piece is not None:
            yield piece
            piece = await queue.get()
        yield turn.result()

    async def body() -> AsyncIterator[bytes]:
        try:
            async for event in events(pieces()):
                yield event
        except Exception as error:
            yield server_event(refusal_of(error).to_json(), "error")

    async def outlast() -> None:
        """A turn goes on when its client hangs up, and so must keep its place among the requests."""
        await asyncio.gather(turn, return_exceptions=True)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(body(), 200, headers, "text/event-stream", BackgroundTask(outlast))
