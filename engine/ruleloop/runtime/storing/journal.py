"""Loads a session from its records, and commits one turn to it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from math import inf
from typing import Any

from msgspec import Raw, json

from ruleloop.errors import StoreError
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import Cell, Image, State
from ruleloop.runtime.storing.entries import (
    FORMAT,
    Change,
    Closing,
    Commit,
    Entry,
    Intent,
    Opening,
    Outcome,
    Turn,
    read_commit,
    resolved,
    result_reference,
)
from ruleloop.runtime.tools.outcomes import UNKNOWN
from ruleloop.stores import Belonging, Lease, Record, SessionSummary

_RETRY_PAUSES = (0.02, 0.2)
_SHORT_RESULT_BYTES = 24
# The sender's own retry gets this long to finish an interrupted turn, before any running Agent does.
_ORPHAN_SECONDS = 10.0

_encode = json.Encoder().encode


class Journal:
    """`opening` is set while a turn is under way, so a journal that loads with one was interrupted."""

    def __init__(self, lease: Lease, session: str, ruleset: str, records: Iterable[Record], vault: Vault) -> None:
        self.lease = lease
        self.session = session
        self.state = State(vault)
        self.number = 0
        self.opening: Opening | None = None
        self.last_turn: Turn | None = None
        self.open_calls: dict[str, Intent] = {}
        self.owes_result = False
        self.belongings: list[Belonging] = []
        self._ruleset = ruleset
        self._opening_written = False
        self._entries: list[Entry] = []
        self._results: dict[bytes, Raw] = {}
        self._calls = 0
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[Any] | None = None
        self._failure: StoreError | None = None
        self._load(records)

    def _load(self, records: Iterable[Record]) -> None:
        results = []
        for record in records:
            commit = read_commit(self.state.vault.reveal(record))
            self.number = record.number
            if commit.closing:
                self.last_turn = commit.closing.turn
            else:
                self.opening, self._opening_written = commit.opening or self.opening, True
                for entry in commit.entries:
                    if isinstance(entry, Intent) and entry.task:
                        self.open_calls[entry.key] = entry
                    elif isinstance(entry, Outcome):
                        self.open_calls.pop(entry.key, None)
                        results.append(entry.json)
                for cells in commit.state.scopes.values():
                    for cell in cells.values():
                        cell.json = resolved(cell.json, results)
            self.state.apply(commit.state)
        self._calls = len(results)

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        if type(entry) is Outcome:
            if len(entry.json) > _SHORT_RESULT_BYTES:
                self._results[bytes(entry.json)] = result_reference(self._calls)
            self._calls += 1
        elif type(entry) is Change and self._results:
            entry.new, entry.old = self._shortened(entry.new), self._shortened(entry.old)

    async def commit(self) -> None:
        """Put all that was added on disk, with what has changed in the state."""
        async with self._lock:
            await self._commit()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Commit the results that are owed, and let no parallel item commit until the block ends."""
        async with self._lock:
            if self.owes_result or self._failure:
                await self._commit()
            self._holder = asyncio.current_task()
            try:
                yield
            finally:
                self._holder = None

    async def _commit(self) -> None:
        if self._failure:
            raise self._failure
        if not self._entries:
            return  # They went with the commit of another parallel item.
        summary = None
        if not self._opening_written:
            now, user = time.time(), self.state.session.user
            due = now + _ORPHAN_SECONDS
            summary = SessionSummary(self.session, self._ruleset, user, None, "running", None, now, due, inf)
        await self._write(self._record(self._referring_to_results(self.state.delta()), None), summary)

    async def commit_results(self) -> None:
        """A side effect's result waits to share the next commit, but only until the task is about to wait."""
        if self.owes_result and (self._holder is None or self._holder is not asyncio.current_task()):
            await self.commit()

    async def close(self, closing: Closing, due: float | None, lapses: float, *, release: bool) -> Record:
        """End the turn with a snapshot. What is still open in the session outranks how this one turn ended."""
        assert self.opening
        session, tasks, turn = self.state.session, self.state.tasks.values(), closing.turn
        record = self._record(self.state.snapshot(), closing)
        status, reason = turn.status, turn.reason
        if session.unsettled:
            status, reason = "escalated", UNKNOWN
        elif tasks and status in ("resolved", "cancelled"):
            status, reason = "waiting", None
        only_asks = all(task.status == "asking" and not task.paused for task in tasks)
        needed = (lapses if tasks else 0.0) if only_asks and not session.unsettled else inf
        summary = SessionSummary(
            self.session, self._ruleset, session.user, turn.route, status, reason, record.at, due, needed
        )
        await self._write(record, summary, self.opening.id, release)
        return record

    def _record(self, image: Image, closing: Closing | None) -> Record:
        commit = Commit(FORMAT, image, None if self._opening_written else self.opening, self._entries, closing)
        self._entries, self._opening_written, self.owes_result = [], True, False
        self.number += 1
        if vault := self.state.vault:
            commit = vault.conceal(commit)
            self.belongings += vault.take_new(self.session, self.number)
        return Record(self.number, time.time(), _encode(commit).decode(), closing is not None)

    def _referring_to_results(self, delta: Image) -> Image:
        if self._results:
            for cells in delta.scopes.values():
                for name, cell in cells.items():
                    cells[name] = Cell(self._shortened(cell.json), cell.source, cell.parts)
        return delta

    def _shortened(self, value: Raw) -> Raw:
        return self._results.get(bytes(value), value)

    async def _write(
        self, record: Record, summary: SessionSummary | None, answers: str | None = None, release: bool = False
    ) -> None:
        belongings, self.belongings = self.belongings, []
        for pause in (*_RETRY_PAUSES, None):
            try:
                await self.lease.commit(record, summary, answers=answers, release=release, belongings=belongings)
                return
            except StoreError as error:
                if pause is None:
                    self._failure = error
                    raise
                await asyncio.sleep(pause)
