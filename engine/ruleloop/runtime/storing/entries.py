"""What a journal holds: all that came from outside, and the state that it led to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeVar

from msgspec import DecodeError, Raw, Struct, field, json

from ruleloop.errors import StoreError
from ruleloop.routers import RouteChoice
from ruleloop.ruleset.steps import Status
from ruleloop.runtime.state import Image
from ruleloop.runtime.storing.codec import NULL, decode
from ruleloop.stores import Record

T = TypeVar("T")

FORMAT = 1

Cause = Literal["message", "event", "timer", "pause", "resume", "cancel", "settle"]


class Turn(Struct, frozen=True, omit_defaults=True):
    """The answer to a message. `detail` tells a ruleset's author what went wrong; `number` is its place in the feed."""

    session: str
    task: str | None
    route: str | None
    reply: str
    status: Status
    reason: str | None
    detail: str | None = None
    number: int = 0

    def to_json(self) -> dict[str, str | None]:
        return {
            "session": self.session,
            "task": self.task,
            "route": self.route,
            "reply": self.reply,
            "status": self.status,
            "reason": self.reason,
        }


class Heard(Struct, omit_defaults=True, dict=True):
    """All that is kept of a user's text: what the filters left of it, and the values that were read from it."""

    text: str = ""
    withheld: bool = False
    tags: tuple[str, ...] = ()
    blocked_by: str | None = None
    language: str | None = None
    word: str | None = None
    found: dict[str, tuple[Raw, ...]] = {}
    answer: Raw = NULL

    @cached_property
    def unstored(self) -> str:
        """What keywords are matched in. It differs only in an answer that is masked whole, and is never stored."""
        return self.text


class Opening(Struct, omit_defaults=True):
    """What began a turn.

    `name` is an event's name, or the task or call that an operator means. `seed` makes the ids of new tasks. A message
    is `early` if it was already on its way when the open question went out.
    """

    cause: Cause
    now: float
    skew: float = 0.0
    ruleset: str = ""
    seed: str = ""
    id: str | None = None
    digest: str | None = None
    user: str | None = None
    address: str | None = None
    zone: str | None = None
    fields: Raw = NULL
    heard: Heard = field(default_factory=Heard)
    early: bool = False
    name: str | None = None
    data: Raw = NULL


class Intent(Struct, frozen=True, array_like=True, omit_defaults=True, tag="call"):
    """A call. One with side effects names its `task`, and is on disk before it starts."""

    key: str
    tool: str
    arguments: Raw
    task: str | None = None


class Outcome(Struct, array_like=True, omit_defaults=True, dict=True, tag="got"):
    """How a call ended. It failed if there is a `reason`."""

    key: str
    json: Raw = NULL
    milliseconds: int = 0
    reason: str | None = None
    error: str | None = None
    detail: str | None = None
    tags: tuple[str, ...] = ()
    attempts: int = 1
    cached: bool = False

    @cached_property
    def value(self) -> Any:
        return decode(self.json)


Reply = RouteChoice | str | None
"""What a router said: its choice, or why it was skipped."""

Choice = tuple[str, str, str]
"""The id, the tool and the arguments of a call that a model wants."""


class Answer(Struct, frozen=True, omit_defaults=True):
    """What a model said, as a `Reading` holds it. `tags` and `blocked_by` come from the output filters."""

    text: str = ""
    choices: tuple[Choice, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    milliseconds: int = 0
    error: str | None = None
    tags: tuple[str, ...] = ()
    blocked_by: str | None = None


class Reading(Struct, frozen=True, array_like=True, tag="read"):
    """Any other answer from outside: a router's, a breaker's, the clock's or an operator's."""

    key: str
    json: Raw


class Change(Struct, array_like=True, omit_defaults=True, tag="set"):
    """The audit trail. A value that arrived and lost to a more trusted one, or to one in use, is not `applied`."""

    field: str
    source: str
    new: Raw
    old: Raw = NULL
    applied: bool = True


Entry = Intent | Outcome | Reading | Change

_RESULT = b'{"$":["result",'


def result_reference(number: int) -> Raw:
    """Stands for the result of the turn's call with that number, so that the result is stored once."""
    return Raw(b"%s%d]}" % (_RESULT, number))


def resolved(value: Raw, results: Sequence[Raw]) -> Raw:
    data = bytes(value)
    return results[int(data[len(_RESULT) : -2])] if data.startswith(_RESULT) else value


class Closing(Struct, frozen=True, omit_defaults=True):
    """How a turn ended. A `later` turn had nobody waiting for it, and so goes to the feed."""

    turn: Turn
    milliseconds: float
    digest: str | None = None
    later: bool = False
    notified: bool = False


class Commit(Struct, omit_defaults=True):
    """The body of a record. Its `state` is a delta, or with a `closing` a snapshot."""

    v: int
    state: Image
    opening: Opening | None = None
    entries: list[Entry] = []
    closing: Closing | None = None


class _Versioned(Struct):
    v: int


class _Snapshot(Struct):
    state: Image


_CURRENT = f'{{"v":{FORMAT},'
_decode_commit = json.Decoder(Commit).decode
_decode_snapshot = json.Decoder(_Snapshot).decode


def read_commit(record: Record) -> Commit:
    return _read(record, _decode_commit)


def read_snapshot(record: Record) -> Image:
    """All that the next turn needs of a closing record."""
    return _read(record, _decode_snapshot).state


def _read(record: Record, decode_body: Callable[[str], T]) -> T:
    try:
        if not record.body.startswith(_CURRENT) and (version := json.decode(record.body, type=_Versioned).v) > FORMAT:
            raise StoreError(
                f"This session has format {version}, from a newer ruleloop. This one reads up to format {FORMAT}: "
                "upgrade ruleloop to open it."
            )
        return decode_body(record.body)
    except DecodeError as error:
        raise StoreError(f"Record {record.number} of this session is damaged: {error}.") from error
