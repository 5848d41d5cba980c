"""Excel workbooks."""

from __future__ import annotations

import io
import re
import zipfile
from datetime import date, time
from decimal import Decimal
from functools import reduce

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ruleloop import limits
from ruleloop.diagnostics import ProblemError, did_you_mean
from ruleloop.sheets.grid import Grid, Native, Row, check_size, refusal, tidy

_CELL = rb"<(?:\w+:)?c\s[^<>]*?\br=[\"']"
_COLUMNS = re.compile(_CELL + rb"([A-Za-z]{1,7})\d[^<>]*(?<!/)>")
_ROWS = re.compile(_CELL + rb"[A-Za-z]+(\d{1,10})[^<>]*(?<!/)>")
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(data: bytes, file: str, sheet: str | None) -> list[Grid]:
    """The named sheet, or else every visible one."""
    try:
        if data.startswith(b"PK"):
            _inspect(data, file)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            names = [_named(book, file, sheet)] if sheet else _visible(book)
            return [_grid(book.get_sheet_by_name(name, load_merged_cells=True), file) for name in names]
    except ProblemError:
        raise
    except PasswordError:
        raise refusal("bad-workbook", f"{file} is locked with a password.", "Save a copy without one.") from None
    except Exception as error:  # Damage surfaces from zipfile, zlib and calamine, under many names.
        hint = 'Open it in Excel, and save it again as "Excel Workbook (.xlsx)".'
        raise refusal("bad-workbook", f"{file} is damaged, or is not an Excel workbook.", hint) from error


def _inspect(data: bytes, file: str) -> None:
    """Refuse what calamine would read at great cost (it lays out a sheet's whole rectangle) or read as empty."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        archive.getinfo("xl/workbook.xml")
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
            message = f"{file} unpacks to more than {limits.WORKBOOK_UNPACKED_BYTES:,} bytes."
            raise refusal("sheet-too-big", message, "Copy the table into a workbook of its own.")
        for member in archive.infolist():
            with archive.open(member) as packed:
                xml = packed.read(member.file_size)
            if columns := set(_COLUMNS.findall(xml)):
                check_size(file, max(map(int, set(_ROWS.findall(xml)))), max(map(_column_number, columns)))
            if formula := _UNCALCULATED.search(xml):
                message = f"The formula in cell {formula[1].decode()} of {file} has never been calculated."
                raise refusal("uncalculated-formula", message, "Open the workbook in Excel and save it.")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)


def _visible(book: CalamineWorkbook) -> list[str]:
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]


def _named(book: CalamineWorkbook, file: str, wanted: str) -> str:
    for name in book.sheet_names:
        if tidy(name).casefold() == tidy(wanted).casefold():
            return name
    hint = did_you_mean(wanted, book.sheet_names, f"Its sheets are {', '.join(book.sheet_names)}.")
    raise refusal("unknown-sheet", f'{file} has no sheet called "{wanted}".', hint)


def _grid(sheet: CalamineSheet, file: str) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    check_size(file, last_row + 1, last_column + 1)
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if top < len(rows) and left <= last_column:
            # A merged cell counts in each row and column that it covers.
            span = [rows[top][left]] * (min(right, last_column) - left + 1)
            for row in rows[top : bottom + 1]:
                row[left : left + len(span)] = span
    return Grid(file, [Row(number, cells) for number, cells in enumerate(rows, 1) if any(cells)], sheet.name)


def _text(value: object) -> str:
    match value:
        case str():
            return tidy(value)
        case bool():
            return str(value).lower()
        case int() | float():
            # Excel shows 15 digits; any more are the noise of binary arithmetic, unless they belong to a whole number.
            return Native(format(Decimal(f"{value:.0f}" if value % 1 == 0 else f"{value:.15g}"), "f"))
        case date() | time():
            return value.isoformat()
        case CellError():
            return value.value
        case _:
            return str(value)
