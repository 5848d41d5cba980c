"""One turn at a time in a session: callers take numbered tickets, and the lowest holds the lease.

Most turns are over at their first commit. So a tentative lease has no ticket, and that commit checks instead that
nobody else has written or lined up.
"""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress

from ruleloop import Belonging, Overtaken, Record, SessionSummary, StoreError
from ruleloop_plugins.sqlite import chains, owners
from ruleloop_plugins.sqlite.database import Database
from ruleloop_plugins.sqlite.holders import Holder

_POLL_SECONDS = 0.005
_RETRY_SECONDS = 0.1
_SIGNAL_SECONDS = 0.005
_ARRIVED, _PLACED, _GONE = range(3)

_TICKET = "session = ? AND ticket = ? AND holder = ?"
_NO_TICKETS = "NOT EXISTS (SELECT 1 FROM leases WHERE session = ?1)"
_TAKE_IF_FREE = f"INSERT INTO leases SELECT ?1, ?2, ?3, ?4 WHERE {_NO_TICKETS}"
_GLANCE = f"""SELECT id, previous, number, at, body, updated,
    closes AND {_NO_TICKETS} AND NOT EXISTS (SELECT 1 FROM journal WHERE session = ?1 AND answers = ?2)
    FROM sessions JOIN journal ON id = head WHERE sessions.session = ?1"""
_APPEND = "INSERT OR REPLACE INTO journal SELECT ?2, ?3, ?1, ?4, ?5, ?6, ?7, ?8 WHERE"
_APPEND_IF_HELD = f"{_APPEND} EXISTS (SELECT 1 FROM leases WHERE session = ?1 AND ticket = ?9 AND holder = ?10)"
_APPEND_IF_UNCHANGED = f"""{_APPEND} {_NO_TICKETS}
    AND (SELECT head, updated FROM sessions WHERE session = ?1) IS (?9, ?10)"""
_SUMMARISE = "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Line:
    """What the leases of one open store share. `latest` holds the last in this process to ask for each session."""

    def __init__(self, database: Database, holder: Holder) -> None:
        self.database = database
        self.holder = holder
        self.latest: dict[str, SqliteLease] = {}
        self.signals: dict[str, list[str]] = {}
        self.signals_expire = 0.0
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
    _ticket = 0
    _stage = _ARRIVED
    _moved: asyncio.Future[None] | None = None
    # The journal's last row: its id, the id of the row before it, and the number of its record.
    _last: tuple[int | None, int | None, int] = (None, None, 0)
    # While the lease is tentative, the `head` and `updated` that the session's row had.
    _seen: tuple[int | None, float | None] | None = None

    def __init__(self, line: Line, session: str) -> None:
        self._line = line
        self._session = session

    def glance(self, message_id: str | None) -> SqliteLease | None:
        line, session = self._line, self._session
        if session in line.latest:
            return None
        try:
            row = line.database.connection.execute(_GLANCE, (session, message_id)).fetchone()
        except sqlite3.Error:
            return None  # `acquire` waits for the file, or says what is wrong with it.
        if row is None:
            self._seen = (None, None)
        else:
            head, previous, number, at, body, updated, at_rest = row
            if not at_rest:
                return None
            self._seen, self._last = (head, updated), (head, previous, number)
            self.records, self.arrived_after = (Record(number, at, body, True),), number
        line.latest[session] = self
        line.database.expected.add(self)
        return self

    async def acquire(self, signal: str | None) -> None:
        ahead = self._line.latest.get(self._session)
        self._line.latest[self._session] = self
        await self._line_up(signal, ahead)

    async def secure(self) -> None:
        if self._seen:
            records, arrived_after, self._seen = self.records, self.arrived_after, None
            self._line.database.expected.discard(self)
            await self._line_up(None, None)
            self.arrived_after = arrived_after
            if self.records != records:
                raise Overtaken

    async def commit(
        self,
        record: Record,
        summary: SessionSummary | None = None,
        *,
        answers: str | None = None,
        release: bool = False,
        belongings: Sequence[Belonging] = (),
    ) -> None:
        line, seen, (last, before_last, number) = self._line, self._seen, self._last
        row, previous = (last, before_last) if number == record.number else (None, last)
        values = (self._session, row, previous, *record, answers, *(seen or (self._ticket, line.holder.name)))

        def write(db: sqlite3.Connection) -> int | None:
            appended = db.execute(_APPEND_IF_UNCHANGED if seen else _APPEND_IF_HELD, values)
            if not appended.rowcount:
                return None
            if summary:
                db.execute(_SUMMARISE, (*summary, appended.lastrowid))
            if belongings:
                owners.change(db, belongings)
            if seen and not release:
                self._take_ticket(db, None)
            elif release and not seen:
                self._drop_ticket(db)
            return appended.lastrowid

        line.database.expected.discard(self)
        if seen and not release:
            self._ticket = -1  # Whatever becomes of this wait, `release` must look for a ticket.
        if not seen and len(line.latest) == 1 and line.database.is_idle:
            written = await line.database.write_alone(write, one_statement=not (summary or release or belongings))
        else:
            written = await line.database.write(write, synced=True)
        if written is None:
            if not seen:
                raise StoreError(f'Session "{self._session}" has passed to another process.')
            await self.secure()
            return await self.commit(record, summary, answers=answers, release=release, belongings=belongings)
        self._last, self._seen = (written, previous, record.number), None
        if release:
            self._leave()
        elif seen:
            self._reach(_PLACED)
        return None

    async def answer(self, message_id: str) -> Record | None:
        return await self._line.database.run(lambda db: chains.answer(db, self._session, message_id))

    async def signals(self) -> Sequence[str]:
        line = self._line
        if time.monotonic() > line.signals_expire:
            await line.database.run(line.read_signals)
        return line.signals.get(self._session, ())

    async def release(self) -> None:
        if self._stage == _GONE:
            return
        try:
            if self._ticket:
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

    async def _line_up(self, signal: str | None, ahead: SqliteLease | None) -> None:
        """Within a process, each takes its ticket after the one `ahead`, and polls the file only once that has gone."""
        line, arrived_after = self._line, None

        def take(db: sqlite3.Connection) -> bool:
            self._load(db)
            return self._take_ticket(db, signal)

        try:
            if ahead and ahead._stage < _PLACED:
                self.arrived_after = arrived_after = ahead.arrived_after
                await ahead._has_reached(_PLACED)
            self._ticket, taking = -1, line.database.write(take)
            self._reach(_PLACED)
            first = await taking
            self.arrived_after = self._last[2] if arrived_after is None else arrived_after
            if signal or line.signals:
                line.signals_expire = 0.0
            if not first:
                if ahead:
                    await ahead._has_reached(_GONE)
                await self._wait_for_others()
                await line.database.run(self._load)
                line.signals_expire = 0.0
        except BaseException:
            await self.release()
            raise

    async def _has_reached(self, stage: int) -> None:
        while self._stage < stage:
            self._moved = asyncio.Future()
            await self._moved

    def _reach(self, stage: int) -> None:
        self._stage = stage
        if self._moved and not self._moved.done():
            self._moved.set_result(None)

    def _leave(self) -> None:
        self._seen = None
        self._line.database.expected.discard(self)
        if self._line.latest.get(self._session) is self:
            del self._line.latest[self._session]
        self._reach(_GONE)

    def _take_ticket(self, db: sqlite3.Connection, signal: str | None) -> bool:
        """Returns whether it is the first."""
        session, holder = self._session, self._line.holder.name
        # Never a number used before, so that giving up an old ticket cannot drop a new one.
        self._ticket = time.time_ns()
        if db.execute(_TAKE_IF_FREE, (session, self._ticket, holder, signal)).rowcount:
            return True
        (last,) = db.execute("SELECT max(ticket) FROM leases WHERE session = ?", (session,)).fetchone()
        self._ticket = max(self._ticket, last + 1)
        db.execute("INSERT INTO leases VALUES (?, ?, ?, ?)", (session, self._ticket, holder, signal))
        return False

    def _drop_ticket(self, db: sqlite3.Connection) -> None:
        db.execute(f"DELETE FROM leases WHERE {_TICKET}", (self._session, self._ticket, self._line.holder.name))

    async def _wait_for_others(self) -> None:
        database, mine = self._line.database, (self._ticket, self._line.holder.name)
        query = "SELECT ticket, holder FROM leases WHERE session = ? ORDER BY ticket LIMIT 1"
        while (first := await database.run(lambda db: db.execute(query, (self._session,)).fetchone())) != mine:
            if first is None:
                raise StoreError(f'This process lost its place in line for session "{self._session}".')
            if self._line.holder.is_alive(first[1]):
                await asyncio.sleep(_POLL_SECONDS)
            else:
                await self._evict(first[1])

    async def _evict(self, holder: str) -> None:
        await self._line.database.write(lambda db: db.execute("DELETE FROM leases WHERE holder = ?", (holder,)))

    def _load(self, db: sqlite3.Connection) -> None:
        last = chains.last_link(db, self._session)
        records = []
        for link in chains.links_back(db, last):
            records.append(link.record)
            if link.record.closes:
                break
        self.records = tuple(reversed(records))
        self._last = (last.id, last.previous, last.record.number) if last else (None, None, 0)
