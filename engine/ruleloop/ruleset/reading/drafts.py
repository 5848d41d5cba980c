"""YAML as it was written, before a schema says what it means."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from ruleloop.diagnostics import Problem

Span = tuple[int, int, int]
"""Line, column and length."""

DataPath = tuple[str | int, ...]

_CLIPPED_CHARACTERS = 60


@dataclass(slots=True)
class Source:
    """One file, and the faults found in it so far. `text` gets mended where that lets reading go on."""

    text: str
    file: str
    folder: str
    faults: list[tuple[Problem, Span]] = field(default_factory=list)

    def fault(self, problem: Problem, span: Span) -> None:
        self.faults.append((problem, span))


class Draft(Struct, frozen=True, gc=False):
    """`start` and `end` are offsets in the source. A `broken` draft has been reported, and nothing more is said."""

    content: str | list[Draft] | dict[str, Draft]
    style: Literal["plain", "quoted", "flow", "block", "broken"]
    span: Span
    start: int = 0
    end: int = 0
    key_span: Span | None = None

    @property
    def shape(self) -> Literal["scalar", "array", "object"]:
        if isinstance(self.content, str):
            return "scalar"
        return "array" if isinstance(self.content, list) else "object"

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else ""

    @property
    def entries(self) -> dict[str, Draft]:
        return self.content if isinstance(self.content, dict) else {}

    @property
    def heading(self) -> Span:
        """Where to point when the whole of it is meant."""
        return self.key_span or self.span

    @property
    def under_its_key(self) -> bool:
        return self.heading[0] < self.span[0]

    def written(self) -> Any:
        """Lists and dicts of raw text."""
        if isinstance(self.content, dict):
            return {key: draft.written() for key, draft in self.content.items()}
        return self.content if isinstance(self.content, str) else [draft.written() for draft in self.content]


def quoted(text: str) -> str:
    """An author's text, short enough for a message."""
    line = " ".join(text[: _CLIPPED_CHARACTERS + 1].split())
    return f'"{line}…"' if len(text) > _CLIPPED_CHARACTERS else f'"{line}"'
