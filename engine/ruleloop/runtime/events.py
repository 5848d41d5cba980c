"""What a turn tells whoever watches it: explanations, coverage and logs are all made from these."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ruleloop.rules.tables import Decision
from ruleloop.ruleset.steps import Step
from ruleloop.runtime.endings import Ending
from ruleloop.runtime.state import Progress
from ruleloop.runtime.storing.entries import Answer, Cause, Outcome, Turn


@dataclass(frozen=True, slots=True)
class Event:
    task: str


@dataclass(frozen=True, slots=True)
class Routed(Event):
    route: str
    router: str
    why: str


@dataclass(frozen=True, slots=True)
class Reached(Event):
    """A step is about to run, or to go on after a wait. `fields` gives what it can see, with each one's source."""

    route: str
    step: Step
    fields: Callable[[], Mapping[str, tuple[Any, str]]]


@dataclass(frozen=True, slots=True)
class Tested(Event):
    """`verdict` is None where a missing field left it open."""

    condition: str
    verdict: bool | None
    why: str


@dataclass(frozen=True, slots=True)
class Decided(Event):
    table: str
    decision: Decision


@dataclass(frozen=True, slots=True)
class Called(Event):
    """`arguments` are under the ruleset's own names."""

    tool: str
    arguments: Mapping[str, Any]
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class Consulted(Event):
    model: str
    answer: Answer


@dataclass(frozen=True, slots=True)
class Wrote(Event):
    field: str
    old: Any
    new: Any
    source: str


@dataclass(frozen=True, slots=True)
class Replied(Event):
    text: str


@dataclass(frozen=True, slots=True)
class Noted(Event):
    """Something that the engine did of its own accord, in a sentence that holds none of the user's words."""

    note: str


@dataclass(frozen=True, slots=True)
class Stopped(Event):
    """A task ended, or began to wait."""

    ending: Ending


@dataclass(frozen=True, slots=True)
class Closed(Event):
    """A live turn is on disk. `progress` names the filters that hit, and the breakers that were open or tripped."""

    turn: Turn
    cause: Cause
    seconds: float
    progress: Progress


Watcher = Callable[[Event], None]
