"""`ruleloop migrate`"""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from ruleloop.cli.options import Setup
from ruleloop.cli.printing import show
from ruleloop.errors import RuleloopError
from ruleloop.stores import Belonging, Filed, Kept, Occurrence, SessionSummary

_NOUNS = {SessionSummary: "sessions", Filed: "records", Belonging: "belongings", Kept: "values", Occurrence: "counts"}


async def migrate(
    setup: Setup,
    source: Annotated[str, typer.Argument(metavar="FROM", help="The URL of a store that nothing is running on.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="The URL of a store that has no conversations.")],
) -> None:
    """Copy a whole store into another, such as SQLite into PostgreSQL. Running it again does no harm."""
    from ruleloop.runtime.storing.moving import copy_store
    from ruleloop.runtime.storing.storage import open_store

    if source == target:
        raise RuleloopError("FROM and TO are the same store.")
    async with replace(setup, named_store=source).open_store() as old, open_store(target, setup.registry) as new:
        copied = await copy_store(old, new)
    if copied is None:
        show("This store was copied there before, so nothing was copied now.")
    else:
        show(f"Copied: {', '.join(f'{noun} {copied[kind]:,}' for kind, noun in _NOUNS.items())}.")
