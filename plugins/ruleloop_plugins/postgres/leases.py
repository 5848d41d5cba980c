"""One turn at a time in a session. The rules of the line are in `migrations/002_leases.sql`."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from ruleloop import Belonging, Record, SessionSummary, StoreError
from ruleloop_plugins.postgres.database import Batcher, Database, Row
from ruleloop_plugins.postgres.holders import Holder
from ruleloop_plugins.postgres.transactions import Transaction, Transactions

_COMMIT = "SELECT * FROM ruleloop.commit_records(%s)"
_FIRST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.05
# Signals come back with every grant and commit, which saves a round trip before most calls.
_SIGNAL_SECONDS = 0.02


class Line:
    """What the leases of one open store share. Sessions that ask the same thing together share a round trip."""

    def __init__(self, database: Database, holder: Holder, transactions: Transactions) -> None:
        self.holder = holder
        self.transactions = transactions
        self.places = Batcher(database, "SELECT * FROM line_up(%s)")
        self.commits = Batcher(database, _COMMIT)
        self.releases = Batcher(database, "SELECT leave_line(%s)")
        self.signals = Batcher(database, "SELECT read_signals(%s)")
        self.answers = Batcher(database, "SELECT find_answers(%s)")
        self.doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class PostgresLease:
    records: Sequence[Record] = ()
    arrived_after = 0

    def __init__(self, line: Line, session: str) -> None:
        self._line = line
        self._session = session
        self._claim = line.holder.new_claim()
        self._ticket = {"session": session, "holder": line.holder.number, "claim": self._claim}
        self._door: asyncio.Lock | None = None
        self._signals: Sequence[str] = ()
        self._signals_expire = 0.0
        self._transaction: Transaction | None = None
        self._failure: StoreError | None = None

    async def acquire(self, signal: str | None) -> None:
        line = self._line
        try:
            first, self.arrived_after, signals, records = await line.places.ask(
                self._ticket | {"joins": True, "signal": signal}
            )
            # Within a process, the door wakes the next in line at once. Only the one at the door polls the server.
            door = line.doors.setdefault(self._session, asyncio.Lock())
            await door.acquire()
            self._door, pause = door, 0.0
            while not first:
                await asyncio.sleep(pause)
                pause = min(pause * 1.5 + _FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS)
                first, _, signals, records = await line.places.ask(self._ticket)
                if first is None:
                    raise StoreError(f'This process lost its place in line for session "{self._session}".')
        except StoreError:
            self._leave()
            raise
        except BaseException:
            await self.release()
            raise
        self.records = [as_record(row) for row in records or ()]
        self._hear(signals)

    async def commit(
        self,
        record: Record,
        summary: SessionSummary | None = None,
        *,
        answers: str | None = None,
        release: bool = False,
        belongings: Sequence[Belonging] = (),
    ) -> None:
        if self._failure:
            raise self._failure
        ask = self._ticket | record._asdict() | {"answers": answers, "release": release}
        if summary:
            ask["summary"] = _as_json(summary)
        if belongings:
            ask["belongings"] = belongings
        written, signals = await (self._commit_with_action(ask) if self._transaction else self._line.commits.ask(ask))
        if not written:
            raise self._lost()
        self._hear(signals)
        if release:
            self._leave()

    async def _commit_with_action(self, ask: dict[str, Any]) -> Row:
        assert self._transaction
        transaction, self._transaction = self._transaction, None
        # If this fails, the action's writes may be gone, and a second try would record a call that never happened.
        self._failure = StoreError(f'A commit in session "{self._session}" was cut short.')
        try:
            [row] = await transaction.rows(_COMMIT, [ask])
            if not row[0]:
                raise self._lost()
            await transaction.commit()
        except StoreError as error:
            self._failure = error
            raise
        finally:
            await transaction.close()
        self._failure = None
        return row

    async def begin(self) -> Any:
        self._transaction = await self._line.transactions.begin()
        return self._transaction.connection

    async def prepare(self) -> str | None:
        return await self._transaction.fault() if self._transaction else None

    async def roll_back(self) -> None:
        transaction, self._transaction = self._transaction, None
        if transaction:
            await transaction.close()

    async def answer(self, message_id: str) -> Record | None:
        (row,) = await self._line.answers.ask({"session": self._session, "id": message_id})
        return as_record(row) if row else None

    async def signals(self) -> Sequence[str]:
        if time.monotonic() > self._signals_expire:
            self._hear(*await self._line.signals.ask(self._session))
        return self._signals

    async def release(self) -> None:
        if self._claim in self._line.holder.claims:
            try:
                await self.roll_back()
                with suppress(StoreError):
                    await self._line.releases.ask(self._ticket)
            finally:
                self._leave()

    def _hear(self, signals: Sequence[str] | None) -> None:
        self._signals, self._signals_expire = signals or (), time.monotonic() + _SIGNAL_SECONDS

    def _leave(self) -> None:
        self._line.holder.claims.discard(self._claim)
        if self._door:
            self._door.release()
            self._door = None

    def _lost(self) -> StoreError:
        return StoreError(f'Session "{self._session}" has passed to another process.')


def as_record(row: Row) -> Record:
    number, at, body, closes = row
    return Record(number, float(at), body, closes)


def _as_json(summary: SessionSummary) -> dict[str, object]:
    """JSON has no number for "for ever"."""
    return summary._asdict() | ({"needed_until": "Infinity"} if summary.needed_until == math.inf else {})
