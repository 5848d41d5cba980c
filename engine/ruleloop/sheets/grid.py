"""What every kind of sheet is read into: rows of text, each cell with an address."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ruleloop import limits
from ruleloop.diagnostics import Place, Problem, ProblemError
from ruleloop.unicode import normalize

_INVISIBLE = {0xA0: " ", 0x2007: " ", 0x202F: " ", 0x200B: None, 0x2060: None, 0xFEFF: None}


class Native(str):
    """A number that Excel stored as one. Its point is a decimal point, however the sheet's text spells numbers."""

    __slots__ = ()


class Row(NamedTuple):
    """`number` is the one that a spreadsheet program shows beside the row."""

    number: int
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Grid:
    """The rows that hold something. A workbook's grid has a sheet `name`, and a text file's a `separator`."""

    file: str
    rows: list[Row]
    name: str = ""
    separator: str = ""

    def place(self, row: int, index: int) -> Place:
        sheet = f"{self.name}!" if self.name else ""
        return Place(self.file, row, index + 1, cell=f"{sheet}{column_letters(index)}{row}")


class CellError(ProblemError):
    """Problems with one cell, which their messages name. `source` is the cell's text."""

    def __init__(self, place: Place, source: str, *problems: Problem) -> None:
        super().__init__(*(Problem(each.code, f"Cell {place.cell}: {each.message}", each.hint) for each in problems))
        self.place = place
        self.source = source


def refusal(code: str, message: str, hint: str) -> ProblemError:
    return ProblemError(Problem(code, message, hint))


def check_size(file: str, rows: int, columns: int) -> None:
    if rows * columns > limits.SHEET_CELLS:
        raise refusal(
            "sheet-too-big",
            f"{file} reaches to cell {column_letters(columns - 1)}{rows}: over {limits.SHEET_CELLS:,} cells.",
            "Delete any stray rows and columns far from the table, or split the table.",
        )


def tidy(text: str) -> str:
    """A cell's text, less what its author cannot see."""
    if not text.isascii():
        text = normalize("NFC", text.translate(_INVISIBLE))
    return text.strip().replace("\r\n", "\n")


def column_letters(index: int) -> str:
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)
