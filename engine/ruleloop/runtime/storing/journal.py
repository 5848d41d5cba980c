"""Loads a session from its records, and commits one turn to it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager, nullcontext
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
    Reading,
    read_commit,
    read_snapshot,
    resolved,
    result_reference,
)
from ruleloop.runtime.tools.outcomes import UNKNOWN
from ruleloop.stores import Belonging, Lease, Record, SessionSummary, TentativeLease

_RETRY_PAUSES = (0.02, 0.2, None)
_SHORT_RESULT_BYTES = 24
# The sender's own retry gets this long to finish an interrupted turn, before any running Agent does.
_ORPHAN_SECONDS = 10.0

_encode = json.Encoder().encode


class Journal:
    """`opening` is set while a turn is under way, so a journal that loads with one was interrupted.

    A `tentative` lease must be secured before the turn reads or does anything outside, but for its closing commit.
    """

    def __init__(self, lease: Lease, session: str, ruleset: str, records: Iterable[Record], vault: Vault) -> None:
        self.lease = lease
        self.tentative: TentativeLease | None = None
        self.session = session
        self.state = state = State(vault)
        self.number = 0
        self.opening: Opening | None = None
        self.open_calls: dict[str, Intent] = {}
        self.owes_result = False
        self.belongings: list[Belonging] = []
        self._ruleset = ruleset
        self._opening_written = False
        self._entries: list[Entry] = []
        self._references: dict[bytes, Raw] = {}
        self._returned: list[Raw] = []
        self._lock: asyncio.Lock | None = None
        self._holder: asyncio.Task[Any] | None = None
        self._failure: StoreError | None = None
        for record in map(vault.reveal, records) if vault else records:
            self.number = record.number
            state.apply(read_snapshot(record) if record.closes else self._resume(read_commit(record)))

    def _resume(self, commit: Commit) -> Image:
        """Take in a commit of an interrupted turn, and return its delta."""
        self.opening, self._opening_written = commit.opening or self.opening, True
        for entry in commit.entries:
            if isinstance(entry, Intent) and entry.task:
                self.open_calls[entry.key] = entry
            elif isinstance(entry, Outcome):
                self.open_calls.pop(entry.key, None)
                self._returned.append(entry.json)
        for cells in commit.state.scopes.values():
            for cell in cells.values():
                cell.json = resolved(cell.json, self._returned)
        return commit.state

    async def secure(self) -> None:
        if lease := self.tentative:
            self.tentative = None
            await lease.secure()

    def share(self) -> None:
        """From now on, parallel items may ask to commit at the same time."""
        self._lock = self._lock or asyncio.Lock()

    def add(self, entry: Intent | Reading) -> None:
        self._entries.append(entry)

    def add_outcome(self, outcome: Outcome) -> None:
        if len(outcome.json) > _SHORT_RESULT_BYTES:
            self._references[bytes(outcome.json)] = result_reference(len(self._returned))
        self._returned.append(outcome.json)
        self._entries.append(outcome)

    def add_change(self, change: Change) -> None:
        if self._references:
            change.new, change.old = self._shortened(change.new), self._shortened(change.old)
        self._entries.append(change)

    def commit(self) -> Awaitable[None]:
        """Put all that was added on disk, with what has changed in the state."""
        return self._commit_in_turn(self._lock) if self._lock else self._commit()

    async def _commit_in_turn(self, lock: asyncio.Lock) -> None:
        async with lock:
            await self._commit()

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Commit the results that are owed, and let no parallel item commit until the block ends."""
        async with self._lock or nullcontext():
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
        await self.write(self._record(self._referring_to_results(self.state.delta()), None), summary)

    async def commit_results(self) -> None:
        """A side effect's result waits to share the next commit, but only until the task is about to wait."""
        if self.owes_result and (self._holder is None or self._holder is not asyncio.current_task()):
            await self.commit()

    def closing(self, closing: Closing, due: float | None, idle: float) -> tuple[Record, SessionSummary]:
        """A snapshot to end the turn with. What is still open in the session outranks how this one turn ended."""
        session, tasks, turn = self.state.session, self.state.tasks, closing.turn
        record = self._record(self.state.snapshot(), closing)
        status, reason, needed = turn.status, turn.reason, 0.0
        if session.unsettled:
            status, reason, needed = "escalated", UNKNOWN, inf
        elif tasks:
            if status in ("resolved", "cancelled"):
                status, reason = "waiting", None
            only_asks = all(task.status == "asking" and not task.paused for task in tasks.values())
            needed = record.at + idle if only_asks else inf
        return record, SessionSummary(
            self.session, self._ruleset, session.user, turn.route, status, reason, record.at, due, needed
        )

    def _record(self, image: Image, closing: Closing | None) -> Record:
        commit = Commit(FORMAT, image, None if self._opening_written else self.opening, self._entries, closing)
        self._entries, self._opening_written, self.owes_result = [], True, False
        self.number += 1
        if vault := self.state.vault:
            commit = vault.conceal(commit)
            self.belongings += vault.take_new(self.session, self.number)
        return Record(self.number, time.time(), _encode(commit).decode(), closing is not None)

    def _referring_to_results(self, delta: Image) -> Image:
        if self._references:
            for cells in delta.scopes.values():
                for name, cell in cells.items():
                    cells[name] = Cell(self._shortened(cell.json), cell.source, cell.parts)
        return delta

    def _shortened(self, value: Raw) -> Raw:
        return self._references.get(bytes(value), value)

    async def write(
        self, record: Record, summary: SessionSummary | None, answers: str | None = None, release: bool = False
    ) -> None:
        belongings, self.belongings = self.belongings, []
        for pause in _RETRY_PAUSES:
            try:
                await self.lease.commit(record, summary, answers=answers, release=release, belongings=belongings)
                return
            except StoreError as error:
                if pause is None:
                    self._failure = error
                    raise
                await asyncio.sleep(pause)
