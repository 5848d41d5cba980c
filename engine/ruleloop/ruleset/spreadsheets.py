"""A table that is kept in a CSV, TSV or Excel file. Each row is written out as the same rule in YAML would be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from ruleloop import cache
from ruleloop.diagnostics import Place, Problem, did_you_mean
from ruleloop.files import Files, join
from ruleloop.language import Scope, Type, choice_type
from ruleloop.ruleset.knowledge import WORTH_CACHING, WrittenRule, described_types
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.sheets.fields import same_name
from ruleloop.sheets.grid import CellError, refusal
from ruleloop.sheets.headers import BARE, Headers, is_rule_header, read_headers
from ruleloop.sheets.rows import RowReader, RuleRow
from ruleloop.sheets.sheet import Column, Sheet, read_sheet

# One habit, such as a way to write dates, can fault every row.
_MOST_ERRORS = 50
# The values that the cache has no exact form for, with how to read each back from its text.
_REVIVERS: Mapping[str, Callable[[str], Any]] = {
    "int": int,
    "Decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


class _Saved(Struct, frozen=True):
    """Rows that were read without fault, and the types of the names in their whole conditions and braces."""

    rows: list[RuleRow]
    types: dict[str, str]


def spreadsheet_rules(
    table: Node, scope: Scope, zone: ZoneInfo, files: Files, report: Report
) -> list[WrittenRule] | None:
    """The rules in the file that a table names, or None once what is wrong with it has been reported."""
    types = dict(table["types"].items()) if "types" in table else {}
    otherwise = [key for key, _ in table["otherwise"].items()] if "otherwise" in table else []
    reported = len(report.diagnostics)
    with report.at(table["table"]):
        sheet, origin = read_table_sheet(table, files)
        headers = read_headers(sheet, scope, dict.fromkeys([*types, *otherwise]))
        _report(headers.errors, report)
        if not headers.errors:
            _check_shape(sheet, headers)
            declared = declared_types(types, headers, report)
            rows = _rows(origin, sheet, headers, declared, scope, zone, report)
            return list(_written(rows, sheet, headers)) if len(report.diagnostics) == reported else None
    return None


def read_table_sheet(table: Node, files: Files) -> tuple[Sheet, object]:
    """The sheet, and all that it was read from."""
    path = join(table["table"].folder, table["table"].text)
    options = {key: table[key].text for key in ("sheet", "encoding") if key in table}
    content = files.read(path)
    sheet = read_sheet(content, path, is_rule_header, **options)
    return replace(sheet, grid=replace(sheet.grid, file=files.shown(path))), (path, options, content)


def _rows(
    origin: object,
    sheet: Sheet,
    headers: Headers,
    declared: Mapping[Column, Type],
    scope: Scope,
    zone: ZoneInfo,
    report: Report,
) -> list[RuleRow]:
    """The cells of an unchanged sheet, whose columns have the same types, are not read again."""
    columns = repr([*headers.tests.values(), *map(declared.get, headers.results.values())])
    key = len(sheet.rows) >= WORTH_CACHING and cache.key("sheet", origin, columns, zone.key)
    saved = cache.load(key, _Saved) if key else None
    if saved and saved.types == described_types(saved.types, scope):
        return [RuleRow(number, name, when, _revived(values)) for number, name, when, values in saved.rows]
    reader = RowReader(sheet, headers, declared, scope, zone)
    rows = [rule for row in sheet.rows if len(reader.errors) < _MOST_ERRORS and (rule := reader.rule(row))]
    _report(reader.errors, report)
    if key and not reader.errors:
        tagged = [row._replace(values=_tagged(row.values)) for row in rows]
        cache.save(key, _Saved(tagged, described_types(reader.names, scope)))
    return rows


def _tagged(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_tagged, value))
    tag = type(value).__name__
    return {tag: str(value)} if tag in _REVIVERS else str(value) if isinstance(value, str) else value


def _revived(value: Any) -> Any:
    if isinstance(value, dict):
        [(tag, text)] = value.items()
        return _REVIVERS[tag](text)
    return list(map(_revived, value)) if isinstance(value, list) else value


def _written(rows: Sequence[RuleRow], sheet: Sheet, headers: Headers) -> Iterator[WrittenRule]:
    first = {"when": next(iter([*headers.tests, *headers.conditions])), "then": next(iter(headers.results.values()))}

    def locate(number: int, part: str, _: Problem) -> Place:
        return sheet.grid.place(number, first[part].index)

    for number, name, when, values in rows:
        by_key = dict(zip(headers.results, values, strict=True))
        place = sheet.grid.place(number, (headers.name if name and headers.name else first["when"]).index)
        yield WrittenRule(name or f"row {number}", place, when, by_key.get(BARE, by_key), partial(locate, number))


def _check_shape(sheet: Sheet, headers: Headers) -> None:
    hint = 'Head the columns like "when total" and "then fee", and write a rule in each row below.'
    for lacking, found in (
        ('"when" column', headers.tests or headers.conditions),
        ('"then" column', headers.results),
        ("rules", sheet.rows),
    ):
        if not found:
            raise refusal("bad-table", f"{sheet.grid.file} has no {lacking}.", hint)


def declared_types(types: Mapping[str, Node], headers: Headers, report: Report) -> dict[Column, Type]:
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
