"""`ruleloop index`"""

from __future__ import annotations

import asyncio
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import complain, show
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.links import link_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.knowing.libraries import connect
from ruleloop.runtime.storing.publishing import load_published
from ruleloop.runtime.storing.storage import open_store
from ruleloop.server.sources import either
from ruleloop.stores import Store


async def index(
    setup: Setup,
    ruleset: Annotated[Path | None, typer.Argument(help="The main YAML file, or its folder.")] = None,
    published: Annotated[
        str | None, typer.Option(metavar="NAME", help="Index what `ruleloop publish` put in the store instead.")
    ] = None,
) -> int:
    """Index a ruleset's documents, fetch its encoders and learn its examples now, rather than when first needed."""
    source = either(ruleset, published)
    if isinstance(source, str):
        async with setup.open_store() as holder:
            return await _prepare(await load_published(holder, source, setup.registry), holder)
    rules = setup.load(source)
    async with open_store(setup.store, setup.registry) if setup.named_store else nullcontext() as store:
        return await _prepare(rules, store)


async def _prepare(rules: Ruleset, store: Store | None) -> int:
    learners = [
        (name, link) for name, router in rules.routing.chain if hasattr((link := link_of(router)).router, "prepare")
    ]
    if not (rules.documents or learners or rules.recall_model):
        raise RuleloopError(f'Nothing to index: "{rules.name}" has no "documents", and no route has "examples".')
    for name, link in learners:
        await link.prepare()
        show(f"router {name}: ready")
    if rules.recall_model:
        await asyncio.to_thread(rules.models[rules.recall_model].encoder)
        show("memory: ready")
    status = FINE
    for name in rules.documents:
        summary, problems = await index_documents(rules, name, store)
        show(summary)
        for problem in problems:
            complain(problem)
            status = ERRORS_FOUND
    return status


async def index_documents(rules: Ruleset, name: str, store: Store | None) -> tuple[str, list[str]]:
    """Index one set, with a progress bar. Returns a line on what it holds, and one for each problem."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        async with connect(rules, rules.documents[name], store) as library:
            held = await library.index(partial(_advance, bar, bar.add_task(name, visible=False)))
    counts = f"{_count(held['files'], 'file')}, {_count(held['passages'], 'passage')}, {held['changed']} changed"
    problems = held["problems"] or ([] if held["files"] else ["No document matches its files."])
    return f"{name}: {counts}", [f"{name}: {problem}" for problem in problems]


def _advance(bar: Progress, task: TaskID, done: int, total: int) -> None:
    bar.update(task, completed=done, total=total, visible=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
