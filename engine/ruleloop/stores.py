"""What a store plugin provides. A store keeps records in order and knows nothing of what is in them.

Every method raises `StoreError` when it cannot do its job. Times are seconds since the epoch.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class Record(NamedTuple):
    """One commit in a session's journal, numbered from 1. One that `closes` a turn holds a whole snapshot."""

    number: int
    at: float
    body: str
    closes: bool = False


class SessionSummary(NamedTuple):
    """A session at a glance. `due` is when it next has work to do unprompted; it is not pruned while needed."""

    session: str
    ruleset: str
    user: str | None
    route: str | None
    status: str
    reason: str | None
    updated: float
    due: float | None = None
    needed_until: float = 0.0


class Belonging(NamedTuple):
    """Something kept for a user or a session, which goes when they do. No `value` deletes all keys that start so."""

    owner: str
    key: str
    value: str | None


def of_user(user: str) -> str:
    return f"user:{user}"


def of_session(session: str) -> str:
    return f"session:{session}"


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
        belongings: Sequence[Belonging] = (),
    ) -> None:
        """Sync the record and `belongings` to disk, all or nothing, if the lease still holds. A repeat is harmless.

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
        """The sessions of the ruleset of that name that are due by then, earliest first, less those in a turn."""

    async def prune(self, before: float) -> int:
        """Delete older records, but never the state of a newer or a needed session. Returns how many went."""

    async def belongings(self, owner: str, prefix: str = "") -> Mapping[str, str]:
        """What is kept for an owner under the keys that start with `prefix`."""

    async def change(self, belongings: Sequence[Belonging]) -> None:
        """Sync changes to disk outside any turn, in order, all or nothing."""

    async def erase(self, user: str) -> None:
        """Delete a user's sessions, and all that the user or those sessions own. The caller holds their leases."""

    async def compact(self) -> None:
        """Leave nothing that was deleted in the store's files."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, keep: float | None = None, owner: str | None = None) -> None:
        """Keep a value, for `keep` seconds or for good. It is on disk no later than the next commit."""

    async def count(self, key: str, at: float, since: float, keep: float, owner: str | None = None) -> int:
        """In one step, note an occurrence and count those after `since` and up to `at`, this one included."""


class StoreFactory(Protocol):
    """What `ruleloop_stores` returns: usually a class. `name` is the scheme of the URLs that it opens."""

    @property
    def name(self) -> str: ...

    def __call__(self, url: str) -> Store: ...
