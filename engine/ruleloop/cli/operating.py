"""The commands that change recorded conversations."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.cli.options import SessionName, Setup
from ruleloop.cli.printing import note, show_json
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.durations import seconds
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.messages import read_name
from ruleloop.runtime.storing.versions import latest_version

TaskId = Annotated[str | None, typer.Option(help="One task's id. Default: all of the session's tasks.")]
RulesetOption = Annotated[Path | None, typer.Option(help="Default: the version that last ran on this store.")]


async def pause(setup: Setup, session: SessionName, task: TaskId = None, ruleset: RulesetOption = None) -> None:
    """Hold a task. One that is running stops before its next side effect."""
    async with _agent(setup, session, task, ruleset) as agent:
        show_json((await agent.pause(session, task)).to_json())


async def resume(setup: Setup, session: SessionName, task: TaskId = None, ruleset: RulesetOption = None) -> None:
    """Let a paused task go on."""
    async with _agent(setup, session, task, ruleset) as agent:
        show_json((await agent.resume(session, task)).to_json())


async def cancel(setup: Setup, session: SessionName, task: TaskId = None, ruleset: RulesetOption = None) -> None:
    """End a task. One that is running stops before its next side effect."""
    async with _agent(setup, session, task, ruleset) as agent:
        show_json((await agent.cancel(session, task)).to_json())


async def settle(
    setup: Setup,
    session: SessionName,
    happened: Annotated[
        bool | None, typer.Option("--happened/--not-happened", help="What you found on the other side.")
    ] = None,
    call: Annotated[str | None, typer.Option(help="The call's key or tool, if there are several.")] = None,
    ruleset: RulesetOption = None,
) -> None:
    """Record how a call with an unknown outcome ended, so that the session may make it again."""
    if happened is None:
        raise RuleloopError("Find out what became of the call, and then give --happened or --not-happened.")
    async with _agent(setup, session, call, ruleset) as agent:
        show_json((await agent.settle(session, call, happened=happened)).to_json())


async def prune(
    setup: Setup, older_than: Annotated[str, typer.Option(metavar="DURATION", help="Such as 90d.")]
) -> None:
    """Delete old journal records. Waiting tasks and unsettled calls are kept."""
    before = time.time() - seconds(older_than)
    async with setup.open_store() as store:
        note(f"Pruned {await store.prune(before):,} records.")


@asynccontextmanager
async def _agent(setup: Setup, session: str, part: str | None, path: Path | None) -> AsyncIterator[Agent]:
    """`part` names a task or a call of the session."""
    read_name(session, "session")
    read_name(part, "--task or --call")
    async with setup.open_store() as store:
        version = await latest_version(store, session)
    rules = setup.load(path) if path else version.for_operating(setup.registry)
    async with Agent(rules, setup.store, timers=False) as agent:
        yield agent
