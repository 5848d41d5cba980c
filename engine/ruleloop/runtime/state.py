"""All that a session knows, as data that can tell what has changed since it was last written."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, TypeVar

from msgspec import Raw, Struct, json

from ruleloop.runtime.endings import Ending
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.storing.codec import NULL, decode, encode

SESSION_SCOPE = "session"
TURN_SCOPE = "turn"

_R = TypeVar("_R", bound=Struct)
_encode = json.Encoder().encode


class Cell(Struct, array_like=True, omit_defaults=True, dict=True):
    """A value and who set it. `parts` holds the sources of keys that someone else set afterwards."""

    json: Raw
    source: str = "rule"
    parts: dict[str, str] | None = None

    @classmethod
    def of(cls, value: Any, source: str = "rule", parts: dict[str, str] | None = None) -> Cell:
        cell = cls(encode(value), source, parts)
        cell.value = value
        return cell

    @cached_property
    def value(self) -> Any:
        return decode(self.json)


class Streak(Struct, frozen=True, array_like=True, omit_defaults=True):
    """How many rounds in a row, within one turn, have left the fields as they were, or met the same failure."""

    turn: int
    fields: int
    same_fields: int = 0
    failure: str | None = None
    same_failure: int = 0


class Approval(Struct, frozen=True):
    """What a `confirm` question showed, with the message and the time that it was worked out from."""

    shown: dict[str, str]
    message: Raw
    now: float


class Frame(Struct, array_like=True, omit_defaults=True):
    """Where a task is in one block of steps. All after `begun` belongs to the step at `index`."""

    index: int = 0
    steps: int = 0
    begun: bool = False
    round: int = 0
    branch: str | None = None
    streak: Streak | None = None
    items: list[int] | None = None
    started: int = 0
    until: float | None = None
    approval: Approval | None = None

    def advance(self) -> None:
        self.index += 1
        self.round = self.started = 0
        self.branch = self.streak = self.items = self.until = self.approval = None


class Question(Struct, frozen=True, omit_defaults=True):
    """An open question: for a `field`, or else for a yes.

    `scopes` are those of the step that asked, and `options` the labels and values that it listed.
    """

    field: str | None
    scopes: tuple[str, ...]
    options: Raw = NULL


class Alarm(Struct, frozen=True):
    event: str | None
    until: float | None


class Task(Struct, omit_defaults=True):
    """A `parked` task has a question to put, and waits until the user has answered another task's."""

    id: str
    key: str
    status: Literal["ready", "asking", "parked", "sleeping"] = "ready"
    paused: bool = False
    route: str | None = None
    admitted: bool = False
    starts: int = 0
    streak: Streak | None = None
    question: Question | None = None
    misfits: int = 0
    answer: bool | None = None
    alarms: tuple[Alarm, ...] = ()
    inbox: tuple[tuple[str, Raw], ...] = ()
    read: frozenset[str] = frozenset()
    unclear: frozenset[str] = frozenset()
    offered: frozenset[str] = frozenset()
    acted: bool = False
    spent: float = 0.0
    stop: Ending | None = None
    escalation: Ending | None = None


class Unsettled(Struct, frozen=True):
    """A call that may or may not have happened."""

    key: str
    tool: str
    arguments: Raw


class Offer(Struct, frozen=True):
    """A value that the user gave, and the question that must get a yes before it is remembered."""

    field: str
    per: Raw
    json: Raw
    question: str
    source: str = "user"
    confidence: float = 1.0


class Exchanged(Struct, frozen=True, array_like=True):
    turn: int
    text: str
    reply: str
    routes: tuple[str, ...]


class Session(Struct, omit_defaults=True):
    """`name` and `version` are its ruleset's. It is `claimed` once it is known whose it is, if anyone's.

    `skew` is how far the clock of its messages is from the real one. `asked` is the last record with a question.
    Only where a model may be shown them, it keeps `recent` exchanges, a `summary`, and `older` ones not yet in it.
    `discreet` names the routes of the latest turn that see a field which others may not.
    """

    name: str = ""
    version: str = ""
    user: str | None = None
    claimed: bool = False
    language: str = "en"
    zone: str | None = None
    skew: float = 0.0
    active: float = 0.0
    asked: int = 0
    turns: int = 0
    tasks_started: int = 0
    history_after: int = 0
    unsettled: tuple[Unsettled, ...] = ()
    offers: tuple[Offer, ...] = ()
    offering: bool = False
    recent: tuple[Exchanged, ...] = ()
    older: tuple[str, ...] = ()
    summary: str = ""
    discreet: tuple[str, ...] = ()


class Progress(Struct, omit_defaults=True):
    """The turn under way. It reports on one task, its `subject`, whichever others it also runs."""

    subject: str | None = None
    route: str | None = None
    ending: Ending | None = None
    tags: tuple[str, ...] = ()
    tool_errors: int = 0
    tokens: int = 0
    said_before_escalation: int = 0
    open_breakers: tuple[str, ...] = ()
    tripped: tuple[str, ...] = ()
    asked: bool = False
    counted: bool = False


class Said(Struct, frozen=True, array_like=True, omit_defaults=True):
    """A reply. `lane` names the parallel loops and items that it comes from, outermost first."""

    text: str
    lane: tuple[tuple[str, int], ...] = ()


class Image(Struct, omit_defaults=True):
    """A whole state, or what has changed in one. None marks what is gone."""

    session: Session | None = None
    progress: Progress | None = None
    tasks: dict[str, Task | None] = {}
    frames: dict[str, Frame | None] = {}
    dropped: list[str] = []
    scopes: dict[str, dict[str, Cell]] = {}
    said: list[Said] = []
    rounds: int = 0


class State:
    """The ids of a task's frames and scopes start with its key and a colon."""

    def __init__(self, vault: Vault | None = None) -> None:
        self.vault = Vault() if vault is None else vault
        self.session = Session()
        self.progress: Progress | None = None
        self.tasks: dict[str, Task] = {}
        self.frames: dict[str, Frame] = {}
        self.scopes: dict[str, dict[str, Cell]] = {}
        self.said: list[Said] = []
        self.rounds = 0  # Of the turn. It changes at nearly every commit, and so is no part of the larger `progress`.
        # Records are small, so comparing their encodings finds what changed. Cells can be large, and are tracked.
        self._written_session = self._written_progress = b""
        self._written_tasks: dict[str, bytes] = {}
        self._written_frames: dict[str, bytes] = {}
        self._written_scopes: set[str] = set()
        self._written_said = 0
        self._changed: dict[str, dict[str, Cell]] = {}
        self._dropped: list[str] = []

    @property
    def asking(self) -> Task | None:
        """The task whose question is open. There is at most one."""
        for task in self.tasks.values():
            if task.status == "asking":
                return task
        return None

    def cell(self, scope: str, name: str) -> Cell | None:
        cells = self.scopes.get(scope)
        return cells.get(name) if cells else None

    def find(self, scopes: tuple[str, ...], name: str) -> Cell | None:
        """The cell in the first of these scopes that has one of that name."""
        held = self.scopes
        for scope in scopes:
            if scope in held and name in held[scope]:
                return held[scope][name]
        return None

    def put(self, scope: str, name: str, cell: Cell) -> None:
        if scope not in self._changed:
            self._changed[scope] = {}
            self.scopes.setdefault(scope, {})
        self.scopes[scope][name] = self._changed[scope][name] = cell

    def drop_scope(self, scope: str) -> None:
        if self.scopes.pop(scope, None) is not None:
            self._changed.pop(scope, None)
            if scope in self._written_scopes:
                self._written_scopes.remove(scope)
                self._dropped.append(scope)

    def unwind(self, task: Task) -> None:
        """Drop a task's frames and inner scopes. Its fields stay."""
        prefix = f"{task.key}:"
        for frame in list(self.frames):
            if frame.startswith(prefix):
                del self.frames[frame]
        for scope in list(self.scopes):
            if scope.startswith(prefix):
                self.drop_scope(scope)

    def drop_task(self, task: Task) -> None:
        self.unwind(task)
        self.drop_scope(task.key)
        self.tasks.pop(task.key, None)

    def apply(self, image: Image) -> None:
        """Take in a snapshot or a delta from the journal."""
        self.session = image.session or self.session
        self.progress = image.progress or self.progress
        if image.tasks or image.frames:
            _merge(self.tasks, image.tasks, self._written_tasks)
            _merge(self.frames, image.frames, self._written_frames)
        for scope in image.dropped:
            del self.scopes[scope]
            self._written_scopes.remove(scope)
        for scope, cells in image.scopes.items():
            self.scopes.setdefault(scope, {}).update(cells)
            self._written_scopes.add(scope)
        self.said += image.said
        self.rounds = image.rounds
        self._written_said = len(self.said)

    def delta(self) -> Image:
        """What has changed since the last delta."""
        session, progress = _encode(self.session), _encode(self.progress)
        image = Image(
            None if session == self._written_session else self.session,
            None if progress == self._written_progress else self.progress,
            _changes(self.tasks, self._written_tasks),
            _changes(self.frames, self._written_frames),
            self._dropped,
            self._changed,
            self.said[self._written_said :],
            self.rounds,
        )
        self._written_session, self._written_progress = session, progress
        self._written_scopes.update(self._changed)
        self._changed, self._dropped, self._written_said = {}, [], len(self.said)
        return image

    def snapshot(self) -> Image:
        """All that outlives the turn."""
        scopes = self.scopes.copy()
        scopes.pop(TURN_SCOPE, None)
        return Image(self.session, None, dict(self.tasks), dict(self.frames), [], scopes)


EMPTY = Cell(NULL)


def _changes(records: dict[str, _R], written: dict[str, bytes]) -> dict[str, _R | None]:
    changes: dict[str, _R | None] = {}
    for key, record in records.items():
        data = _encode(record)
        if written.get(key) != data:
            written[key], changes[key] = data, record
    if len(written) > len(records):
        for key in written.keys() - records.keys():
            del written[key]
            changes[key] = None
    return changes


def _merge(records: dict[str, _R], changes: dict[str, _R | None], written: dict[str, bytes]) -> None:
    for key, record in changes.items():
        if record is None:
            del records[key], written[key]
        else:
            records[key], written[key] = record, b""
