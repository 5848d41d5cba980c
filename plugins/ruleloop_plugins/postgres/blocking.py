"""Connections for work that is done in threads, apart from those that turns need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import OUTAGE_SECONDS, POOL, SAFETY, as_store_errors

Connection = psycopg.Connection[Any]


class Connections:
    def __init__(self, address: Address) -> None:
        self._patience = f"{address.lease_seconds}s"
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            address.conninfo,
            kwargs={"autocommit": True},
            configure=_configure,
            check=ConnectionPool.check_connection,
            name=POOL,
            open=True,
            min_size=0,
            max_size=6,
            timeout=OUTAGE_SECONDS,
            reconnect_timeout=OUTAGE_SECONDS,
        )

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def one(self) -> Iterator[Connection]:
        with as_store_errors(), self._pool.connection() as connection:
            yield connection

    @contextmanager
    def in_turn(self, work: bytes) -> Iterator[Connection]:
        """Waits for whoever is at the same work, but not for one who has stalled: doing it twice must be harmless."""
        query = "SELECT set_config('lock_timeout', %s, true), pg_advisory_lock(hashtext('ruleloop work'), hashtext(%s))"
        with self.one() as connection:
            with suppress(psycopg.errors.LockNotAvailable):
                connection.execute(query, [self._patience, work.hex()])
            try:
                yield connection
            finally:
                connection.execute("SELECT pg_advisory_unlock_all()")


def digest(*parts: object) -> bytes:
    return blake2b(repr(parts).encode(), digest_size=16).digest()


def _configure(connection: Connection) -> None:
    connection.execute("SET search_path = ruleloop; SET jit = off")
    connection.execute(SAFETY)
