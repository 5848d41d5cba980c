"""CSV and TSV, in and out."""

from __future__ import annotations

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, TextIO

from ruleloop.sheets.grid import Grid, Row, check_size, refusal, tidy

_STATED_SEPARATOR = re.compile(r'"?sep=([^\r\n"])"?[ ,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# No file is saved in these. Some give halves of characters, and some take the square of a file's length.
_NOT_FOR_FILES = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7")


def decode(data: bytes, file: str, encoding: str | None) -> str:
    try:
        if encoding and codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        hint = "Common ones are utf-8, gb18030, big5, cp1252 and utf-16."
        raise refusal("unknown-encoding", f'There is no encoding called "{encoding}".', hint) from None
    except ValueError:
        hint = 'Save it as "CSV UTF-8", or state its `encoding`, such as gb18030, cp1252 or utf-16.'
        raise refusal("bad-encoding", f"{file} is not {encoding or 'UTF-8'} text.", hint) from None


def separators_of(text: str, file: str) -> tuple[str, str]:
    """The separators that the text may use, likeliest first, and the text less any line that states one."""
    if stated := _STATED_SEPARATOR.match(text):
        return stated[1], text[stated.end() :]
    return "\t,;" if file.lower().endswith((".tsv", ".tab")) else ",;\t", text


def read_delimited(text: str, file: str, separator: str) -> Grid:
    return Grid(file, list(read_rows(text, file, separator)), separator=separator)


def read_rows(text: str, file: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = start = width = filled = 0
    try:
        for record in reader:
            if reader.line_num - start > 1:
                # Quotes are read leniently, as Excel reads them, but a stray one must not swallow the rows below it.
                next(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            number, start = number + 1, reader.line_num
            if any(cells := [tidy(cell) for cell in record]):
                filled, width = filled + 1, max(width, len(cells))
                check_size(file, filled, width)
                yield Row(number, cells)
    except csv.Error:
        raise refusal(
            "bad-csv",
            f"Row {number + 1} of {file} opens a quote that is not closed, or holds far too long a cell.",
            'Close the quote. Inside quotes, a quote is written twice: "a 5"" disk".',
        ) from None


def write_csv(rows: Iterable[Iterable[Any]], stream: TextIO) -> None:
    """Write rows of JSON values as they come. Text that a spreadsheet would run as a formula gains an apostrophe."""
    csv.writer(stream).writerows(map(_written, row) for row in rows)


def _written(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return f"'{value}" if _FORMULA.match(value) else value
        case Decimal():
            return str(value)
        case _:
            return json.dumps(value, ensure_ascii=False)
