"""The commands for what is kept of a user."""

from __future__ import annotations

from typing import Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import note, show, show_json
from ruleloop.errors import RuleloopError
from ruleloop.runtime.messages import read_name
from ruleloop.runtime.privacy import users

User = Annotated[str, typer.Argument(metavar="USER", help="As in the messages' `user`.")]


async def memory(
    setup: Setup,
    user: User,
    forget: Annotated[str | None, typer.Option(metavar="FIELD", help="Remove this fact, with its history.")] = None,
    per: Annotated[str | None, typer.Option(metavar="VALUE", help="With --forget: only the fact for this one.")] = None,
) -> None:
    """List what is remembered of a user, a fact a line, or remove a fact."""
    read_name(user, "user")
    if per is not None and forget is None:
        raise RuleloopError("--per says which fact to remove. Name its field with --forget.")
    async with setup.open_store() as store:
        if forget is None:
            for fact in await users.list_memory(store, user):
                show_json(fact)
        elif count := await users.forget(store, user, forget, per):
            note(f"Facts removed: {count}.")
        else:
            raise RuleloopError(f'No such fact is remembered. "ruleloop memory {user}" lists what is.')


async def erase(setup: Setup, user: User) -> None:
    """Erase all that is kept of a user: conversations, memory, cached results and counts."""
    read_name(user, "user")
    async with setup.open_store() as store:
        show(f"Erased all that was kept of this user. Conversations: {await users.erase(store, user)}.")
