"""`ruleloop decide`"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from io import StringIO
from typing import Annotated, Any, Literal

import typer

from ruleloop.cli.lines import Line, count_lines, read_lines
from ruleloop.cli.options import RulesetPath, Setup
from ruleloop.cli.printing import show
from ruleloop.cli.results import FORMAT_HELP, Result, Results, Writer, refusal, writer
from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import DATETIME, Type, fit
from ruleloop.rules.decisions import Decision
from ruleloop.sheets.delimited import write_csv
from ruleloop.sheets.facts import read_facts
from ruleloop.sheets.grid import CellError

Decide = Callable[[Mapping[str, Any]], Decision]

_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")


def decide(
    setup: Setup,
    ruleset: RulesetPath,
    table: Annotated[str, typer.Argument(help="The name of a table under `knowledge`.")],
    file: Annotated[str, typer.Argument(help="Facts as JSON Lines, CSV, TSV or Excel, or - for standard input.")],
    explain: Annotated[bool, typer.Option("--explain", help="Say why each rule did or did not fire.")] = False,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="What now() is, as in 2027-03-02T09:00.")] = None,
    format: Annotated[Literal["text", "json", "csv"] | None, typer.Option(help=FORMAT_HELP)] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel file.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="That of a CSV file, if not UTF-8.")] = None,
) -> int:
    """Consult a table with each line of facts."""
    rules = setup.load(ruleset)
    if table not in rules.tables:
        hint = did_you_mean(table, rules.tables, f"This ruleset has {', '.join(rules.tables) or 'none'}.")
        raise RuleloopError(f'There is no table called "{table}". {hint}')
    consult = partial(rules.decide, table, now=fit(now, DATETIME, rules.zone, "--now"), explain=explain)
    total: Callable[[], int | None]
    if file.lower().endswith(_SHEETS):
        rows = list(read_facts(file, rules.types, sheet, encoding))
        decisions, total = map(partial(_decide_row, consult), rows), rows.__len__
    elif sheet or encoding:
        raise RuleloopError(f"--sheet and --encoding are for files that end in {', '.join(_SHEETS)}.")
    else:
        decisions, total = map(partial(_decide_line, consult), read_lines(file)), partial(count_lines, file)
    write = _csv_writer(rules.tables[table].type, explain) if format == "csv" else writer(format)
    with Results(write, total) as results:
        for decision in decisions:
            results.add(decision)
    return results.exit_status


def _decide_line(consult: Decide, line: Line) -> Result:
    try:
        return consult(line.json()).to_json()
    except MessageError as error:
        return _refused(error, line.number)


def _decide_row(consult: Decide, row: dict[str, Any] | CellError) -> Result:
    return _refused(row, row.place.line) if isinstance(row, CellError) else consult(row).to_json()


def _refused(error: RuleloopError, line: int) -> Result:
    return {**Decision("error").to_json(), **refusal(error, line)}


def _csv_writer(gives: Type, explain: bool) -> Writer:
    """Writes the header at once. A value with known keys gets a column for each."""
    keys = list(gives.keys) if gives.kind == "object" and not gives.open else []
    notes = ["error", "explanation"] if explain else ["error"]
    _show_row(["status", *([f"value.{key}" for key in keys] or ["value"]), "rules", "missing", *notes])

    def write(result: Result) -> None:
        values = [(result["value"] or {}).get(key) for key in keys] or [result["value"]]
        names = (", ".join(result[key]) for key in ("rules", "missing"))
        _show_row([result["status"], *values, *names, *map(result.get, notes)])

    return write


def _show_row(cells: list[Any]) -> None:
    row = StringIO()
    write_csv([cells], row)
    show(row.getvalue().removesuffix("\r\n"))
