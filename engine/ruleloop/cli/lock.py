"""`ruleloop lock`"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ruleloop.authoring.locks import check_lock
from ruleloop.authoring.locks.file import Lock, lock_of, read_lock
from ruleloop.authoring.locks.servers import ask_servers, load_as_served, served_changes
from ruleloop.cli.options import ERRORS_FOUND, FINE, RulesetPath, Setup
from ruleloop.cli.printing import complain, note, show
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.files import Files
from ruleloop.ruleset.load import locate
from ruleloop.ruleset.served import lock_name


def lock(
    setup: Setup,
    ruleset: RulesetPath,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail unless it is up to date.")] = False,
) -> int:
    """Record the contracts of the plugins and MCP servers that a ruleset uses."""
    files, main = locate(ruleset)
    path, registry = files.folder / lock_name(main), setup.registry
    served, changes = ask_servers(files, main, registry)
    if changes and not check:
        raise RulesetError(changes)
    if check and served:
        with suppress(RulesetError):  # A ruleset that has been mended may no longer fit its old lock.
            changes += served_changes(setup.load(ruleset), served)
    if changes:
        return _out_of_date(path, changes)

    rules = load_as_served(files, main, registry, served)
    fresh = lock_of(rules, served)
    if _recorded(files, main) == fresh:
        note(f"{path} is up to date.")
        return FINE
    if check:
        return _out_of_date(path, check_lock(rules))
    # A link in its place is replaced, not written through.
    path.unlink(missing_ok=True)
    path.write_bytes(fresh.to_bytes())
    note(f"Wrote {path}. Commit it with the ruleset.")
    return FINE


def _out_of_date(path: Path, diagnostics: Iterable[Diagnostic]) -> int:
    for diagnostic in diagnostics:
        show(f"{diagnostic}\n")
    complain(f'{path} is {"out of date" if path.exists() else "missing"}. Run "ruleloop lock".')
    return ERRORS_FOUND


def _recorded(files: Files, main: str) -> Lock | None:
    """A damaged lock may be written again, but a newer one must not be."""
    try:
        return read_lock(files, main)
    except RulesetError as error:
        if error.diagnostics[0].code == "newer-lock":
            raise
        return None
