"""Trials, as they are once read and checked against their ruleset."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ruleloop.diagnostics import Place
from ruleloop.models import Completion

Expected = Mapping[str, Any]


class Failure(NamedTuple):
    place: Place
    message: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    name: str
    place: Place


@dataclass(frozen=True, kw_only=True, eq=False)
class DecisionTrial(Trial):
    table: str
    fields: Mapping[str, Any]
    now: datetime
    expect: Expected


@dataclass(frozen=True, kw_only=True, eq=False)
class ScanTrial(Trial):
    text: str
    expect: Expected


class Answer(NamedTuple):
    """It is only for a call that has these `arguments`."""

    kind: Literal["returns", "fails", "api_error", "timeout"]
    value: Any
    arguments: Expected
    place: Place


@dataclass(frozen=True)
class Mock:
    """One that `repeats` gives its one answer to every call. Any other gives each answer once."""

    answers: tuple[Answer, ...]
    repeats: bool


@dataclass(frozen=True, kw_only=True)
class Move:
    """One of a conversation's `turns`. The clock moves to `now` first: `gradually`, or in one jump."""

    place: Place
    now: datetime
    gradually: bool
    message: Mapping[str, Any] | None
    answers: tuple[Completion, ...]
    expect: Expected


@dataclass(frozen=True, kw_only=True, eq=False)
class Conversation(Trial):
    session: str
    mocks: Mapping[str, Mock]
    moves: tuple[Move, ...]
