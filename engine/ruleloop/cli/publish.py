"""`ruleloop publish`"""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated

import typer

from ruleloop.archives import Archives
from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import complain, show_json
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.load import locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing import publishing
from ruleloop.runtime.storing.publishing import Edition
from ruleloop.runtime.storing.storage import open_store
from ruleloop.stores import Store


async def publish(
    setup: Setup,
    ruleset: Annotated[
        str, typer.Argument(metavar="RULESET", help="Its file or folder. With --list or --rollback, its name.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Refuse a ruleset with warnings too.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the editions, oldest first.")] = False,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the edition that was live before.")] = False,
    to: Annotated[int | None, typer.Option(metavar="N", help="With --rollback: go to this edition instead.")] = None,
) -> int:
    """Check a ruleset and put it in the store. Servers and workers started with --published switch to it."""
    if (listing and rollback) or (to is not None and not rollback):
        raise RuleloopError("Give either --list or --rollback. --to goes with --rollback.")
    if not (listing or rollback):
        return await _publish(setup, ruleset, strict)
    async with setup.open_store() as store:
        if rollback:
            _show(ruleset, await publishing.roll_back(store, ruleset, to), live=True)
        elif live := await publishing.live_edition(store, ruleset):
            for edition in await publishing.editions(store, ruleset):
                _show(ruleset, edition, live=edition == live)
        else:
            raise publishing.not_published(ruleset)
    return FINE


async def _publish(setup: Setup, path: str, strict: bool) -> int:
    from ruleloop.authoring.checks import diagnose

    folder, main = locate(path)
    found = diagnose(folder.folder / main, setup.plugins)
    for diagnostic in found:
        complain(f"{diagnostic}\n")
    if any(strict or diagnostic.severity == "error" for diagnostic in found):
        complain("Nothing was published.")
        return ERRORS_FOUND
    rules, files = publishing.bundle(path, setup.registry)
    async with open_store(setup.store, setup.registry) as store:
        if isinstance(store, Archives):
            await _index_ahead(rules, store)
        _show(rules.name, await publishing.publish(store, rules.name, files), live=True)
    return FINE


async def _index_ahead(rules: Ruleset, store: Store) -> None:
    """Whoever publishes may lack a model's secret or extra, which the servers have."""
    from ruleloop.cli.index import index_documents

    for name in rules.documents:
        try:
            summary, problems = await index_documents(rules, name, store)
        except Exception as error:
            why = str(error) if isinstance(error, RuleloopError) else type(error).__name__
            summary, problems = f"{name}: left for the servers to index", [f"{name}: {why}"]
        complain("\n".join([summary, *problems]))


def _show(name: str, edition: Edition, *, live: bool) -> None:
    at = datetime.fromtimestamp(edition.at, UTC).isoformat(timespec="seconds")
    show_json({"ruleset": name, "edition": edition.number, "digest": edition.digest, "at": at, "live": live})
