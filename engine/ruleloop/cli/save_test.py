"""`ruleloop save-test`"""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.authoring.locks import load_for_review
from ruleloop.authoring.trials.saving import append_test, recorded_test
from ruleloop.authoring.trials.suites import Suite
from ruleloop.cli.options import SessionName, Setup
from ruleloop.cli.printing import note
from ruleloop.errors import RuleloopError
from ruleloop.runtime.storing.recordings import Recording, recordings_of
from ruleloop.runtime.storing.versions import latest_version


def save_test(
    setup: Setup,
    session: SessionName,
    into: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A NAME.test.yaml. Default: that of the session's ruleset.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="What the test shows. Default: the session's name.")] = None,
) -> None:
    """Add a recorded conversation to a ruleset's tests, with its tools' results as mocks."""
    if into and not into.stem.endswith(".test"):
        raise RuleloopError(f"{into} is not a test file. Name one like NAME.test.yaml, beside the NAME.yaml it tests.")
    recordings, ruleset = asyncio.run(_recorded(setup, session))
    suite = Suite.of(into or ruleset)
    rules = load_for_review(suite.ruleset, setup.plugins)
    append_test(rules, suite.tests, recorded_test(rules, session, recordings, name or f"session {session}"))
    note(
        f"Added to {suite.tests}. It holds what the user said and what the tools returned: read it before you share it."
    )


async def _recorded(setup: Setup, session: str) -> tuple[list[Recording], Path]:
    async with setup.open_store() as store:
        recordings = list(await recordings_of(store, session))
        version = await latest_version(store, session)
    return recordings, Path(version.folder, next(iter(version.sources)))
