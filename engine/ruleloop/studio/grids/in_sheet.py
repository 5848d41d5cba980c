"""A table that is kept in a CSV, TSV or Excel file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import Place, Problem
from ruleloop.errors import RuleloopError
from ruleloop.files import Stored, join
from ruleloop.rules.tables import Verdict
from ruleloop.ruleset.compiling.context import pairs, setting
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.spreadsheets import declared_types, read_table_sheet, spreadsheet_rules
from ruleloop.sheets.headers import read_headers
from ruleloop.sheets.rows import RowReader
from ruleloop.studio.editing.csv_text import CsvText
from ruleloop.studio.grids.grid import Column, Grid
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import Workspace


class SheetGrid(Grid):
    """A workbook is only shown: Excel is its editor."""

    def __init__(self, now: Snapshot, name: str, node: Node) -> None:
        super().__init__(now, name, node)
        self._sheet = sheet = read_table_sheet(node, now.files)[0]
        keys = dict.fromkeys(key for section in ("types", "otherwise") for key, _ in pairs(node, section))
        self._headers = headers = read_headers(sheet, now.scope, keys)
        roles = {column: Column("when", field) for column, (field, _) in headers.tests.items()}
        roles |= dict.fromkeys(headers.conditions, Column("when"))
        roles |= {column: Column("then", key) for key, column in headers.results.items()}
        roles |= {headers.name: Column("name")} if headers.name else {}
        self.columns = [roles.get(column) or Column("note", column.header) for column in sheet.columns]
        self.rows = [[str(column.text(row)) for column in sheet.columns] for row in sheet.rows]
        self.numbers = [row.number for row in sheet.rows]
        self.path = join(node["table"].folder, node["table"].text)
        self.is_editable = bool(sheet.grid.separator)

    def locate(self, place: Place) -> tuple[int, int | None] | None:
        grid = self._sheet.grid
        if place.line not in self._rows_by_number or place != grid.place(place.line, place.column - 1):
            return None
        indexes = [column.index + 1 for column in self._sheet.columns]
        return self._rows_by_number[place.line], indexes.index(place.column) if place.column in indexes else None

    def row_of(self, verdict: Verdict) -> int:
        return self._rows_by_number[verdict.place.line]

    def condition(self, row: int, column: int) -> str:
        """That of the row, as the loader reads it with its other conditions left empty."""
        written = self._sheet.rows[row]
        others = {self._sheet.columns[at].index for at in self.tests if at != column}
        rule = self._reader.rule(
            written._replace(cells=["" if at in others else c for at, c in enumerate(written.cells)])
        )
        return rule.when if rule else "TRUE"

    def problems(self, row: int, column: int, text: str) -> Sequence[Problem]:
        """A column's other cells bear on how one is read, so the loader reads the whole sheet."""
        files = Stored({self.path: self._with_cell(row, column, text).encode()}, self.now.files.folder)
        report = Report(files)
        spreadsheet_rules(self.node, self.now.scope, self._zone, files, report)
        known = {(error.message, error.place) for error in self.now.errors}
        return [
            Problem(found.code, found.message, found.hint)
            for found in report.diagnostics
            if self.locate(found.place) == (row, column) or (found.message, found.place) not in known
        ]

    def put(self, space: Workspace, row: int, column: int, text: str) -> None:
        space.write(self.path, self._with_cell(row, column, text).encode())

    def copy(self, space: Workspace, row: int) -> None:
        edited = self._csv().with_copy_of(self.numbers[row])
        if self._headers.name:
            edited = edited.with_cell(self.numbers[row] + 1, self._headers.name.index, "")
        space.write(self.path, edited.encode())

    def remove(self, space: Workspace, row: int) -> None:
        space.write(self.path, self._csv().without(self.numbers[row]).encode())

    def swap(self, space: Workspace, row: int) -> None:
        space.write(self.path, self._csv().swapped(self.numbers[row], self.numbers[row + 1]).encode())

    @cached_property
    def _rows_by_number(self) -> dict[int, int]:
        return {number: row for row, number in enumerate(self.numbers)}

    @cached_property
    def _reader(self) -> RowReader:
        types = declared_types(dict(pairs(self.node, "types")), self._headers, Report(self.now.files))
        return RowReader(self._sheet, self._headers, types, self.now.scope, self._zone)

    @property
    def _zone(self) -> ZoneInfo:
        return self.now.latest.zone if self.now.latest else ZoneInfo("UTC")

    def _with_cell(self, row: int, column: int, text: str) -> CsvText:
        return self._csv().with_cell(self.numbers[row], self._sheet.columns[column].index, text)

    def _csv(self) -> CsvText:
        if not self.is_editable:
            raise RuleloopError(f"Edit {self.path} in Excel. It is read again whenever Excel saves it.")
        content = self.now.files.read(self.path)
        return CsvText.read(content, self.path, self._sheet.grid.separator, setting(self.node, "encoding"))
