"""Pools of connections that outlast a restart of the server."""

from __future__ import annotations

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import psycopg
from psycopg_pool import AsyncConnectionPool, PoolClosed

from ruleloop_plugins.postgres.address import Address

Connection = psycopg.AsyncConnection[Any]

RETRY_SECONDS = 0.05
# A pool's pauses between attempts to connect double, so it must give up soon, to start afresh when next asked.
OPTIONS: dict[str, Any] = {
    "kwargs": {"autocommit": True},
    "name": "ruleloop store",
    "min_size": 0,
    "timeout": 1,
    "reconnect_timeout": 0.5,
}

_OUTAGE_SECONDS = 10.0
_PASSING = ("08", "40", "57P")  # A lost connection, a deadlock, or a server that is stopping or starting.

# The pool would print every dead connection and attempt to connect during an outage, which the store reports once.
_NOISE = re.compile(f"{OPTIONS['name']}|^discarding closed connection")
logging.getLogger("psycopg.pool").addFilter(lambda record: not _NOISE.search(record.getMessage()))


class Outage:
    """Goes around each try at one piece of work, and swallows the errors of a server that may soon be back."""

    _began: float | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not will_pass(error):
            return False
        self._began = self._began or time.monotonic()
        return time.monotonic() - self._began < _OUTAGE_SECONDS


class Pool(AsyncConnectionPool[Connection]):
    def __init__(self, address: Address, configure: Callable[[Connection], Awaitable[None]], max_size: int) -> None:
        super().__init__(address.conninfo, configure=configure, max_size=max_size, open=False, **OPTIONS)


class CheckedPool(Pool):
    """For work that cannot be repeated: it waits for a connection that answers.

    The library's own `check` pauses twice as long after each dead connection, and a restart leaves all of them dead.
    """

    async def getconn(self, timeout: float | None = None) -> Connection:  # noqa: ASYNC109 (the library's signature)
        outage = Outage()
        while True:
            with outage:
                connection = await super().getconn()
                try:
                    await self.check_connection(connection)
                except BaseException:
                    await self.putconn(connection)
                    raise
                return connection
            await asyncio.sleep(RETRY_SECONDS)


def will_pass(error: BaseException | None) -> bool:
    if not isinstance(error, psycopg.OperationalError) or isinstance(error, PoolClosed):
        return False
    return error.sqlstate is None or error.sqlstate.startswith(_PASSING)
