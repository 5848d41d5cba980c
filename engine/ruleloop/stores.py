"""What a store plugin provides. A store keeps records in order and knows nothing of what is in them.

Every method raises `StoreError` when it cannot do its job. Times are seconds since the epoch.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable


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


class Filed(NamedTuple):
    """A record, with its session and the id of the message that it `answers`."""

    session: str
    record: Record
    answers: str | None


class Kept(NamedTuple):
    """What `put` keeps."""

    key: str
    value: bytes
    expires: float | None
    owner: str | None


class Occurrence(NamedTuple):
    """What `count` notes."""

    key: str
    at: float
    expires: float
    owner: str | None


Contents = Filed | SessionSummary | Belonging | Kept | Occurrence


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


class TentativeLease(Lease, Protocol):
    """A lease that shuts out no other process until its first commit, which raises `Overtaken` if one has written."""

    async def secure(self) -> None:
        """Take a place in line now, and wait for it. Raises `Overtaken` as a commit would."""


class Store(Protocol):
    async def open(self) -> None:
        """Connect, create or migrate the format, and refuse a newer one."""

    async def close(self) -> None: ...

    async def acquire(self, session: str, signal: str | None = None) -> Lease:
        """Wait in line for a session. A dead holder loses its place. Whoever holds the lease can see `signal`."""

    def glance(self, session: str, message_id: str | None) -> TentativeLease | None:
        """A tentative lease, if the session is at rest and has not answered that id. None is always right too."""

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
        """Leave nothing that was deleted in the store's files, or warn of what stays."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes, keep: float | None = None, owner: str | None = None) -> None:
        """Keep a value, for `keep` seconds or for good. It is on disk no later than the next commit."""

    async def count(self, key: str, at: float, since: float, keep: float, owner: str | None = None) -> int:
        """In one step, note an occurrence and count those after `since` and up to `at`, this one included."""

    def export(self) -> AsyncGenerator[Contents]:
        """All that the store holds at one moment. Records come first, by session and then by number."""

    async def restore(self, contents: AsyncIterable[Contents]) -> None:
        """Sync an export to disk, all or nothing, in a store that has no sessions. It replaces all counts."""


@runtime_checkable
class SharesTransactions(Protocol):
    """A lease whose next commit can take an action's own writes with it. It has one such transaction at a time."""

    async def begin(self) -> Any:
        """Open the transaction, and return what the action gets as `call.transaction`."""

    async def prepare(self) -> str | None:
        """Why the action's writes cannot be committed, if they cannot."""

    async def roll_back(self) -> None:
        """Drop the action's writes. This never fails."""


class Job(NamedTuple):
    """Work for a worker. Jobs with one `order` run one after another. One for later, `at`, must have none."""

    queue: str
    payload: bytes
    owner: str
    order: str | None = None
    at: float | None = None


@runtime_checkable
class Queues(Protocol):
    """A store that workers can take jobs from. Its `put` and `count` are on disk when they return.

    A `topic` is a kind of job, with queues of its own. A job goes when it is done, or when its owner is erased.
    """

    async def enqueue(self, topic: str, job: Job) -> None: ...

    async def work(self, topic: str, queue: str | None, do: Callable[[bytes], Awaitable[None]], at_once: int) -> None:
        """Do the jobs of one queue, or of all, until cancelled, and then finish those under way.

        A job is done again if `do` raises, or if its worker dies or stalls.
        """

    async def keep_time(
        self, ruleset: str, queue: str | None, wake: Callable[[str], Awaitable[None]], at_once: int
    ) -> None:
        """Like `work`, with a job for each session of the queue that falls due. `due` leaves those to the workers."""

    async def backlog(self) -> int:
        """How many jobs are not done."""

    async def last_number(self, session: str) -> int:
        """The number of a session's last record, or 0."""


class StoreFactory(Protocol):
    """What `ruleloop_stores` returns: usually a class. `name` is the scheme of the URLs that it opens."""

    @property
    def name(self) -> str: ...

    def __call__(self, url: str) -> Store: ...
