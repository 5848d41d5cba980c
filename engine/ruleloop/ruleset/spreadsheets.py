"""A table that is kept in a CSV, TSV or Excel file. Each row is written out as the same rule in YAML would be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import Problem, did_you_mean
from ruleloop.files import Files, join
from ruleloop.language import Scope, Type, choice_type, compile_condition, compile_template
from ruleloop.ruleset.knowledge import WrittenRule
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.sheets.conditions import WhenColumn, is_bare_list
from ruleloop.sheets.fields import same_name
from ruleloop.sheets.grid import CellError, Row, refusal
from ruleloop.sheets.headers import BARE, Headers, is_rule_header, read_headers
from ruleloop.sheets.results import then_column
from ruleloop.sheets.sheet import Column, Sheet, read_sheet
from ruleloop.sheets.spelling import Spelling, is_dash, is_moment, is_number

# One habit, such as a way to write dates, can fault every row.
_MOST_ERRORS = 50


def spreadsheet_rules(
    table: Node, scope: Scope, zone: ZoneInfo, files: Files, report: Report
) -> list[WrittenRule] | None:
    """The rules in the file that a table names, or None once what is wrong with it has been reported."""
    types = dict(table["types"].items()) if "types" in table else {}
    otherwise = [key for key, _ in table["otherwise"].items()] if "otherwise" in table else []
    reported = len(report.diagnostics)
    with report.at(table["table"]):
        sheet = _read(table, files)
        headers = read_headers(sheet, scope, dict.fromkeys([*types, *otherwise]))
        _report(headers.errors, report)
        if not headers.errors:
            _check_shape(sheet, headers)
            rows = _Rows(sheet, headers, _declared_types(types, headers, report), scope, zone)
            rules = [rule for row in sheet.rows if len(rows.errors) < _MOST_ERRORS and (rule := rows.rule(row))]
            _report(rows.errors, report)
            return rules if len(report.diagnostics) == reported else None
    return None


def _read(table: Node, files: Files) -> Sheet:
    path = join(table["table"].folder, table["table"].text)
    options = {key: table[key].text for key in ("sheet", "encoding") if key in table}
    sheet = read_sheet(files.read(path), path, is_rule_header, **options)
    return replace(sheet, grid=replace(sheet.grid, file=files.shown(path)))


def _check_shape(sheet: Sheet, headers: Headers) -> None:
    hint = 'Head the columns like "when total" and "then fee", and write a rule in each row below.'
    for lacking, found in (
        ('"when" column', headers.tests or headers.conditions),
        ('"then" column', headers.results),
        ("rules", sheet.rows),
    ):
        if not found:
            raise refusal("bad-table", f"{sheet.grid.file} has no {lacking}.", hint)


def _declared_types(types: Mapping[str, Node], headers: Headers, report: Report) -> dict[Column, Type]:
    columns = {key or "then": column for key, column in headers.results.items()}
    declared = {}
    for name, node in types.items():
        if key := same_name(name, columns):
            written = node.plain()
            declared[columns[key]] = choice_type(written) if isinstance(written, list) else Type(written)
        else:
            hint = did_you_mean(name, columns, f"Its results are: {', '.join(columns)}.")
            report.error("unknown-column", f'The table has no column "then {name}".', hint, node.key_place)
    return declared


def _report(errors: Iterable[CellError], report: Report) -> None:
    for error in islice(errors, _MOST_ERRORS):
        for problem in error.problems:
            report.error(problem.code, problem.message, problem.hint, error.place, error.source)


class _Rows:
    """Reads rows, and collects what is wrong with their cells. Cells repeat, so each text is read once."""

    def __init__(
        self, sheet: Sheet, headers: Headers, types: Mapping[Column, Type], scope: Scope, zone: ZoneInfo
    ) -> None:
        self.errors: list[CellError] = []
        self._sheet = sheet
        self._headers = headers
        self._compile = partial(compile_condition, scope=scope, zone=zone)
        spelling = _spelling(sheet, headers, types)
        self._when: dict[Column, Callable[[str], str]] = {
            column: WhenColumn(*field, spelling).condition for column, field in headers.tests.items()
        } | dict.fromkeys(headers.conditions, self._whole_condition)
        self._then = {
            column: then_column(
                column, types.get(column), spelling, partial(compile_template, scope=scope, zone=zone)
            ).value
            for column in headers.results.values()
        }
        self._read: dict[tuple[Column, type, str], Any] = {}

    def rule(self, row: Row) -> WrittenRule | None:
        """None for a row that holds only notes, or has a fault."""
        if not any(column.text(row) for column in (*self._when, *self._then)):
            return None
        faults = len(self.errors)
        try:
            self._sheet.check_width(row)
            parts = [self._cell(column, row, read) for column, read in self._when.items()]
            values = [self._cell(column, row, read) for column, read in self._then.items()]
            return self._rule(row, list(filter(None, parts)), values) if len(self.errors) == faults else None
        except CellError as error:
            self.errors.append(error)
            return None

    def _rule(self, row: Row, parts: list[str], values: list[Any]) -> WrittenRule:
        first = {"when": next(iter(self._when)), "then": next(iter(self._then))}
        if not any(column.text(row) for column in self._then):
            hint = 'Fill in a "then" cell, with a dash for no value. A note belongs in a column of its own.'
            problem = Problem("missing-result", "This row has a condition but no result.", hint)
            raise CellError(first["then"].place(row), "", problem)
        by_key = dict(zip(self._headers.results, values, strict=True))
        name = self._headers.name.value(row, "string") if self._headers.name else None
        return WrittenRule(
            name=name or f"row {row.number}",
            place=(self._headers.name if name and self._headers.name else first["when"]).place(row),
            when=" AND ".join(parts) or "TRUE",
            then=by_key.get(BARE, by_key),
            locate=lambda part, _: first[part].place(row),
        )

    def _cell(self, column: Column, row: Row, read: Callable[[str], Any]) -> Any:
        text = column.text(row)
        key = (column, type(text), text)
        if key not in self._read:
            try:
                with column.reading(row):
                    self._read[key] = read(text)
            except CellError as error:
                self.errors.append(error)
        return self._read.get(key)

    def _whole_condition(self, text: str) -> str:
        if not text or is_dash(text):
            return ""
        # Compiling it alone shows that it cannot reach out of its brackets.
        self._compile(text)
        return f"({text})" if len(self._when) > 1 else text


def _spelling(sheet: Sheet, headers: Headers, types: Mapping[Column, Type]) -> Spelling:
    """One author wrote the sheet, so what any column of numbers or dates shows of their habits holds for all."""
    tested = [column for column, (_, wanted) in headers.tests.items() if wanted.kind != "string"]
    given = [column for column in headers.results.values() if column not in types or types[column].kind != "string"]
    texts = [text for column in tested for text in column.texts if not is_bare_list(text)]
    texts += [text for column in given for text in column.texts if is_number(text) or is_moment(text)]
    return Spelling(texts, semicolons=sheet.grid.separator == ";")
