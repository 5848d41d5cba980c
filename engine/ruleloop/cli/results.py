"""A line in gives a line out: writes each result as it comes, and notes whether any was an error."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import typer

from ruleloop.cli.options import ERRORS_FOUND, FINE
from ruleloop.cli.printing import as_json, show, show_json, stdout
from ruleloop.errors import RuleloopError

if TYPE_CHECKING:
    from rich.progress import Progress

Result = Mapping[str, Any]
Writer = Callable[[Result], None]

FORMAT_HELP = "Default: text on a terminal, and JSON Lines otherwise."
Format = Annotated[Literal["text", "json"] | None, typer.Option(help=FORMAT_HELP)]

_SECONDS_BEFORE_PROGRESS = 0.5
_COLOURS = {"error": "red", "blocked": "yellow", "escalated": "yellow", "undecided": "yellow", "no_match": "yellow"}


class Results:
    """A job that proves long gets a progress bar, unless its results already scroll by. `total` is asked only then."""

    def __init__(self, write: Writer, total: Callable[[], int | None]) -> None:
        self.exit_status = FINE
        self._write = write
        self._total = total
        self._count = 0
        self._progress: Progress | None = None
        watched = sys.stderr.isatty() and not stdout().isatty()
        self._progress_due = time.monotonic() + _SECONDS_BEFORE_PROGRESS if watched else float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._progress:
            self._progress.stop()

    def add(self, result: Result) -> None:
        self._write(result)
        self._count += 1
        if result.get("status") == "error":
            self.exit_status = ERRORS_FOUND
        if time.monotonic() >= self._progress_due:
            self._progress = self._progress or _start_progress(self._total())
            self._progress.update(self._progress.task_ids[0], completed=self._count)


def refusal(error: RuleloopError, line: int) -> Result:
    return {"status": "error", "error": str(error), "line": line}


def writer(format: str | None) -> Writer:
    return _show_text if format == "text" or (format is None and stdout().isatty()) else show_json


def _show_text(result: Result) -> None:
    """What the result says, less its empty keys, though no route is an answer too. Sentences get lines of their own."""
    said = {key: value for key, value in result.items() if key == "route" or value not in (None, "", [])}
    sentences = [said.pop(key) for key in ("text", "reply", "error", "explanation") if key in said]
    show(
        "  ".join(f"{key}: {_in_words(value)}" for key, value in said.items()), fg=_COLOURS.get(said.get("status", ""))
    )
    for sentence in sentences:
        show("  " + sentence.replace("\n", "\n  "))


def _in_words(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def _start_progress(total: int | None) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), "lines", TimeRemainingColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    progress.add_task("", total=total)
    progress.start()
    return progress
