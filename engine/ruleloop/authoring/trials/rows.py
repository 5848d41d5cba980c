"""A spreadsheet's rows as trials of one table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from ruleloop.authoring.trials.model import DecisionTrial
from ruleloop.diagnostics import Problem, closest, did_you_mean
from ruleloop.files import Files, join
from ruleloop.language import ANY, DATETIME, NUMBER, STRING, Scope, Type, choice_type, fit
from ruleloop.rules.decisions import Status
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.sheets.conditions import unquoted
from ruleloop.sheets.fields import field_names, field_value, find_field
from ruleloop.sheets.grid import CellError, Row, refusal
from ruleloop.sheets.records import apparent_kind
from ruleloop.sheets.sheet import Column, Sheet, loose, read_sheet
from ruleloop.sheets.spelling import is_dash, narrow

_MOST_ERRORS = 50
_EXPECT = re.compile(r"(?:expect(?:ed|s)?(?=[\s._:]|$)|期望|预期)[\s._:]*(.+)?", re.IGNORECASE)
_EXPECT_LAST = re.compile(r"(.+?)[\s._(]*(?:expect(?:ed)?|期望|预期)\)?", re.IGNORECASE)
_NAMES = Type("array", items=STRING)
_OF_A_DECISION = {"status": choice_type(get_args(Status)), "rules": _NAMES, "missing": _NAMES}
_OF_A_TRIAL = {"name": STRING, "now": DATETIME}


class _Meaning(NamedTuple):
    """Where a column's cells go in a trial, such as ("expect", "value", "fee"), and what they hold."""

    path: tuple[str, ...]
    type: Type


def read_rows(base: DecisionTrial, node: Node, rules: Ruleset, files: Files, report: Report) -> list[DecisionTrial]:
    """`base` has what all the rows share. What is wrong is reported."""
    trials, reported = [], len(report.diagnostics)
    with report.at(node["table"]):
        sheet = _read(node, rules.types, files)
        meanings: dict[Column, _Meaning] = {}
        for column in sheet.columns:
            with _reporting(report), column.reading(sheet.header):
                if meaning := _meaning(column.header, rules.types, rules.tables[base.table].type):
                    _check_distinct(meaning, meanings)
                    meanings[column] = meaning
        if len(report.diagnostics) > reported:
            return []
        rows = [row for row in sheet.rows if any(column.text(row) for column in meanings)]
        if not rows or not any(meaning.path[0] == "expect" for meaning in meanings.values()):
            hint = 'Head a column "expect", or "expect KEY" for one key of the value, and write a test in each row.'
            raise refusal("expects-nothing", f"{sheet.grid.file} expects nothing.", hint)
        for row in rows:
            if len(report.diagnostics) - reported < _MOST_ERRORS:
                with _reporting(report):
                    sheet.check_width(row)
                    trials.append(_trial(base, row, meanings, rules))
    return trials


def _read(node: Node, scope: Scope, files: Files) -> Sheet:
    path = join(node["table"].folder, node["table"].text)
    options = {key: node[key].text for key in ("sheet", "encoding") if key in node}
    sheet = read_sheet(
        files.read(path), path, lambda header: _EXPECT.fullmatch(header) or find_field(header, scope), **options
    )
    return replace(sheet, grid=replace(sheet.grid, file=files.shown(path)))


@contextmanager
def _reporting(report: Report) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        for problem in error.problems:
            report.error(problem.code, problem.message, problem.hint, error.place, error.source)


def _meaning(header: str, scope: Scope, gives: Type) -> _Meaning | None:
    """None for a column of notes."""
    if field := find_field(header, scope):
        return _Meaning(("fields", field[0]), field[1])
    if expect := _EXPECT.fullmatch(narrow(header)):
        return _expected(expect[1] or "value", gives)
    if loose(header) in _OF_A_TRIAL:
        return _Meaning((loose(header),), _OF_A_TRIAL[loose(header)])
    first, _, rest = narrow(header).partition(" ")
    if first.lower() == "then" or closest(first, ["expect"], 0.8):
        meant: str | None = f"expect {rest}".strip()
    elif find_field(key := last[1] if (last := _EXPECT_LAST.fullmatch(narrow(header))) else header, gives.keys):
        meant = f"expect {key}"
    else:
        meant = closest(rest if first.lower() == "when" else header, field_names(scope), 0.8)
    if meant:
        raise refusal("unknown-column", f'"{header}" is not a field or an expectation.', f'Did you mean "{meant}"?')
    return None


def _expected(what: str, gives: Type) -> _Meaning:
    """A key that the table's value is known to have wins over the decision's own `status`, `rules` and `missing`."""
    is_key = find_field(what, gives.keys) is not None
    if not is_key and loose(what) in _OF_A_DECISION:
        return _Meaning(("expect", loose(what)), _OF_A_DECISION[loose(what)])
    found = find_field(f"value.{what}" if is_key else what, {"value": gives})
    found = found or find_field(f"value.{what}", {"value": gives})
    if found is None or found[1].kind == "object":
        known = [
            f"expect {name}" for name in (*(field_names(gives.keys) if gives.keys else ["value"]), *_OF_A_DECISION)
        ]
        hint = did_you_mean(f"expect {what}", known[:-3] if found is None else (), f"Write one of: {', '.join(known)}.")
        fault = "has several keys, and a cell holds one" if found else f'has no key called "{what}"'
        raise refusal("unknown-column", f"The table's value {fault}.", hint)
    return _Meaning(("expect", *found[0].split(".")), _widened(found[1]))


def _widened(gives: Type) -> Type:
    """To expect a value that the table never gives is a failed test, and no fault of the sheet."""
    return NUMBER if gives.kind == "integer" else Type(gives.kind, items=gives.items and _widened(gives.items))


def _check_distinct(meaning: _Meaning, meanings: dict[Column, _Meaning]) -> None:
    for column, other in meanings.items():
        if all(map(str.__eq__, meaning.path, other.path)):
            raise refusal("duplicate-column", f'The column "{column.header}" already gives this.', "Remove one.")


def _trial(base: DecisionTrial, row: Row, meanings: dict[Column, _Meaning], rules: Ruleset) -> DecisionTrial:
    """An empty cell gives no fact, and expects nothing. A dash expects no value."""
    written: dict[str, Any] = {}
    for column, (path, wanted) in meanings.items():
        with column.reading(row) as text:
            if text:
                within = written
                for key in path[:-1]:
                    within = within.setdefault(key, {})
                within[path[-1]] = _value(text, wanted, column)
    place = next(column for column, meaning in meanings.items() if meaning.path[0] == "expect").place(row)
    if "expect" not in written:
        hint = "Fill in what must come out, with a dash for no value."
        raise CellError(place, "", Problem("expects-nothing", "This row expects nothing.", hint))
    return replace(
        base,
        name=f"{base.name}, row {row.number}" + (f": {written['name']}" if written.get("name") else ""),
        place=place,
        fields={**base.fields, **written.get("fields", {})},
        now=fit(written.get("now"), DATETIME, rules.zone) or base.now,
        expect=written["expect"],
    )


def _value(text: str, wanted: Type, column: Column) -> Any:
    if is_dash(text) and text not in wanted.choices:
        return [] if wanted.kind == "array" else None
    inside = unquoted(text)
    if wanted == ANY:
        wanted = Type(apparent_kind(text))
    return "" if inside == "" else field_value(inside or text, wanted, column.header, column.spelling)
