"""`ruleloop index`"""

from __future__ import annotations

from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from ruleloop.cli.options import ERRORS_FOUND, FINE, RulesetPath, Setup
from ruleloop.cli.printing import complain, show
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.compiling.documents import ACTION


async def index(setup: Setup, ruleset: RulesetPath) -> int:
    """Index a ruleset's documents now, rather than at their first search."""
    rules = setup.load(ruleset)
    if not rules.documents:
        raise RuleloopError(f'Nothing to index: {ruleset} has no "documents".')
    status, console = FINE, Console(stderr=True)
    for name, documents in rules.documents.items():
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        with Progress(*columns, TimeRemainingColumn(), console=console, disable=not console.is_terminal) as bar:
            async with rules.plugins.action(ACTION).connect(documents.config, documents.files) as library:
                held = await library.index(partial(_advance, bar, bar.add_task(name, visible=False)))
        show(
            f"{name}: {_count(held['files'], 'file')}, {_count(held['passages'], 'passage')}, {held['changed']} changed"
        )
        for problem in held["problems"] or ([] if held["files"] else ["No document matches its files."]):
            complain(f"{name}: {problem}")
            status = ERRORS_FOUND
    return status


def _advance(bar: Progress, task: TaskID, done: int, total: int) -> None:
    bar.update(task, completed=done, total=total, visible=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
