"""`ruleloop run`"""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import typer

from ruleloop.cli.batches import answer_lines, sessions_interact
from ruleloop.cli.chat import Chat
from ruleloop.cli.lines import Line, await_lines, count_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.printing import start_logging
from ruleloop.cli.results import Result, Results, writer
from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import type_at
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.telemetry import tracing


async def run(
    setup: Setup,
    ruleset: RulesetPath,
    text: Annotated[str | None, typer.Argument(help="One message. Without it, or --batch, a chat starts.")] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Answer messages in JSON Lines; - is standard input.")
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="NAME", help="The conversation to start or go on.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Who is speaking.")] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Names TEXT, so that sending it again repeats nothing.")
    ] = None,
    field: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a field. May be repeated.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Write each turn as JSON, even on a terminal.")] = False,
    at_once: Annotated[int, typer.Option(metavar="N", min=1, help="How many lines of a batch may overlap.")] = 64,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log what each turn does, as JSON.")] = False,
) -> int:
    """Chat with a ruleset, or have it answer one message or a batch."""
    if batch is not None and any(given is not None for given in (text, session, user, id, field)):
        raise RuleloopError("With --batch, each line gives its own text, session, user, id and fields.")
    if id is not None and text is None:
        raise RuleloopError("--id names one message, so it needs a TEXT.")
    start_logging(logging.INFO if verbose else logging.WARNING)
    tracing.follow_environment()
    rules = setup.load(ruleset)
    if batch is not None:
        return await _run_batch(Agent(rules, setup.store), batch, at_once, json)
    fields = dict(_read_field(rules, setting) for setting in field or ())
    async with Agent(rules, setup.store, prepares=text is None) as agent:
        chat = Chat(agent, session=session, user=user, fields=fields, json=json)
        return await chat.converse() if text is None else await chat.send_one(text, id)


async def _run_batch(agent: Agent, file: str, at_once: int, json: bool) -> int:
    async def answer(message: Mapping[str, Any]) -> Result:
        return (await agent.receive(message)).to_json()

    lines = await_lines(file)
    async with agent:
        with Results(writer("json" if json else None), partial(count_lines, file)) as results:
            await answer_lines(lines, answer, results, 1 if sessions_interact(agent.rules) else at_once)
    return results.exit_status


def _read_field(rules: Ruleset, setting: str) -> tuple[str, Any]:
    """The value stays text, which the engine fits to the field's type. A list or an object is written in JSON."""
    name, equals, value = setting.partition("=")
    if not equals:
        raise RuleloopError(f'--field takes NAME=VALUE, as in tier=vip, not "{setting}".')
    if not (wanted := type_at(rules.types, name)):
        hint = did_you_mean(name, rules.fields, "Declare it under `fields`.")
        raise RuleloopError(f'There is no field called "{name}". {hint}')
    if wanted.kind not in ("array", "object"):
        return name, value
    try:
        return name, Line(1, b'{"value": %s}' % os.fsencode(value)).json()["value"]
    except MessageError:
        raise RuleloopError(f'--field {name} takes JSON, as in ["a", "b"] or {{"a": 1}}.') from None
