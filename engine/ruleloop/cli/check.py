"""`ruleloop check`"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import note, show, show_json
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.errors import RuleloopError


def check(
    setup: Setup,
    path: Annotated[Path, typer.Argument(help="A ruleset's main file, or a folder that holds ruleset.yaml.")],
    format: Annotated[Literal["text", "json"], typer.Option(help="How to write the findings.")] = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> int:
    """Find the errors in a ruleset."""
    main = path / "ruleset.yaml" if path.is_dir() else path
    if not main.exists():
        raise RuleloopError(f"Nothing to check: there is no {main}.")
    found = _diagnose(setup, main)
    if format == "json":
        show_json([diagnostic.to_json() for diagnostic in found])
    else:
        for diagnostic in found:
            show(f"{diagnostic}\n")
        note(f"{main}: {len(found) or 'no'} problem{'' if len(found) == 1 else 's'} found.")
    return ERRORS_FOUND if any(strict or diagnostic.severity == "error" for diagnostic in found) else FINE


def _diagnose(setup: Setup, main: Path) -> Sequence[Diagnostic]:
    try:
        setup.load(main)
    except RulesetError as error:
        return error.diagnostics
    return ()
