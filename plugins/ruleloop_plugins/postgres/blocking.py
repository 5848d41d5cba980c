"""Connections for work that is done in threads, apart from those that turns need."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from typing import Any, LiteralString, TypeVar

import psycopg
from psycopg import sql
from psycopg_pool import ConnectionPool

from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import SAFETY, SETTINGS, Row, as_store_errors
from ruleloop_plugins.postgres.pools import OPTIONS, RETRY_SECONDS, Outage

Connection = psycopg.Connection[Any]
T = TypeVar("T")

_WAIT = "SELECT set_config('lock_timeout', %s, true), pg_advisory_lock(hashtext('ruleloop work'), hashtext(%s))"


class Connections:
    """All work must bear being done twice, as it will be until a restarted server is back."""

    def __init__(self, address: Address) -> None:
        self._patience = f"{address.lease_seconds}s"
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            address.conninfo, configure=_configure, max_size=6, open=True, **OPTIONS
        )

    def close(self) -> None:
        self._pool.close()

    def run(self, work: Callable[[Connection], T]) -> T:
        outage = Outage()
        with as_store_errors():
            while True:
                with outage, self._pool.connection() as connection:
                    return work(connection)
                time.sleep(RETRY_SECONDS)

    def rows(self, query: LiteralString | sql.Composed, *parameters: object) -> list[Row]:
        return self.run(lambda connection: connection.execute(query, parameters or None, binary=True).fetchall())

    def in_turn(self, name: bytes, work: Callable[[Connection], T]) -> T:
        """Waits for whoever is at work of that name, but not for one who has stalled."""

        def alone(connection: Connection) -> T:
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(_WAIT, [self._patience, name.hex()])
            try:
                return work(connection)
            finally:
                connection.execute("SELECT pg_advisory_unlock_all()")

        return self.run(alone)


def digest(*parts: object) -> bytes:
    return blake2b(repr(parts).encode(), digest_size=16).digest()


def _configure(connection: Connection) -> None:
    connection.execute(f"{SETTINGS}; {SAFETY}")
