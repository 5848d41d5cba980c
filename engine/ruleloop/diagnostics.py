"""What is wrong with a ruleset, where, and how to mend it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

from ruleloop.errors import RuleloopError
from ruleloop.unicode import normalize

Severity = Literal["error", "warning"]

_EXCERPT_CHARACTERS = 100


class Place(NamedTuple):
    """A span in a file, counted from 1. In a spreadsheet, `line` and `column` are the row and column of `cell`."""

    file: str
    line: int = 1
    column: int = 1
    length: int = 1
    cell: str = ""


@dataclass(frozen=True, slots=True)
class Problem:
    """A fault found by code that knows no file.

    `start` and `end` are offsets in the text that it was given, and `path` leads into the data that it was given.
    """

    code: str
    message: str
    hint: str
    start: int = 0
    end: int = 0
    path: tuple[str | int, ...] = ()


class ProblemError(RuleloopError):
    """Carries problems up to the loader, which knows where they are."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(" ".join(f"{problem.message} {problem.hint}".strip() for problem in problems))
        self.problems = problems


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A problem at its place. `source` is the text of that line, or of that cell."""

    code: str
    message: str
    hint: str
    place: Place
    source: str = ""
    severity: Severity = "error"

    @property
    def file(self) -> str:
        return self.place.file

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def column(self) -> int:
        return self.place.column

    def to_json(self) -> dict[str, str | int]:
        keys = ("code", "severity", "file", "line", "column", "message", "hint")
        return {key: getattr(self, key) for key in keys}

    def __str__(self) -> str:
        where = self.place.cell or f"{self.line}:{self.column}"
        heading = f"{self.file}:{where}  {self.severity}[{self.code}]  {self.message}"
        return "\n".join([heading, *self._excerpt(), *([f"   {self.hint}"] if self.hint else [])])

    def _excerpt(self) -> list[str]:
        if not self.source:
            return []
        if self.place.cell:
            return [f"      | {self.source[:_EXCERPT_CHARACTERS]}"]
        at = self.column - 1
        first = max(0, at - _EXCERPT_CHARACTERS)
        shown = self.source[first : at + _EXCERPT_CHARACTERS].replace("\t", " ")
        before, marked = shown[: at - first], shown[at - first :][: self.place.length]
        return [f"{self.line:>5} | {shown}", f"      | {' ' * _width(before)}{'^' * max(1, _width(marked))}"]


class RulesetError(RuleloopError):
    """A ruleset did not load. `diagnostics` holds every reason."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(dict.fromkeys(diagnostics), key=lambda diagnostic: diagnostic.place)
        super().__init__("\n\n".join(map(str, self.diagnostics)))


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known word that `word` is most likely a slip for."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(normalize("NFKC", word).casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the closest known word, or else `otherwise`."""
    match = closest(word, known)
    return f'Did you mean "{match}"?' if match else otherwise


def _width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
