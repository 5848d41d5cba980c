"""A sheet's rows as facts for `decide`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruleloop.diagnostics import Problem
from ruleloop.language import ANY, Scope, Type
from ruleloop.sheets.fields import field_names, field_value, find_field
from ruleloop.sheets.grid import CellError, Row, refusal
from ruleloop.sheets.records import plain_kind, plain_value
from ruleloop.sheets.sheet import Column, Sheet, read_sheet


def read_facts(
    path: str | os.PathLike[str], types: Scope, sheet: str | None = None, encoding: str | None = None
) -> Iterator[dict[str, Any] | CellError]:
    """For each row that isn't empty, its facts by dotted name, or what is wrong with it.

    A file that cannot be read at all raises ProblemError at once. Columns that name no field come as text, so that
    `decide` can tell a slip from a note.
    """
    file = os.fspath(path)
    try:
        data = Path(file).read_bytes()
    except OSError as error:
        raise refusal("file-unreadable", f"{file} could not be read: {error.strerror}.", "Check its name.") from None
    table = read_sheet(data, file, lambda header: find_field(header, types), sheet, encoding)
    fields = _fields(table, types)
    if not fields:
        hint = f"Head the columns with names from `fields`: {', '.join(field_names(types))}."
        raise refusal("unknown-column", f"No column of {file} is named after a field.", hint)
    kinds = {column: plain_kind(column) for column, (_, wanted) in fields.items() if wanted == ANY}
    notes = [column for column in table.columns if column not in fields]

    def facts_in(row: Row) -> dict[str, Any] | CellError:
        facts: dict[str, Any] = {column.header: column.text(row) for column in notes}
        try:
            table.check_width(row)
            for column, (name, wanted) in fields.items():
                if column in kinds:
                    facts[name] = plain_value(column, row, kinds[column])
                else:
                    with column.reading(row) as text:
                        facts[name] = field_value(text, wanted, name, column.spelling)
        except CellError as error:
            return error
        return facts

    return map(facts_in, table.rows)


def _fields(table: Sheet, types: Scope) -> dict[Column, tuple[str, Type]]:
    fields: dict[Column, tuple[str, Type]] = {}
    for column in table.columns:
        if field := find_field(column.header, types):
            if field in fields.values():
                problem = Problem("duplicate-column", f'Two columns give "{field[0]}".', "Remove one of them.")
                raise CellError(column.place(table.header), column.header, problem)
            fields[column] = field
    return fields
