"""What a store plugin provides. A store keeps records in order and knows nothing of what is in them.

Every method raises `StoreError` when it cannot do its job. Times are seconds since the epoch.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Record(NamedTuple):
    """One commit in a session's journal, numbered from 1. One that `closes` a turn holds a whole snapshot."""

    number: int
    at: float
    body: str
    closes: bool = False


class SessionSummary(NamedTuple):
    """A session at a glance. `due` is when it next has work to do unprompted; one that is `open` is never pruned."""

    session: str
    ruleset: str
    user: str | None
    route: str | None
    status: str
    reason: str | None
    updated: float
    due: float | None = None
    open: bool = False


class Lease(Protocol):
    """The right to write to one session."""

    @property
    def records(self) -> Sequence[Record]:
        """The last closing record and all that followed it, when the lease was granted."""

    @property
    def arrived_after(self) -> int:
        """The number of the session's last record when the lease was asked for, or 0."""

    async def commit(
        self,
        record: Record,
        summary: SessionSummary | None = None,
        *,
        answers: str | None = None,
        release: bool = False,
    ) -> None:
        """Sync the record to disk, all or nothing, if the lease still holds. Writing a record again is harmless.

        A `summary` comes with the first and the last record of every turn. `answers` is the id of the message that
        the record answers, and `release` gives up the lease with it.
        """

    async def answer(self, message_id: str) -> Record | None:
        """The record that answered a message."""

    async def signals(self) -> Sequence[str]:
        """The signals of all who hold or wait for this session's lease."""

    async def release(self) -> None:
        """Let the next in line have the session. This never fails, and may be called twice."""


class Store(Protocol):
    async def open(self) -> None:
        """Connect, create or migrate the format, and refuse a newer one."""

    async def close(self) -> None: ...

    async def acquire(self, session: str, signal: str | None = None) -> Lease:
        """Wait in line for a session. A dead holder loses its place. Whoever holds the lease can see `signal`."""

    async def journal(self, session: str, after: int = 0) -> Sequence[Record]: ...

    async def summary(self, session: str) -> SessionSummary | None: ...

    async def sessions(
        self,
        *,
        status: str | None = None,
        user: str | None = None,
        containing: str | None = None,
        limit: int | None = None,
    ) -> Sequence[SessionSummary]:
        """Latest first. `containing` is text in the body of any record, whatever its ASCII letter case."""

    async def due(self, ruleset: str, by: float, limit: int) -> Sequence[SessionSummary]:
        """The sessions of the ruleset of that name that are due by then, earliest first."""

    async def prune(self, before: float) -> int:
        """Delete older records, but never the state of an open or a newer session. Returns how many went."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, keep: float | None = None) -> None:
        """Keep a value, for `keep` seconds or for good. It is on disk no later than the next commit."""

    async def count(self, key: str, at: float, since: float, keep: float) -> int:
        """In one step, note an occurrence and count those after `since` and up to `at`, this one included."""


class StoreFactory(Protocol):
    """What `ruleloop_stores` returns: usually a class. `name` is the scheme of the URLs that it opens."""

    @property
    def name(self) -> str: ...

    def __call__(self, url: str) -> Store: ...
