"""`ruleloop check`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import note, show, show_json
from ruleloop.diagnostics import Place
from ruleloop.errors import RuleloopError


def check(
    setup: Setup,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Rulesets, or folders to search for them. Default: this folder."),
    ] = None,
    format: Annotated[
        Literal["text", "json", "sarif", "junit", "github"], typer.Option(help="How to write the findings.")
    ] = "text",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> int:
    """Find errors and likely mistakes in rulesets."""
    from ruleloop.authoring.checks import diagnose
    from ruleloop.authoring.paths import find_rulesets

    paths = paths or [Path()]
    by_ruleset = {main: diagnose(main, setup.plugins) for main in find_rulesets(paths)}
    if not by_ruleset:
        where = ", ".join(map(str, paths))
        raise RuleloopError(f'Nothing to check: there is no ruleset in {where}. One starts with "ruleloop: 1".')
    # Rulesets may include the same file.
    found = list(dict.fromkeys(diagnostic for own in by_ruleset.values() for diagnostic in own))
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    counts = {"ruleset": len(by_ruleset), "error": errors, "warning": len(found) - errors}
    summary = "Checked {}: {}, {}.".format(*(f"{n or 'no'} {noun}{'s' * (n != 1)}" for noun, n in counts.items()))
    if format == "json":
        show_json([diagnostic.to_json() for diagnostic in found])
    elif format == "text":
        for diagnostic in found:
            show(f"{diagnostic}\n")
    else:
        from ruleloop.authoring.reports import Case, render

        clean = [Case(str(main), f"check {main}", Place(str(main))) for main, own in by_ruleset.items() if not own]
        if report := render(format, title="ruleloop check", diagnostics=found, cases=clean, summary=summary):
            show(report)
    if format != "json":
        note(summary)
    return ERRORS_FOUND if errors or (strict and found) else FINE
