"""A Markdown table: its leading columns pick a row, and the rest are the answer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import combinations

from ruleloop.authoring.importing.parts import Clause, Rule, Table, Unclear, Value, distinct, is_chinese, name_for
from ruleloop.authoring.importing.phrases import one_of
from ruleloop.authoring.importing.quantities import Range, read_range

_MOST_ROWS = 200
RULER = re.compile(r"^(?=.*\|)(?=.*-)[|: -]+$", re.MULTILINE)
_THE_REST = re.compile(
    r"(?i)any|all|\*|-|(?:all |any )?others?(?: \w+)?|(?:everything|anything|all) else|其[他它余]\w{0,3}|不限|全部"
)
_NOT_A_VALUE = re.compile(
    r"(?i)\b(?:except|excluding|not|non|unless|or|and|if|all)\b|[()/*]|除|非|不含|以外|[或和及等]"
)
_ANSWER = re.compile(
    r"(?i)\b(?:returnable|refund\w*|fees?|charge|cost|rate|discount|window|limit|allowed|eligible|notes?)\b"
    r"|费|可退|退款|期限|时[效限]|折扣|比例|说明|备注"
)

# None stands for any value.
_Cell = Range | tuple[str, ...] | None


def read_grid(clause: Clause) -> tuple[Table, list[str]]:
    """Its table, and the lines around it."""
    lines = [line for line in clause.body.split("\n") if not RULER.fullmatch(line)]
    header, *rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines if "|" in line] or [[]]
    if len(rows) > _MOST_ROWS:
        raise Unclear(f'it has more than {_MOST_ROWS} rows: save it as CSV, and name that in "table"')
    if len(header) < 2 or not rows or any(len(row) != len(header) or not all(row) for row in (header, *rows)):
        raise Unclear("its table has empty or merged cells")
    columns = list(zip(*rows, strict=True))
    tests = _picking_columns(header, columns)
    answers = [_answers(column) for column in columns[len(tests) :]]
    units = [*map(_unit, tests), *(unit for unit, _ in answers)]
    names = distinct((_name(title, unit) for title, unit in zip(header, units, strict=True)), ["clause"])
    rules = []
    for row, cells in sorted(enumerate(zip(*tests, strict=True)), key=lambda each: each[1].count(None)):
        when = " AND ".join(_test(name, cell) for name, cell in zip(names, cells, strict=False) if cell) or "TRUE"
        then = {name: values[row] for name, (_, values) in zip(names[len(tests) :], answers, strict=True)}
        rules.append(Rule(f"第{row + 1}行" if is_chinese(clause.body) else f"row_{row + 1}", when, then, clause))
    numeric = (any(isinstance(cell, Range) for cell in column) for column in tests)
    fields = {name: "number" if is_number else "string" for name, is_number in zip(names, numeric, strict=False)}
    return Table(name_for(header[len(tests)]), fields, tuple(rules)), [line for line in lines if "|" not in line]


def _picking_columns(header: Sequence[str], columns: Sequence[Sequence[str]]) -> list[list[_Cell]]:
    """A column in doubt is taken to pick, which can only make its rule narrower."""
    tests: list[list[_Cell]] = []
    for title, column in zip(header, columns[:-1], strict=False):
        if tests and _ANSWER.search(title) and _tells_apart(tests):
            break
        tests.append(_cells(column))
    if not _tells_apart(tests):
        raise Unclear("two rows of its table cover the same case")
    return tests


def _tells_apart(tests: Sequence[Sequence[_Cell]]) -> bool:
    return not any(_clash(one, other) for one, other in combinations(zip(*tests, strict=True), 2))


def _clash(one: Sequence[_Cell], other: Sequence[_Cell]) -> bool:
    """A row for "all others" yields to one that is more particular in every way."""
    ours, theirs = ({column for column, cell in enumerate(row) if cell is None} for row in (one, other))
    return not (ours < theirs or theirs < ours) and all(map(_overlap, one, other))


def _overlap(one: _Cell, other: _Cell) -> bool:
    if isinstance(one, Range) and isinstance(other, Range):
        return one.overlaps(other)
    return not (isinstance(one, tuple) and isinstance(other, tuple) and set(one).isdisjoint(other))


def _cells(column: Sequence[str]) -> list[_Cell]:
    spans = {text: read_range(text) for text in column if not _THE_REST.fullmatch(text)}
    if all(spans.values()) and len({span.unit for span in spans.values() if span} - {""}) <= 1:
        return [spans.get(text) for text in column]
    for text, span in spans.items():
        if span or _NOT_A_VALUE.search(text) or re.search(r"(?<![A-Za-z\d])(?<!Zone )(?<!Tier )\d", text):
            raise Unclear(f'the cell "{text}" is not a plain value, or a range like the others')
    return [tuple(re.split(" ?[,、] ?", text)) if text in spans else None for text in column]


def _answers(column: Sequence[str]) -> tuple[str, list[Value]]:
    """Numbers, with their unit, if the whole column is such. Otherwise its text."""
    amounts = [span for span in map(read_range, column) if span and span.low == span.high]
    if (
        len(amounts) < len(column)
        or len({amount.unit for amount in amounts}) > 1
        or any(re.match(r"0\d", text) for text in column)
    ):
        return "", list(column)
    numbers = (amount.low[0] for amount in amounts)
    return amounts[0].unit, [float(number) if number % 1 else int(number) for number in numbers]


def _unit(column: Sequence[_Cell]) -> str:
    return max((cell.unit for cell in column if isinstance(cell, Range)), default="")


def _name(title: str, unit: str) -> str:
    return name_for(title) if unit in name_for(title).split("_") else name_for(title, unit)


def _test(field: str, cell: Range | tuple[str, ...]) -> str:
    return cell.test_of(field) if isinstance(cell, Range) else one_of(field, cell).holds
