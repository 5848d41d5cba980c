"""A row of a table of rules, as a condition and its results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import Problem
from ruleloop.language import Expression, Scope, Template, Type, compile_condition, compile_template
from ruleloop.sheets.conditions import WhenColumn, is_bare_list
from ruleloop.sheets.grid import CellError, Row
from ruleloop.sheets.headers import Headers
from ruleloop.sheets.results import then_column
from ruleloop.sheets.sheet import Column, Sheet
from ruleloop.sheets.spelling import Spelling, is_dash, is_moment, is_number

Compiled = TypeVar("Compiled", Expression, Template)


class RuleRow(NamedTuple):
    """`values` are those of the `then` columns, in order."""

    number: int
    name: str | None
    when: str
    values: list[Any]


class RowReader:
    """Reads rows, and collects what is wrong with their cells. Cells repeat, so each text is read once.

    `names` are the top-level ones that whole conditions and braces have read.
    """

    def __init__(
        self, sheet: Sheet, headers: Headers, types: Mapping[Column, Type], scope: Scope, zone: ZoneInfo
    ) -> None:
        self.errors: list[CellError] = []
        self.names: set[str] = set()
        self._sheet = sheet
        self._headers = headers
        self._scope, self._zone = scope, zone
        spelling = _spelling(sheet, headers, types)
        self._when: dict[Column, Callable[[str], str]] = {
            column: WhenColumn(*field, spelling).condition for column, field in headers.tests.items()
        } | dict.fromkeys(headers.conditions, self._whole_condition)
        self._then = {
            column: then_column(
                column, types.get(column), spelling, lambda text: self._compile(compile_template, text)
            ).value
            for column in headers.results.values()
        }
        self._read: dict[tuple[Column, type, str], Any] = {}

    def rule(self, row: Row) -> RuleRow | None:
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

    def _rule(self, row: Row, parts: list[str], values: list[Any]) -> RuleRow:
        if not any(column.text(row) for column in self._then):
            hint = 'Fill in a "then" cell, with a dash for no value. A note belongs in a column of its own.'
            problem = Problem("missing-result", "This row has a condition but no result.", hint)
            raise CellError(next(iter(self._then)).place(row), "", problem)
        name = self._headers.name.value(row, "string") if self._headers.name else None
        return RuleRow(row.number, name, " AND ".join(parts) or "TRUE", values)

    def _compile(self, compile: Callable[[str, Scope, ZoneInfo], Compiled], text: str) -> Compiled:
        compiled = compile(text, self._scope, self._zone)
        self.names.update(path.partition(".")[0] for path in compiled.reads)
        return compiled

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
        self._compile(compile_condition, text)
        return f"({text})" if len(self._when) > 1 else text


def _spelling(sheet: Sheet, headers: Headers, types: Mapping[Column, Type]) -> Spelling:
    """One author wrote the sheet, so what any column of numbers or dates shows of their habits holds for all."""
    tested = [column for column, (_, wanted) in headers.tests.items() if wanted.kind != "string"]
    given = [column for column in headers.results.values() if column not in types or types[column].kind != "string"]
    texts = [text for column in tested for text in column.texts if not is_bare_list(text)]
    texts += [text for column in given for text in column.texts if is_number(text) or is_moment(text)]
    return Spelling(texts, semicolons=sheet.grid.separator == ";")
