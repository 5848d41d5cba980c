"""One turn at a time in a session: callers take numbered tickets, and the lowest holds the lease.

Many turns are over at their first commit. So a tentative lease has no ticket, and that commit checks instead that
nobody else has written or lined up.
"""

from __future__ import annotations

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Sequence
from contextlib import suppress

from ruleloop import Belonging, Overtaken, Record, SessionSummary, StoreError
from ruleloop_plugins.sqlite import chains, owners
from ruleloop_plugins.sqlite.database import Database, Work
from ruleloop_plugins.sqlite.holders import Holder

_POLL_SECONDS = 0.005
_RETRY_SECONDS = 0.1
_SIGNAL_SECONDS = 0.005
# In place of a ticket that a write has yet to take, or may have taken.
_UNKNOWN = -1

_DROP = "DELETE FROM leases WHERE session = ? AND ticket = ? AND holder = ?"
_NO_TICKETS = "NOT EXISTS (SELECT 1 FROM leases WHERE session = ?1)"
_TAKE_IF_FREE = f"INSERT INTO leases SELECT ?1, ?2, ?3, ?4 WHERE {_NO_TICKETS}"
_GLANCE = f"""SELECT id, previous, number, at, body, updated,
    closes AND {_NO_TICKETS} AND NOT EXISTS (SELECT 1 FROM journal WHERE session = ?1 AND answers = ?2)
    FROM sessions JOIN journal ON id = head WHERE sessions.session = ?1"""
_APPEND = "INTO journal SELECT ?2, ?3, ?1, ?4, ?5, ?6, ?7, ?8 WHERE"
_APPEND_IF_HELD = f"""INSERT OR REPLACE {_APPEND}
    EXISTS (SELECT 1 FROM leases WHERE session = ?1 AND ticket = ?9 AND holder = ?10)"""
_APPEND_IF_UNCHANGED = f"""INSERT OR FAIL {_APPEND} {_NO_TICKETS}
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
        self.abandoned: dict[tuple[str, int], asyncio.Task[None]] = {}

    def read_signals(self, db: sqlite3.Connection) -> None:
        """One query serves every session for a moment."""
        rows = db.execute("SELECT session, signal FROM leases WHERE signal IS NOT NULL").fetchall()
        self.signals, self.signals_expire = {}, time.monotonic() + _SIGNAL_SECONDS
        for session, signal in rows:
            self.signals.setdefault(session, []).append(signal)


class SqliteLease:
    """Within a process, tickets are taken in order of arrival, and only the first waiter polls the file."""

    records: Sequence[Record] = ()
    arrived_after = 0
    # The journal's last row: its id, the id of the row before it, and the number of its record.
    _last: tuple[int | None, int | None, int] = (None, None, 0)
    _is_tentative = False
    # The `head` and `updated` of the session's row, until a tentative lease has asked for a write.
    _seen: tuple[int | None, float | None] | None = None
    _ticket = 0
    _taking: Awaitable[bool] | None = None
    _is_gone = False
    _follower: asyncio.Future[None] | None = None

    def __init__(self, line: Line, session: str) -> None:
        self._line = line
        self._session = session

    def glance(self, message_id: str | None) -> SqliteLease | None:
        line, session = self._line, self._session
        if session in line.latest:
            return None
        try:
            row = line.database.peek(_GLANCE, (session, message_id))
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
        line.latest[session], self._is_tentative = self, True
        line.database.expected.add(self)
        return self

    async def acquire(self, signal: str | None) -> None:
        line, ahead = self._line, self._line.latest.get(self._session)
        line.latest[self._session] = self
        if ahead:
            ahead._follower = asyncio.Future()
            if ahead._seen:
                ahead._line_up(None)
        self._line_up(signal)
        try:
            await line.database.run(self._load)
            self.arrived_after = self._last[2]
            await self._wait(ahead._follower if ahead else None)
        except BaseException:
            await self.release()
            raise

    async def secure(self) -> None:
        if self._is_tentative:
            records = self.records
            if self._seen:
                self._line_up(None)
            await self._wait(None)
            self._is_tentative = False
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
        line, seen = self._line, self._seen if release else None
        if self._is_tentative and not seen:
            await self.secure()
        last, before_last, number = self._last
        row, previous = (last, before_last) if number == record.number else (None, last)
        values = (self._session, row, previous, *record, answers, *(seen or (self._ticket, line.holder.name)))

        def write(db: sqlite3.Connection) -> int | None:
            appended = db.execute(_APPEND_IF_UNCHANGED if seen else _APPEND_IF_HELD, values)
            if not appended.rowcount:
                if seen:
                    self._take_ticket(db, None)  # Now, so that it is ahead of any follower's.
                return None
            if summary:
                db.execute(_SUMMARISE, (*summary, appended.lastrowid))
            if belongings:
                owners.change(db, belongings)
            if release and not seen:
                self._drop_ticket(db)
            return appended.lastrowid

        if seen:
            written = await self._write_tentatively(write)
        elif len(line.latest) == 1 and line.database.is_idle:
            written = await line.database.write_alone(write, one_statement=not (summary or release or belongings))
        else:
            written = await line.database.write(write, synced=True)
        if written is None and seen:  # It now has a ticket, and commits as any other lease does.
            return await self.commit(record, summary, answers=answers, release=release, belongings=belongings)
        if written is None:
            raise StoreError(f'Session "{self._session}" has passed to another process.')
        self._last = written, previous, record.number
        if release:
            self._leave()
        return None

    async def answer(self, message_id: str) -> Record | None:
        return await self._line.database.run(lambda db: chains.answer(db, self._session, message_id))

    async def signals(self) -> Sequence[str]:
        line = self._line
        if time.monotonic() > line.signals_expire:
            await line.database.run(line.read_signals)
        return line.signals.get(self._session, ())

    async def release(self) -> None:
        if self._is_gone:
            return
        line = self._line
        try:
            if self._ticket:
                await line.database.write(self._drop_ticket)
        except StoreError:
            line.abandoned[self._session, self._ticket] = asyncio.create_task(self._keep_releasing())
        finally:
            self._leave()

    async def _keep_releasing(self) -> None:
        """A live holder's ticket would block the session for good, so it must go as soon as the store works again."""
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(StoreError):
                await self._line.database.write(self._drop_ticket)
                self._line.abandoned.pop((self._session, self._ticket), None)
                return

    async def _write_tentatively(self, write: Work[int | None]) -> int | None:
        seen, self._seen = self._seen, None
        self._line.database.expected.discard(self)
        try:
            return await self._line.database.write(write, synced=True)
        except BaseException:
            self._seen, self._ticket = seen, _UNKNOWN
            self._wake_follower()  # Its ticket may now be the lower.
            raise

    def _line_up(self, signal: str | None) -> None:
        database = self._line.database
        database.expected.discard(self)
        self._seen, self._ticket = None, _UNKNOWN
        self._taking = database.write(lambda db: self._take_ticket(db, signal))

    async def _wait(self, for_ahead: Awaitable[None] | None) -> None:
        line = self._line
        if not (self._taking and await self._taking):
            if for_ahead:
                await for_ahead
            await self._wait_for_others()
        if self._session in line.signals:
            line.signals_expire = 0.0  # Those who were ahead have taken theirs with them.
        await line.database.run(self._load)

    def _wake_follower(self) -> None:
        if self._follower and not self._follower.done():
            self._follower.set_result(None)

    def _leave(self) -> None:
        line, self._seen, self._is_gone = self._line, None, True
        line.database.expected.discard(self)
        if line.latest.get(self._session) is self:
            del line.latest[self._session]
        self._wake_follower()

    def _take_ticket(self, db: sqlite3.Connection, signal: str | None) -> bool:
        """Returns whether it is the first."""
        session, holder = self._session, self._line.holder.name
        if signal:
            self._line.signals_expire = 0.0
        # Never a number used before, so that giving up an old ticket cannot drop a new one.
        self._ticket = time.time_ns()
        if db.execute(_TAKE_IF_FREE, (session, self._ticket, holder, signal)).rowcount:
            return True
        (last,) = db.execute("SELECT max(ticket) FROM leases WHERE session = ?", (session,)).fetchone()
        self._ticket = max(self._ticket, last + 1)
        db.execute("INSERT INTO leases VALUES (?, ?, ?, ?)", (session, self._ticket, holder, signal))
        return False

    def _drop_ticket(self, db: sqlite3.Connection) -> None:
        db.execute(_DROP, (self._session, self._ticket, self._line.holder.name))

    async def _wait_for_others(self) -> None:
        database, mine = self._line.database, (self._ticket, self._line.holder.name)
        query = "SELECT ticket, holder FROM leases WHERE session = ? ORDER BY ticket LIMIT 1"
        while (first := await database.run(lambda db: db.execute(query, (self._session,)).fetchone())) != mine:
            if first is None:
                raise StoreError(f'This process lost its place in line for session "{self._session}".')
            if first[1] == mine[1] and (self._session, first[0]) in self._line.abandoned:
                await self._clear(*first)  # While the store fails, this caller must hear of it.
            elif self._line.holder.is_alive(first[1]):
                await asyncio.sleep(_POLL_SECONDS)
            else:
                await self._evict(first[1])

    async def _clear(self, ticket: int, holder: str) -> None:
        await self._line.database.write(lambda db: db.execute(_DROP, (self._session, ticket, holder)))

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
