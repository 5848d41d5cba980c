"""An open store's sign of life: a connection of its own that keeps a lock, and beats."""

from __future__ import annotations

import asyncio
from contextlib import suppress

import psycopg

from ruleloop import warn
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import connect, fetch, reason
from ruleloop_plugins.postgres.pools import Connection

_RECONNECT_SECONDS = 0.2
_CLEAR_THE_DEAD = """
    WITH dead AS (DELETE FROM holders WHERE holder = ANY (ARRAY(
        SELECT holder FROM holders WHERE NOT is_alive(holder) FOR UPDATE SKIP LOCKED)) RETURNING holder)
    DELETE FROM leases WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM leases WHERE holder IN (TABLE dead) FOR UPDATE SKIP LOCKED))"""


class Holder:
    """A ticket whose claim is no longer among `claims` goes with the next beat, so none blocks a session for good."""

    def __init__(self, address: Address, connection: Connection) -> None:
        self.number = 0
        self.claims: set[int] = set()
        self._last_claim = 0
        self._address = address
        self._connection = connection

    def new_claim(self) -> int:
        self._last_claim += 1
        self.claims.add(self._last_claim)
        return self._last_claim

    async def arrive(self) -> None:
        await fetch(self._connection, _CLEAR_THE_DEAD)
        [(self.number,)] = await fetch(self._connection, "SELECT nextval('holder_numbers')")
        await self._lock_and_beat()
        self._beating = asyncio.create_task(self._keep_beating())

    async def leave(self) -> None:
        self._beating.cancel()
        await asyncio.wait([self._beating])
        with suppress(psycopg.Error):  # The server would notice by itself, but only a moment after `close` returns.
            await fetch(self._connection, "SELECT pg_advisory_unlock_all()")
        await self._connection.close()

    async def _lock_and_beat(self) -> None:
        # Shared, since the server may not yet know that the connection before this one is dead.
        query = "SELECT pg_advisory_lock_shared(hashtext('ruleloop holder'), %s::integer)"
        await fetch(self._connection, query, self.number)
        await self._beat()

    async def _beat(self) -> None:
        known = self.number, self._address.lease_seconds, self._last_claim, list(self.claims)
        await fetch(self._connection, "SELECT beat(%s, %s, %s, %s)", *known)

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._address.lease_seconds / 4))
            try:
                await self._beat()
            except psycopg.Error as error:
                warn("the store cannot be reached", component="store", error=reason(error))
                await self._come_back()

    async def _come_back(self) -> None:
        while True:
            await self._connection.close()
            with suppress(psycopg.Error):
                self._connection = await connect(self._address)
                return await self._lock_and_beat()
            await asyncio.sleep(_RECONNECT_SECONDS)
