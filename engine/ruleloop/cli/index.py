"""`ruleloop index`"""

from __future__ import annotations

import asyncio
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from ruleloop.cli.options import ERRORS_FOUND, FINE, RulesetPath, Setup
from ruleloop.cli.printing import complain, show
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.links import link_of
from ruleloop.runtime.knowing.libraries import connect


async def index(setup: Setup, ruleset: RulesetPath) -> int:
    """Index a ruleset's documents, fetch its encoders and learn its examples now, rather than when first needed."""
    rules = setup.load(ruleset)
    learners = [
        (name, link) for name, router in rules.routing.chain if hasattr((link := link_of(router)).router, "prepare")
    ]
    if not (rules.documents or learners or rules.recall_model):
        raise RuleloopError(f'Nothing to index: {ruleset} has no "documents", and no route has "examples".')
    for name, link in learners:
        await link.prepare()
        show(f"router {name}: ready")
    if rules.recall_model:
        await asyncio.to_thread(rules.models[rules.recall_model].encoder)
        show("memory: ready")
    status, console = FINE, Console(stderr=True)
    for name, documents in rules.documents.items():
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        with Progress(*columns, TimeRemainingColumn(), console=console, disable=not console.is_terminal) as bar:
            async with connect(rules, documents) as library:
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
