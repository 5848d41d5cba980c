"""The commands that read recorded conversations."""

from __future__ import annotations

from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

import typer

from ruleloop.authoring.replay import StopAt, replay_session
from ruleloop.authoring.search import find_sessions
from ruleloop.authoring.story import tell_turn
from ruleloop.cli.options import ERRORS_FOUND, FINE, SessionName, Setup
from ruleloop.cli.printing import note, show, show_json
from ruleloop.errors import RuleloopError
from ruleloop.language import show as show_value
from ruleloop.runtime.choosing.offline import encoder_notes
from ruleloop.runtime.messages import read_name
from ruleloop.runtime.storing.audit import audit_trail
from ruleloop.runtime.storing.recordings import journal_of, read_feed

Status = Literal["resolved", "waiting", "escalated", "blocked", "cancelled", "running"]


async def sessions(
    setup: Setup,
    search: Annotated[str | None, typer.Argument(metavar="[WORDS]", help="Find what was said, or a session.")] = None,
    status: Annotated[Status | None, typer.Option(help="Only those whose last turn has this status.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="At most this many. 0 lists all.")] = 100,
    format: Annotated[Literal["text", "json"], typer.Option(help="json gives a session a line.")] = "text",
) -> None:
    """List and search the recorded conversations, latest first."""
    read_name(user, "user")
    async with setup.open_store() as store:
        found = await find_sessions(store, search, status=status, user=user, limit=limit + 1 if limit else None)
    for each in found[: limit or None]:
        updated = datetime.fromtimestamp(each.updated, UTC).isoformat(timespec="seconds")
        if format == "json":
            listed = ("session", "ruleset", "user", "route", "status", "reason")
            show_json({key: getattr(each, key) for key in listed} | {"updated": updated})
        else:
            state = each.status + (f" ({each.reason})" if each.reason else "")
            show(f"{each.session:24}  {updated}  {state:28}  {each.route or '-':16}  {each.user or '-'}")
    if not found:
        note("No session found.")
    elif limit and len(found) > limit:
        note(f"These are the latest {limit}. --limit 0 lists all.")


async def explain(setup: Setup, session: SessionName) -> None:
    """Tell each turn of a conversation: filters, route, rules, calls, fields and time taken."""
    numbers, steps = count(1), count(1)
    async with setup.open_store() as store:
        async for replayed in replay_session(store, session, setup.registry):
            show(tell_turn(next(numbers), replayed, steps) + "\n")


async def replay(
    setup: Setup,
    session: SessionName,
    ruleset: Annotated[Path | None, typer.Option(help="Replay under this ruleset, not the recorded one.")] = None,
    stop_at: Annotated[
        int | None,
        typer.Option(min=1, metavar="STEP", help="Show the fields before this step, as `explain` numbers it."),
    ] = None,
) -> int:
    """Run a conversation again from its journal, with no side effect, and report the first difference."""
    rules, stop, number = setup.load(ruleset) if ruleset else None, StopAt(stop_at or 0), 0
    for line in encoder_notes(rules) if rules else ():
        note(line)
    async with setup.open_store() as store:
        async for replayed in replay_session(store, session, setup.registry, rules, stop):
            number += 1
            if reached := stop.reached:
                show(f"Turn {number}, before step {stop_at}: {reached.step.source}  ({reached.route})", bold=True)
                for name, (value, source) in stop.fields.items():
                    show(f"  {name} = {show_value(value)} ({source})")
                return FINE
            if replayed.difference:
                show(f"Turn {number} differs. {replayed.difference}", fg="red")
                return ERRORS_FOUND
    if stop_at:
        raise RuleloopError(f"This conversation has no step {stop_at}.")
    show(f"{number} {'turn replays' if number == 1 else 'turns replay'} identically.", fg="green")
    return FINE


async def audit(setup: Setup, session: SessionName) -> None:
    """Print every change to a conversation's fields, a change a line: who, when, and the difference."""
    async with setup.open_store() as store:
        for change in await audit_trail(store, session):
            show_json(change)


async def feed(
    setup: Setup,
    session: SessionName,
    after: Annotated[int, typer.Option(min=0, help="Only those after the turn with this number.")] = 0,
) -> None:
    """Print the replies that nobody was waiting for, such as a timer's, a turn a line."""
    async with setup.open_store() as store:
        for turn in read_feed(await journal_of(store, session, after)):
            show_json(turn.to_json() | {"number": turn.number})
