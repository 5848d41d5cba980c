"""`ruleloop diff`"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, Literal

import typer

from ruleloop.authoring.diff import Comparison, FactsLine, Inputs, MessageLine, Side, compare, load_sides, telling
from ruleloop.authoring.diff.findings import Edit
from ruleloop.authoring.reports import Case, render
from ruleloop.cli.lines import Line, read_lines
from ruleloop.cli.options import ERRORS_FOUND, FINE, Setup
from ruleloop.cli.printing import show, show_json
from ruleloop.diagnostics import Place
from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import DATETIME, fit
from ruleloop.runtime.messages import KEYS
from ruleloop.sheets.facts import read_facts
from ruleloop.sheets.sheet import SHEET_SUFFIXES

Format = Literal["text", "json", "github", "junit", "sarif"]

_SIDE = "A file, a folder, REVISION:PATH in git, or a revision alone, which takes the other's path."


async def diff(
    setup: Setup,
    old: Annotated[str, typer.Argument(help=_SIDE)],
    new: Annotated[str, typer.Argument(help="The same for the new version.")],
    file: Annotated[str | None, typer.Argument(help="Facts or messages, told apart by their keys.")] = None,
    facts: Annotated[str | None, typer.Option(metavar="FILE", help="Facts as JSON Lines, CSV or Excel.")] = None,
    messages: Annotated[str | None, typer.Option(metavar="FILE", help="Messages as JSON Lines.")] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="Try facts on this table alone.")] = None,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="What now() is, as in 2027-03-02T09:00.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel file.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="That of a CSV file, if not UTF-8.")] = None,
    examples: Annotated[int, typer.Option(min=0, metavar="N", help="How many to show of each change.")] = 3,
    format: Annotated[Format, typer.Option(help="How to write the report.")] = "text",
    strict: Annotated[bool, typer.Option("--strict", "--exit-code", help="Exit with 1 if there are changes.")] = False,
) -> int:
    """Say what would change for users if NEW took the place of OLD.

    Both are run on the conversations in --store, or on a file of facts or messages, or else on made-up inputs.
    """
    if file is not None and (facts or messages):
        raise RuleloopError("Name the file either with --facts or --messages, or without. Don't do both.")
    before, after = load_sides(old, new, setup.registry)
    either = after or before
    assert either
    main = Place(either.document.file)
    if before and after:
        inputs = Inputs(table=table, now=fit(now, DATETIME, after.rules.zone, "--now"))
        if (named := facts or file) and named.lower().endswith(SHEET_SUFFIXES):
            inputs = replace(inputs, facts=_rows(named, before, after, sheet, encoding))
        elif sheet or encoding:
            raise RuleloopError(f"--sheet and --encoding are for facts in {', '.join(SHEET_SUFFIXES)} files.")
        elif facts:
            inputs = replace(inputs, facts=map(_facts, read_lines(facts)))
        elif file:
            inputs = _with_either_kind(inputs, read_lines(file), after)
        if messages:
            inputs = replace(inputs, messages=map(_message, read_lines(messages)))
        async with nullcontext() if setup.named_store is None else setup.open_store() as store:
            comparison = await compare(before, after, replace(inputs, store=store), examples)
    else:
        what = f"is new: {old} does not have it" if after else f"is gone: {new} does not have it"
        comparison = Comparison([Edit(f"ruleset {main.file}", what, main)], [])
    _report(comparison, format, f"ruleloop diff {old} {new}", main, strict)
    return ERRORS_FOUND if strict and comparison.has_changes else FINE


def _report(comparison: Comparison, format: Format, title: str, main: Place, strict: bool) -> None:
    if format == "json":
        show_json(telling.as_json(comparison))
    elif format == "text":
        show(telling.as_text(comparison))
    else:
        found = list(telling.as_diagnostics(comparison, main, "error" if strict else "warning"))
        clean = [] if found else [Case(main.file, title, main)]  # CI systems take a report with no case for a fault.
        show(render(format, title=title, diagnostics=found, cases=clean, summary=telling.as_text(comparison)))


def _rows(file: str, before: Side, after: Side, sheet: str | None, encoding: str | None) -> Iterator[FactsLine]:
    old, new = before.rules.types, after.rules.types
    rows = read_facts(file, {**old, **new}, sheet, encoding)
    pairs = (
        ((row, row) for row in rows)
        if old == new
        else zip(read_facts(file, {**new, **old}, sheet, encoding), rows, strict=True)
    )
    return (FactsLine(f"record {number}", *pair) for number, pair in enumerate(pairs, 1))


def _with_either_kind(inputs: Inputs, lines: Iterator[Line], side: Side) -> Inputs:
    """The first line that can be read tells the kind: a message has a `text` or an `event`."""
    read: list[Line] = []
    keys: set[str] = set()
    for line in lines:
        read.append(line)
        if not isinstance(first := _json(line), MessageError):
            keys = set(first)
            break
    telltale = keys & {"text", "event"}
    if telltale and telltale <= side.rules.fields.keys() and keys <= set(KEYS):
        raise RuleloopError("These lines could be facts or messages. Name the file with --facts or --messages.")
    if telltale - side.rules.fields.keys():
        return replace(inputs, messages=map(_message, chain(read, lines)))
    return replace(inputs, facts=map(_facts, chain(read, lines)))


def _facts(line: Line) -> FactsLine:
    facts = _json(line)
    return FactsLine(f"line {line.number}", facts, facts)


def _message(line: Line) -> MessageLine:
    return MessageLine(f"line {line.number}", _json(line))


def _json(line: Line) -> dict[str, Any] | MessageError:
    try:
        return line.json()
    except MessageError as error:
        return error
