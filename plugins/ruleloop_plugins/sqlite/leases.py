"""One turn at a time in a session: callers take numbered tickets, and the lowest holds the lease."""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

from ruleloop import Belonging, Record, SessionSummary, StoreError
from ruleloop_plugins.sqlite import chains, owners
from ruleloop_plugins.sqlite.chains import Link
from ruleloop_plugins.sqlite.database import Database
from ruleloop_plugins.sqlite.holders import Holder

_POLL_SECONDS = 0.005
_RETRY_SECONDS = 0.1
_SIGNAL_SECONDS = 0.001
_TICKET = "session = ? AND ticket = ? AND holder = ?"
_APPEND = f"INSERT OR REPLACE INTO journal SELECT ?, ?, session, ?, ?, ?, ?, ? FROM leases WHERE {_TICKET}"
_SUMMARISE = "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_TAKE_IF_FREE = "INSERT INTO leases SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (SELECT 1 FROM leases WHERE session = ?1)"


class Line:
    """What the leases of one open store share."""

    def __init__(self, database: Database, holder: Holder) -> None:
        self.database = database
        self.holder = holder
        self.length = 0
        self.signals: dict[str, list[str]] = {}
        self.signals_expire = 0.0
        self.doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.chores: set[asyncio.Task[None]] = set()

    def read_signals(self, db: sqlite3.Connection) -> None:
        """One query serves every session for a moment."""
        rows = db.execute("SELECT session, signal FROM leases WHERE signal IS NOT NULL").fetchall()
        self.signals, self.signals_expire = {}, time.monotonic() + _SIGNAL_SECONDS
        for session, signal in rows:
            self.signals.setdefault(session, []).append(signal)


class SqliteLease:
    records: Sequence[Record] = ()
    arrived_after = 0

    def __init__(self, line: Line, session: str) -> None:
        self._line = line
        self._session = session
        self._ticket = (session, 0, line.holder.name)
        self._last: Link | None = None
        self._door: asyncio.Lock | None = None
        self._in_line = False

    async def acquire(self, signal: str | None) -> None:
        line = self._line
        line.length += 1
        self._in_line = True
        try:
            first = await line.database.write(lambda db: self._take_ticket(db, signal))
            if signal or line.signals:
                line.signals_expire = 0.0
            # Within a process, the door wakes the next in line at once. Only the one at the door polls the file.
            door = line.doors.setdefault(self._session, asyncio.Lock())
            await door.acquire()
            self._door = door
            if not first:
                await self._wait_for_others()
                await line.database.run(self._load)
                line.signals_expire = 0.0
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
        belongings: Sequence[Belonging] = (),
    ) -> None:
        line, last = self._line, self._last
        repeated = last and last.record.number == record.number
        row, previous = (last.id, last.previous) if last and repeated else (None, last.id if last else None)

        def write(db: sqlite3.Connection) -> int | None:
            appended = db.execute(_APPEND, (row, previous, *record, answers, *self._ticket))
            if not appended.rowcount:
                return None
            if summary:
                db.execute(_SUMMARISE, (*summary, appended.lastrowid))
            if belongings:
                owners.change(db, belongings)
            if release:
                self._drop_ticket(db)
            return appended.lastrowid

        if line.length == 1 and line.database.is_idle:
            written = await line.database.write_alone(write, one_statement=not (summary or release or belongings))
        else:
            written = await line.database.write(write, synced=True)
        if written is None:
            raise StoreError(f'Session "{self._session}" has passed to another process.')
        self._last = Link(written, previous, record)
        if release:
            self._leave()

    async def answer(self, message_id: str) -> Record | None:
        return await self._line.database.run(lambda db: chains.answer(db, self._session, message_id))

    async def signals(self) -> Sequence[str]:
        line = self._line
        if time.monotonic() > line.signals_expire:
            await line.database.run(line.read_signals)
        return line.signals.get(self._session, ())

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
        # Never a number used before, so that giving up an old ticket cannot drop a new one.
        self._ticket = (self._session, time.time_ns(), self._line.holder.name)
        first = bool(db.execute(_TAKE_IF_FREE, (*self._ticket, signal)).rowcount)
        if not first:
            (last,) = db.execute("SELECT max(ticket) FROM leases WHERE session = ?", (self._session,)).fetchone()
            self._ticket = (self._session, max(self._ticket[1], last + 1), self._line.holder.name)
            db.execute("INSERT INTO leases VALUES (?, ?, ?, ?)", (*self._ticket, signal))
        self._load(db)
        self.arrived_after = self.records[-1].number if self.records else 0
        return first

    def _drop_ticket(self, db: sqlite3.Connection) -> None:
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

    def _load(self, db: sqlite3.Connection) -> None:
        self._last = chains.last_link(db, self._session)
        records = []
        for link in chains.links_back(db, self._last):
            records.append(link.record)
            if link.record.closes:
                break
        self.records = records[::-1]
