"""A sheet's rows as objects, for a reader that doesn't know which types will be asked of them."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from typing import Any

from ruleloop.diagnostics import Problem, did_you_mean
from ruleloop.language.numbers import Number
from ruleloop.language.values import Kind
from ruleloop.sheets.grid import CellError, Row, refusal
from ruleloop.sheets.sheet import Column, Sheet, loose, read_sheet, snake_case
from ruleloop.sheets.spelling import is_dash, is_moment, is_number, narrow

# These only look like numbers: 007, +8613800138000, a card number, 12E3, 612 345 678, 192.168.100.200.
_CODE = re.compile(r"0\d|\+[\d ]{7}|\d{16,}$|\d+[eE]\d|\d+(?: \d{3}){2,}$|\d+(?:\.\d{3}){3}$")
_PLACEHOLDERS = ("n/a", "na", "null", "none", "nan", "无")


def read_records(
    data: bytes,
    file: str,
    key: str,
    *,
    text: Collection[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> tuple[list[str], dict[str, dict[str, Any]]]:
    """The names of a CSV, TSV or Excel file's columns, and each row that has a `key`, by the address of that cell.

    A column of only numbers, booleans or dates gives exact numbers, bools or ISO text. Any other gives its text,
    as `key` and the columns in `text` always do. A column headed `Order Total` also goes by `order_total`.
    """
    table = read_sheet(data, file, lambda header: loose(header) == loose(key), sheet, encoding)
    table = replace(table, rows=list(filter(_column(table, key).text, table.rows)))
    key_column = _column(table, key)
    as_text = {_column(table, name).index for name in (key, *text)}
    kinds = {column: "string" if column.index in as_text else plain_kind(column) for column in table.columns}
    names = _names(table) | {key: key_column}
    records = {}
    for row in table.rows:
        table.check_width(row)
        values = {column: plain_value(column, row, kind) for column, kind in kinds.items()}
        records[key_column.place(row).cell] = {name: values[column] for name, column in names.items()}
    return list(names), records


def apparent_kind(text: str) -> Kind:
    """What a cell holds, judged by its look alone."""
    if is_number(text) and not _CODE.match(narrow(text)):
        return "number"
    if narrow(text).casefold() in ("true", "false"):
        return "boolean"
    return "date" if is_moment(text) else "string"


def plain_kind(column: Column) -> str:
    """What a column holds throughout, or else "string"."""
    kinds = set()
    for text in set(column.texts):
        if not is_dash(text) and text.casefold() not in _PLACEHOLDERS:
            kinds.add(apparent_kind(text))
            if "string" in kinds or len(kinds) > 1:
                return "string"
    return kinds.pop() if kinds else "string"


def plain_value(column: Column, row: Row, kind: str) -> Number | bool | str | None:
    value = column.value(row, "string" if column.text(row).casefold() in _PLACEHOLDERS else kind)
    return value.isoformat() if isinstance(value, date) else value


def _column(table: Sheet, name: str) -> Column:
    headers = [column.header for column in table.columns]
    alike = [column for column in table.columns if loose(column.header) == loose(name)]
    if not alike:
        hint = did_you_mean(name, headers, f"Its columns are {', '.join(headers)}.")
        raise refusal("unknown-column", f'{table.grid.file} has no column called "{name}".', hint)
    return next((column for column in alike if column.header == name), alike[0])


def _names(table: Sheet) -> dict[str, Column]:
    names: dict[str, Column] = {}
    for column in table.columns:
        if names.setdefault(str(column.header), column) is not column:
            problem = Problem("duplicate-column", f'Two columns are called "{column.header}".', "Rename one of them.")
            raise CellError(column.place(table.header), column.header, problem)
    for column in table.columns:
        names.setdefault(snake_case(column.header), column)
    return names
