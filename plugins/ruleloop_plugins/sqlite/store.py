"""The `sqlite:///PATH` and `memory:` stores."""

from __future__ import annotations

import asyncio
import re
import sqlite3
import time
from collections.abc import AsyncGenerator, AsyncIterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from ruleloop import Belonging, Contents, Lease, Record, SessionSummary, StoreError, TentativeLease
from ruleloop_plugins.sqlite import chains, moving, owners
from ruleloop_plugins.sqlite.database import Database
from ruleloop_plugins.sqlite.format import migrate, pending_migrations
from ruleloop_plugins.sqlite.holders import Holder
from ruleloop_plugins.sqlite.leases import Line, SqliteLease

_SUMMARY = ", ".join(SessionSummary._fields)
_CONTAINS = r"session IN (SELECT session FROM journal WHERE body LIKE ? ESCAPE '\')"
_PRUNE_SESSIONS = 200


class SqliteStore:
    name = "sqlite"

    def __init__(self, url: str) -> None:
        self._path = self._locate(url)

    @staticmethod
    def _locate(url: str) -> Path | None:
        path = url.removeprefix("sqlite:///")
        if path in (url, ""):
            raise StoreError(f'"{url}" names no file. Write sqlite:///shop.db, or sqlite:////var/lib/shop.db.')
        return None if path == ":memory:" else Path(path).expanduser().resolve()

    async def open(self) -> None:
        path = self._path
        try:
            if path and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
            self._database = Database(str(path or ":memory:"))
            try:
                await self._prepare()
                self._line = Line(self._database, Holder(path and path.with_name(f"{path.name}-holders")))
            except BaseException:
                await self._database.close()
                raise
        except OSError as error:
            raise StoreError(f"The store at {path} cannot be opened: {error.strerror}.") from error

    async def _prepare(self) -> None:
        outdated = await self._database.run(pending_migrations)
        await self._database.run(lambda db: db.execute("PRAGMA journal_mode = WAL").fetchall())
        if outdated:
            await self._database.write(migrate, synced=True)

    async def close(self) -> None:
        for chore in self._line.abandoned.values():
            chore.cancel()
        await self._database.close()
        self._line.holder.leave()

    async def acquire(self, session: str, signal: str | None = None) -> Lease:
        lease = SqliteLease(self._line, session)
        await lease.acquire(signal)
        return lease

    def glance(self, session: str, message_id: str | None) -> TentativeLease | None:
        return SqliteLease(self._line, session).glance(message_id)

    async def journal(self, session: str, after: int = 0) -> Sequence[Record]:
        def read(db: sqlite3.Connection) -> list[Record]:
            records = (link.record for link in chains.links_back(db, chains.last_link(db, session)))
            return list(takewhile(lambda record: record.number > after, records))[::-1]

        return await self._database.run(read)

    async def summary(self, session: str) -> SessionSummary | None:
        rows = await self._select(f"SELECT {_SUMMARY} FROM sessions WHERE session = ?", session)
        return SessionSummary(*rows[0]) if rows else None

    async def sessions(
        self,
        *,
        status: str | None = None,
        user: str | None = None,
        containing: str | None = None,
        limit: int | None = None,
    ) -> Sequence[SessionSummary]:
        like = containing and "%{}%".format(re.sub(r"[%_\\]", r"\\\g<0>", containing))
        wanted = {"status = ?": status, "user = ?": user, _CONTAINS: like}
        given = {test: value for test, value in wanted.items() if value is not None}
        query = f"SELECT {_SUMMARY} FROM sessions WHERE {' AND '.join(given) or 1} ORDER BY updated DESC LIMIT ?"
        rows = await self._select(query, *given.values(), -1 if limit is None else min(limit, 2**62))
        return [SessionSummary(*row) for row in rows]

    async def due(self, ruleset: str, by: float, limit: int) -> Sequence[SessionSummary]:
        query = f"SELECT {_SUMMARY} FROM sessions WHERE ruleset = ? AND due <= ? ORDER BY due LIMIT ?"
        due = [SessionSummary(*row) for row in await self._select(query, ruleset, by, limit)]
        holders = await self._select("SELECT session, holder FROM leases") if due else []
        alive = set(filter(self._line.holder.is_alive, {holder for _, holder in holders}))
        busy = {session for session, holder in holders if holder in alive}
        return [summary for summary in due if summary.session not in busy]

    async def prune(self, before: float) -> int:
        pruned, last = 0, ""
        # A few sessions at a time, so that running agents are never locked out for long.
        query = "SELECT session FROM sessions WHERE session > ? ORDER BY session LIMIT ?"
        while sessions := [session for (session,) in await self._select(query, last, _PRUNE_SESSIONS)]:
            pruned += await self._database.write(lambda db: sum(chains.prune(db, name, before) for name in sessions))
            last = sessions[-1]
        return pruned

    async def belongings(self, owner: str, prefix: str = "") -> Mapping[str, str]:
        return await self._database.run(lambda db: owners.read(db, owner, prefix))

    async def change(self, belongings: Sequence[Belonging]) -> None:
        await self._database.write(lambda db: owners.change(db, belongings), synced=True)

    async def erase(self, user: str) -> None:
        await self._database.write(lambda db: owners.erase(db, user), synced=True)

    async def compact(self) -> None:
        if self._path:
            await asyncio.to_thread(owners.compact, str(self._path))

    async def get(self, key: str) -> bytes | None:
        query = "SELECT value FROM kept WHERE key = ? AND (expires IS NULL OR expires > ?)"
        rows = await self._select(query, key, time.time())
        return rows[0][0] if rows else None

    async def put(self, key: str, value: bytes, keep: float | None = None, owner: str | None = None) -> None:
        def write(db: sqlite3.Connection) -> None:
            now = time.time()
            db.execute("DELETE FROM kept WHERE expires < ?", (now,))
            db.execute("INSERT OR REPLACE INTO kept VALUES (?, ?, ?, ?)", (key, value, keep and now + keep, owner))

        await self._database.write(write)

    async def count(self, key: str, at: float, since: float, keep: float, owner: str | None = None) -> int:
        def write(db: sqlite3.Connection) -> int:
            now = time.time()
            db.execute("DELETE FROM counts WHERE expires < ?", (now,))
            query = "SELECT count(*) FROM counts WHERE key = ? AND at > ? AND at <= ?"
            earlier: int = db.execute(query, (key, since, at)).fetchone()[0]
            db.execute("INSERT INTO counts VALUES (?, ?, ?, ?)", (key, at, now + keep, owner))
            return earlier + 1

        return await self._database.write(write)

    def export(self) -> AsyncGenerator[Contents]:
        return moving.export(self._database)

    async def restore(self, contents: AsyncIterable[Contents]) -> None:
        await moving.restore(self._database, contents)

    async def _select(self, query: str, *parameters: object) -> list[Any]:
        return await self._database.run(lambda db: db.execute(query, parameters).fetchall())


class MemoryStore(SqliteStore):
    """The same store with no file: all is lost when the Agent closes."""

    name = "memory"

    @staticmethod
    def _locate(url: str) -> Path | None:
        return None
