"""Takes deleted rows out of the tables' files. Only rewriting a table does that, and it holds up all who need it."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

import psycopg
from psycopg import sql

from ruleloop import warn
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import connect, fetch
from ruleloop_plugins.postgres.pools import Connection

_TABLES = ("journal", "sessions", "belongings", "kept_others", "counts", "payloads", "wakes", "leases")
# Under a second's work.
_MOST_BYTES = 64 * 2**20
_TRIES = 20
_PAUSE_SECONDS = 0.25
# A rewrite copies the deleted rows that any transaction, standby or replication slot might still read.
_STILL_READABLE = """
    SELECT 1 FROM (
        SELECT pg_snapshot_xmin(pg_current_snapshot())::xid
        UNION ALL SELECT xmin FROM pg_replication_slots
        UNION ALL SELECT backend_xmin FROM pg_stat_activity WHERE coalesce(datname = current_database(), true)
    ) readers (oldest) WHERE age(oldest) >= age(%s::text::xid)"""
_FILE = "SELECT pg_relation_filenode(name), pg_total_relation_size(name) FROM to_regclass(%s) name"


class Wiper:
    """Erasures that come while the tables are being rewritten share the next rewrite."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._busy = asyncio.Lock()
        self._begun = self._done = 0

    async def wipe(self) -> None:
        too_early = self._begun
        async with self._busy:
            if self._done <= too_early:
                self._begun += 1
                await _wipe(self._address)
                self._done = self._begun


async def _wipe(address: Address) -> None:
    """The rows are gone whatever happens here, so a table that cannot be rewritten now is only reported."""
    left = list(_TABLES)
    with suppress(psycopg.Error):
        async with await connect(address) as connection:
            # Turns queue behind a lock that is waited for, such as during a backup.
            await connection.execute("SET lock_timeout = '100ms'")
            await _wait_for_other_wipers(connection, address.lease_seconds)
            for table in _TABLES if await _readers_finish(connection) else ():
                if await _rewrite(connection, table):
                    left.remove(table)
    if left:
        command = f"VACUUM FULL {', '.join(f'ruleloop.{table}' for table in left)}"
        warn("erased bytes remain in tables that are large or in use", component="store", to_wipe_them_run=command)


async def _wait_for_other_wipers(connection: Connection, seconds: float) -> None:
    """In short waits, since one who waits is also a reader. The lock goes with the connection."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with suppress(psycopg.errors.LockNotAvailable):
            await connection.execute("SELECT pg_advisory_lock(hashtext('ruleloop wipe'), 0)")
            return


async def _readers_finish(connection: Connection) -> bool:
    [(now,)] = await fetch(connection, "SELECT pg_current_xact_id()::xid::text")
    for _ in range(_TRIES):
        if not await fetch(connection, _STILL_READABLE, now):
            return True
        await asyncio.sleep(_PAUSE_SECONDS)
    return False


async def _rewrite(connection: Connection, table: str) -> bool:
    """PostgreSQL passes over a table that the role does not own, so only a new file is proof."""
    for _ in range(_TRIES // 4):
        with suppress(psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            [(before, size)] = await fetch(connection, _FILE, table)
            if size > _MOST_BYTES:
                return False
            began = time.monotonic()
            await connection.execute(sql.SQL("VACUUM FULL {}").format(sql.Identifier(table)))
            await asyncio.sleep(time.monotonic() - began)  # However many erasures wait, turns get half the time.
            [(after, _)] = await fetch(connection, _FILE, table)
            return bool(after != before)
        await asyncio.sleep(_PAUSE_SECONDS)
    return False
