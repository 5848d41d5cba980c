"""Collects all that is wrong with a ruleset, so that its author sees everything at once."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ruleloop.diagnostics import Diagnostic, Place, Problem, ProblemError, RulesetError
from ruleloop.files import Files
from ruleloop.ruleset.nodes import Node

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Report:
    """`broken` holds the (section, name) of each entry that was reported and left out: a use of it is no new error."""

    def __init__(self, files: Files) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.broken: set[tuple[str, str]] = set()
        self._files = files
        self._lines: dict[str, list[str]] = {}

    def error(self, code: str, message: str, hint: str, place: Place, source: str = "") -> None:
        """`source` is the text of a spreadsheet's cell. The line of a text file is looked up."""
        if not source and not place.cell:
            source = self._source_line(place)
        self.diagnostics.append(Diagnostic(code, _printable(message), _printable(hint), place, source))

    def problem(self, problem: Problem, place: Place) -> None:
        self.error(problem.code, problem.message, problem.hint, place)

    def problems(self, error: ProblemError, node: Node) -> None:
        for problem in error.problems:
            self.problem(problem, node.place_of(problem))

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        """Report a `ProblemError` from the block at `node`, and go on after the block."""
        try:
            yield
        except ProblemError as error:
            self.problems(error, node)

    def raise_errors(self) -> None:
        if any(diagnostic.severity == "error" for diagnostic in self.diagnostics):
            raise RulesetError(self.diagnostics)

    def _source_line(self, place: Place) -> str:
        if place.file not in self._lines:
            try:
                text = self._files.text(os.path.relpath(place.file, self._files.shown(".")))
            except ProblemError:
                text = ""
            self._lines[place.file] = _printable(re.sub(r"\r\n?", "\n", text)).split("\n")
        lines = self._lines[place.file]
        return lines[place.line - 1] if place.line <= len(lines) else ""


def _printable(text: str) -> str:
    """A file's control characters must not reach the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)
