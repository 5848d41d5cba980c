"""`ruleloop test`"""

# ruff: noqa: PT028 (this `test` is a command, and none of pytest's)

from __future__ import annotations

import logging
from datetime import UTC, datetime
from pathlib import Path
from textwrap import indent
from typing import Annotated, Literal

import typer

from ruleloop.authoring.reports import render
from ruleloop.authoring.trials.suites import find_suites, run_suite
from ruleloop.authoring.trials.verdicts import Verdict
from ruleloop.cli.options import COULD_NOT_RUN, ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import note, show, show_json
from ruleloop.errors import RuleloopError

Format = Literal["text", "json", "junit", "github", "sarif"]


def test(
    setup: Setup,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Rulesets, test files or folders. Default: this folder."),
    ] = None,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="List the rules, routes and branches that no test reaches.")
    ] = False,
    fail_under: Annotated[
        float | None,
        typer.Option("--fail-under", "--min-coverage", min=0, max=100, metavar="PERCENT", help="The least coverage."),
    ] = None,
    mutate: Annotated[
        bool, typer.Option("--mutate", help="Shift each boundary and comparison, and list those that no test notices.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on whatever --coverage or --mutate lists.")] = False,
    format: Annotated[Format, typer.Option(help="How to write the report.")] = "text",
) -> int:
    """Run the tests in NAME.test.yaml against the NAME.yaml beside it."""
    logging.getLogger("ruleloop").setLevel(logging.ERROR)  # A mock's failure is no cause for a warning.
    paths = paths or [Path()]
    coverage, now, findings = coverage or fail_under is not None, datetime.now(UTC).replace(microsecond=0), []
    for suite in find_suites(paths):
        if not suite.tests.exists():
            note(f"{suite.ruleset} has no tests: there is no {suite.tests}.")
        if suite.tests.exists() or coverage:
            findings.append(run_suite(suite, setup.plugins, now, coverage=coverage, mutants=mutate))
            for line in findings[-1].notes:
                note(f"{suite.ruleset}: {line}")
    verdict = Verdict(findings, fail_under or 0)
    if not (verdict.cases or verdict.errors):
        raise RuleloopError(f"No test was found in {', '.join(str(path.absolute()) for path in paths)}.")
    _report(verdict, format, strict)
    if mutate and verdict.failed:
        note("Mutants are tried only on a ruleset whose tests all pass.")
    if verdict.errors:
        return COULD_NOT_RUN
    return ERRORS_FOUND if verdict.failed or verdict.shortfalls or (strict and verdict.warnings) else FINE


def _report(verdict: Verdict, format: Format, strict: bool) -> None:
    diagnostics = [*verdict.errors, *verdict.warnings, *verdict.shortfalls]
    if format == "json":
        show_json(verdict.to_json())
    elif format == "text":
        for case in verdict.failed:
            show(f"{case.place.file}:{case.place.cell or case.place.line}  FAILED  {case.name}", fg="red", bold=True)
            show(indent(f"{case.failure}\n", "   "))
        for diagnostic in diagnostics:
            show(f"{diagnostic}\n")
        show(verdict.summary)
    else:
        if format == "junit" and not strict:  # JUnit has no warnings: each would count as a failure.
            diagnostics = [*verdict.errors, *verdict.shortfalls]
        summary = verdict.summary
        show(render(format, title="ruleloop test", diagnostics=diagnostics, cases=verdict.cases, summary=summary))
        note(summary)
