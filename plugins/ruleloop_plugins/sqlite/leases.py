"""One turn at a time in a session: callers take numbered tickets, and the lowest holds the lease."""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

from ruleloop import Record, SessionSummary, StoreError
from ruleloop_plugins.sqlite.database import Database
from ruleloop_plugins.sqlite.holders import Holder

RECORD = "number, at, body, closes"

_POLL_SECONDS = 0.005
_RETRY_SECONDS = 0.1
_SIGNAL_SECONDS = 0.001
_TICKET = "session = ? AND ticket = ? AND holder = ?"


class Line:
    """What the leases of one open store share."""

    def __init__(self, database: Database, holder: Holder) -> None:
        self.database = database
        self.holder = holder
        self.length = 0
        self.signalled = 0.0
        self.doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.chores: set[asyncio.Task[None]] = set()


class SqliteLease:
    records: Sequence[Record] = ()
    arrived_after = 0

    def __init__(self, line: Line, session: str) -> None:
        self._line = line
        self._session = session
        self._ticket: tuple[str, int, str] | None = None
        self._door: asyncio.Lock | None = None
        self._in_line = False
        self._signals: Sequence[str] = ()
        self._signals_read = 0.0

    async def acquire(self, signal: str | None) -> None:
        line = self._line
        line.length += 1
        self._in_line = True
        try:
            first = await line.database.write(lambda db: self._take_ticket(db, signal))
            if signal:
                line.signalled = time.monotonic()
            # Within a process, the door wakes the next in line at once. Only the one at the door polls the file.
            door = line.doors.setdefault(self._session, asyncio.Lock())
            await door.acquire()
            self._door = door
            if not first:
                await self._wait_for_others()
                self.records = await line.database.run(self._tail)
        except BaseException:
            await self.release()
            raise

    async def commit(
        self,
        record: Record,
        summary: SessionSummary | None = None,
        *,
        answers: str | None = None,
        release: bool = False,
    ) -> None:
        ticket = self._ticket

        def write(db: sqlite3.Connection) -> bool:
            written = (
                ticket
                and db.execute(
                    f"INSERT OR REPLACE INTO journal SELECT session, ?, ?, ?, ?, ? FROM leases WHERE {_TICKET}",
                    (*record, answers, *ticket),
                ).rowcount
            )
            if written and summary:
                db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", summary)
            if written and release:
                self._drop_ticket(db)
            return bool(written)

        if not await self._line.database.write(write, synced=True, alone=self._line.length == 1):
            raise StoreError(f'Session "{self._session}" has passed to another process.')
        if release:
            self._leave()

    async def answer(self, message_id: str) -> Record | None:
        # Left to itself, the planner prefers to scan the session's records.
        query = f"SELECT {RECORD} FROM journal INDEXED BY journal_answers WHERE session = ? AND answers = ?"
        row = await self._line.database.run(lambda db: db.execute(query, (self._session, message_id)).fetchone())
        return Record(*row) if row else None

    async def signals(self) -> Sequence[str]:
        now = time.monotonic()
        if now - self._signals_read > _SIGNAL_SECONDS or self._line.signalled >= self._signals_read:
            query = "SELECT signal FROM leases WHERE session = ? AND signal IS NOT NULL ORDER BY ticket"
            rows = await self._line.database.run(lambda db: db.execute(query, (self._session,)).fetchall())
            self._signals, self._signals_read = [signal for (signal,) in rows], now
        return self._signals

    async def release(self) -> None:
        if not self._in_line:
            return
        try:
            await self._line.database.write(self._drop_ticket)
        except StoreError:
            chore = asyncio.create_task(self._keep_releasing())
            self._line.chores.add(chore)
            chore.add_done_callback(self._line.chores.discard)
        finally:
            self._leave()

    async def _keep_releasing(self) -> None:
        """A live holder's ticket would block the session for good, so it must go as soon as the store works again."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(StoreError):
                return await self._line.database.write(self._drop_ticket)

    def _leave(self) -> None:
        self._in_line = False
        self._line.length -= 1
        if self._door:
            self._door.release()

    def _take_ticket(self, db: sqlite3.Connection, signal: str | None) -> bool:
        (last,) = db.execute("SELECT max(ticket) FROM leases WHERE session = ?", (self._session,)).fetchone()
        # Never a number used before, so that giving up an old ticket cannot drop a new one.
        self._ticket = (self._session, max(time.time_ns(), (last or 0) + 1), self._line.holder.name)
        db.execute("INSERT INTO leases VALUES (?, ?, ?, ?)", (*self._ticket, signal))
        self.records = self._tail(db)
        self.arrived_after = self.records[-1].number if self.records else 0
        return last is None

    def _drop_ticket(self, db: sqlite3.Connection) -> None:
        if self._ticket:
            db.execute(f"DELETE FROM leases WHERE {_TICKET}", self._ticket)

    async def _wait_for_others(self) -> None:
        database = self._line.database
        query = "SELECT session, ticket, holder FROM leases WHERE session = ? ORDER BY ticket LIMIT 1"
        while (first := await database.run(lambda db: db.execute(query, (self._session,)).fetchone())) != self._ticket:
            if first is None:
                raise StoreError(f'This process lost its place in line for session "{self._session}".')
            if self._line.holder.is_alive(first[2]):
                await asyncio.sleep(_POLL_SECONDS)
            else:
                await self._evict(first[2])

    async def _evict(self, holder: str) -> None:
        await self._line.database.write(lambda db: db.execute("DELETE FROM leases WHERE holder = ?", (holder,)))

    def _tail(self, db: sqlite3.Connection) -> list[Record]:
        records = []
        rows = db.execute(f"SELECT {RECORD} FROM journal WHERE session = ? ORDER BY number DESC", (self._session,))
        for row in rows:
            records.append(Record(*row))
            if records[-1].closes:
                break
        rows.close()
        return records[::-1]
