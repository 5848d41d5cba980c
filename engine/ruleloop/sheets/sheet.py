"""The one way into a CSV, TSV or Excel file: finds the table in it, and reads its cells by type."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from ruleloop.diagnostics import Place, Problem, ProblemError
from ruleloop.sheets.delimited import decode, read_delimited, read_rows, separators_of
from ruleloop.sheets.grid import CellError, Grid, Native, Row, refusal
from ruleloop.sheets.spelling import Spelling, is_dash, narrow, read_boolean

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
SHEET_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES)

_ROWS_ABOVE_HEADER = 30
_EXCEL_DIGITS = 15
_EXCEL_ERROR = re.compile(r"#(?:N/A|NAME\?|GETTING_DATA|(?:DIV/0|[A-Z]{3,8})!)|#{5,}")
_SHORTENED_ID = re.compile(r"[1-9][.,]\d{1,14}E\+[1-3]\d")
_WORD_BREAK = re.compile(r"[\s-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Sheet:
    grid: Grid
    header: Row
    rows: list[Row]

    @cached_property
    def columns(self) -> list[Column]:
        """Those that have a header."""
        return [Column(self, index, header) for index, header in enumerate(self.header.cells) if header]

    def check_width(self, row: Row) -> None:
        """A row that runs past the header has most likely had a cell cut in two, which shifts the rest."""
        for index in range(len(self.header.cells), len(row.cells)):
            if text := row.cells[index]:
                hint = f'Put quotes around a cell that holds "{self.grid.separator}", or add a header.'
                problem = Problem("extra-cell", f'"{text}" lies beyond the last column of the header.', hint)
                raise CellError(self.grid.place(row.number, index), text, problem)


@dataclass(frozen=True, eq=False)
class Column:
    sheet: Sheet
    index: int
    header: str

    def text(self, row: Row) -> str:
        return row.cells[self.index] if self.index < len(row.cells) else ""

    def place(self, row: Row) -> Place:
        return self.sheet.grid.place(row.number, self.index)

    @cached_property
    def texts(self) -> list[str]:
        """What the cells that aren't empty hold."""
        return list(filter(None, map(self.text, self.sheet.rows)))

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.texts, semicolons=self.sheet.grid.separator == ";")

    @contextmanager
    def reading(self, row: Row) -> Iterator[str]:
        """Gives a cell's text, and puts any problem with it down to that cell."""
        text = self.text(row)
        try:
            _refuse_excel_error(text)
            yield text
        except ProblemError as error:
            raise CellError(self.place(row), text, *error.problems) from None

    def value(self, row: Row, kind: str) -> Any:
        """A cell as the kind of value given, or None if it is empty."""
        with self.reading(row) as text:
            return read_value(text, kind, self.spelling)


def read_sheet(
    data: bytes, file: str, expected: Callable[[str], object], sheet: str | None = None, encoding: str | None = None
) -> Sheet:
    """The table in a file. Its header is the row near the top with the most cells that `expected` is true of.

    That row also tells which separator a text file uses, and which sheet of a workbook is meant.
    """

    def merit(row: Row) -> tuple[int, int]:
        headers = set(row.cells) - {""}
        known = sum(bool(expected(header)) for header in headers)
        # Of rows that match as well as each other the first wins, unless it is a lone cell, as a title is.
        return known, min(len(headers), 2) if known else len(headers)

    def header_of(rows: list[Row]) -> Row:
        return max(rows[:_ROWS_ABOVE_HEADER], key=merit, default=Row(1, []))

    if file.lower().endswith(WORKBOOK_SUFFIXES):
        from ruleloop.sheets.workbook import read_workbook

        grids = read_workbook(data, file, sheet)
        likely = [grid for grid in grids if merit(header_of(grid.rows))[0]]
        if len(likely) > 1:
            message = f"{file} has several sheets that could be meant: {', '.join(grid.name for grid in likely)}."
            raise refusal("ambiguous-sheet", message, f"Name one, as in `sheet: {likely[0].name}`.")
        grid = max(grids, key=lambda grid: merit(header_of(grid.rows)), default=Grid(file, []))
    elif sheet:
        raise refusal("unknown-sheet", f"{file} is not an Excel workbook, so it has no sheets.", "Remove `sheet`.")
    else:
        separators, text = separators_of(decode(data, file, encoding), file)
        separator = max(separators, key=lambda separator: merit(header_of(_top_rows(text, separator))))
        grid = read_delimited(text, file, separator)
    if not grid.rows:
        raise refusal("empty-sheet", f"{file} is empty.", "It needs a row of headers, with the table below it.")
    top = grid.rows.index(header_of(grid.rows))
    # A header that is merged over several rows ends with the last of them.
    known = {index: cell for index, cell in enumerate(grid.rows[top].cells) if cell and expected(cell)}
    while known and top + 1 < len(grid.rows) and known.items() <= set(enumerate(grid.rows[top + 1].cells)):
        top += 1
    return Sheet(grid, grid.rows[top], grid.rows[top + 1 :])


def read_value(text: str, kind: str, spelling: Spelling) -> Any:
    """A cell's text as a number, bool, date, datetime or str. Where no text is wanted, a dash is an empty cell."""
    if not text or (kind != "string" and is_dash(text)):
        return None
    match kind:
        case "number" | "integer":
            return spelling.number(text)
        case "boolean":
            return read_boolean(text)
        case "date" | "datetime":
            return spelling.moment(text)
    if isinstance(text, Native) and text.isdigit() and len(text) > _EXCEL_DIGITS:
        message = f"{text} is stored as a number, of which Excel keeps only {_EXCEL_DIGITS} digits."
        raise refusal("rounded-number", message, "Format the column as Text, and enter the digits again.")
    if _SHORTENED_ID.fullmatch(text):
        message = f"{text} is what Excel writes in place of a long id, whose last digits are lost."
        raise refusal("rounded-number", message, "Format the column as Text, and enter the digits again.")
    return str(text)


def loose(header: str) -> str:
    """The form in which `Order ID`, `orderId` and `order_id` are one name."""
    return snake_case(header).replace("_", "")


def snake_case(header: str) -> str:
    return _WORD_BREAK.sub("_", narrow(header)).lower()


def _top_rows(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ProblemError):  # The wrong separator can misread quotes.
        rows.extend(islice(read_rows(text, "", separator), _ROWS_ABOVE_HEADER))
    return rows


def _refuse_excel_error(text: str) -> None:
    if text.startswith("#") and _EXCEL_ERROR.fullmatch(text):
        raise refusal("error-cell", f"{text} is a spreadsheet's error, not a value.", "Mend the cell's formula.")
