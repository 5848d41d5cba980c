"""Transactions that an action writes in, and the journal then commits."""

from __future__ import annotations

from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import LiteralString

import psycopg
from psycopg.rows import tuple_row

from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import Row, as_store_errors, fetch, insist_on_safety, reason
from ruleloop_plugins.postgres.pools import CheckedPool, Connection


@dataclass(frozen=True)
class Transaction:
    """Inside its `block`, psycopg refuses an action's own `commit()`."""

    connection: Connection
    block: psycopg.AsyncTransaction
    exits: AsyncExitStack

    async def fault(self) -> str | None:
        """Brings out now what would otherwise fail the journal's commit: a swallowed error, or a deferred check."""
        try:
            await self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        except psycopg.Error as error:
            return reason(error)
        return None

    async def rows(self, query: LiteralString, *parameters: object) -> list[Row]:
        self.connection.row_factory = tuple_row
        with as_store_errors():
            return await fetch(self.connection, query, *parameters)

    async def commit(self) -> None:
        self.block.force_rollback = False
        with as_store_errors():
            await self.exits.aclose()

    async def close(self) -> None:
        """Rolls back, unless it was committed."""
        with suppress(psycopg.Error):
            await self.exits.aclose()


class Transactions:
    """A pool apart, so that slow actions cannot starve the journal, and with the database's own search path."""

    def __init__(self, address: Address) -> None:
        self._pool = CheckedPool(address, insist_on_safety, max_size=16)
        self._milliseconds = str(round(address.lease_seconds * 1000))

    async def begin(self) -> Transaction:
        with as_store_errors():
            await self._pool.open()
            async with AsyncExitStack() as exits:
                connection = await exits.enter_async_context(self._pool.connection())
                connection.row_factory = tuple_row
                block = await exits.enter_async_context(connection.transaction(force_rollback=True))
                # A process that stalls must lose its row locks along with its lease.
                query = "SELECT set_config('idle_in_transaction_session_timeout', %s, true)"
                await fetch(connection, query, self._milliseconds)
                return Transaction(connection, block, exits.pop_all())

    async def close(self) -> None:
        await self._pool.close()
