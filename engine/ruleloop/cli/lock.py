"""`ruleloop lock`"""

from __future__ import annotations

from typing import Annotated

import typer

from ruleloop.authoring.locks import check_lock
from ruleloop.authoring.locks.file import Lock, lock_name, lock_of, read_lock
from ruleloop.cli.options import ERRORS_FOUND, FINE, RulesetPath, Setup
from ruleloop.cli.printing import complain, note, show
from ruleloop.diagnostics import RulesetError
from ruleloop.files import Files
from ruleloop.ruleset.load import locate


def lock(
    setup: Setup,
    ruleset: RulesetPath,
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail unless it is up to date.")] = False,
) -> int:
    """Record the contracts of the plugins that a ruleset uses."""
    rules = setup.load(ruleset)
    files, main = locate(ruleset)
    path, fresh = files.folder / lock_name(main), lock_of(rules)
    if _recorded(files, main) == fresh:
        note(f"{path} is up to date.")
        return FINE
    if check:
        for diagnostic in check_lock(rules):
            show(f"{diagnostic}\n")
        complain(f'{path} is {"out of date" if path.exists() else "missing"}. Run "ruleloop lock".')
        return ERRORS_FOUND
    # A link in its place is replaced, not written through.
    path.unlink(missing_ok=True)
    path.write_bytes(fresh.to_bytes())
    note(f"Wrote {path}. Commit it with the ruleset.")
    return FINE


def _recorded(files: Files, main: str) -> Lock | None:
    """A damaged lock may be written again, but a newer one must not be."""
    try:
        return read_lock(files, main)
    except RulesetError as error:
        if error.diagnostics[0].code == "newer-lock":
            raise
        return None
