"""Two of asyncio's ways to wait, at a fraction of their cost."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Generator
from types import coroutine
from typing import Any


@coroutine
def give_way() -> Generator[None]:
    """`asyncio.sleep(0)`.

    Turns in a crowd also do this between their stages, and so pass through each one together. A whole turn is more
    code than a processor's caches and branch predictors hold, and one stage is not.
    """
    yield


async def finishes(running: asyncio.Future[Any], by: float) -> bool:
    """`asyncio.wait` for one future."""
    loop = asyncio.get_running_loop()
    woken = loop.create_future()

    def wake(_: object = None) -> None:
        if not woken.done():
            woken.set_result(None)

    timer = loop.call_later(by - time.monotonic(), wake)
    running.add_done_callback(wake)
    try:
        await woken
    finally:
        timer.cancel()
    return running.done()
