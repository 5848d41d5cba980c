"""From a subject's value to the set of clauses that it lets pass, held as the bits of an integer."""

from __future__ import annotations

import ast
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from ruleloop.language.moments import instant
from ruleloop.language.operators import MICROSECOND, ORDERINGS
from ruleloop.rules.fast.plan import Column, Family

Test = tuple[type[ast.cmpop], Sequence[Any]]
Lookup = Callable[[Any], int]

_FAMILIES: Mapping[type, Family] = {
    str: "text",
    int: "number",
    Decimal: "number",
    bool: "boolean",
    date: "date",
    datetime: "datetime",
    timedelta: "duration",
}
# These are filed under a whole number that sorts as they do.
_RANKS: Mapping[type, Callable[[Any], int]] = {
    bool: int,
    date: date.toordinal,
    datetime: lambda moment: instant(moment) // MICROSECOND,
    timedelta: lambda duration: duration // MICROSECOND,
}


class _ByText(dict[str, int]):
    elsewhere: int

    def __missing__(self, text: str) -> int:
        return self.elsewhere


def family_of(constants: Iterable[Any]) -> Family | None:
    families = {_FAMILIES.get(type(constant)) for constant in constants}
    return families.pop() if len(families) == 1 else None


def plan_column(subject: int, family: Family, tests: Mapping[int, Sequence[Test]]) -> Column:
    """`tests` holds all that each clause asks of the subject."""
    every_test = [test for of_clause in tests.values() for test in of_clause]
    points = sorted({_rank(constant) for _, constants in every_test for constant in constants})
    segments = {point: 2 * number + 1 for number, point in enumerate(points)}
    everywhere = (2 << 2 * len(points)) - 1
    toggles = defaultdict(list)
    for clause, of_clause in tests.items():
        passing = everywhere
        for op, constants in of_clause:
            passing &= _passing(op, sum({1 << segments[_rank(constant)] for constant in constants}))
        for segment in set_bits((passing ^ passing << 1) & everywhere):
            toggles[segment].append(clause)
    ordered = family != "text" or any(op in ORDERINGS for op, _ in every_test)
    return Column(subject, family, ordered, list(map(str, points)), dict(toggles), list(tests))


def lookups(column: Column, clauses: int) -> dict[type, Lookup]:
    """A look-up for each class of value that the column's constants can be compared with."""
    masks = _masks(column, clauses)
    if not column.ordered:
        by_text = _ByText(zip(column.points, masks[1::2], strict=True))
        by_text.elsewhere = masks[0]
        return {str: by_text.__getitem__}
    if column.family == "text":
        return {str: _bisector(column.points, masks)}
    # Like compares with like several times faster than a Decimal does with an int.
    decimals = [Decimal(point) for point in column.points]
    of_integer = _bisector([int(point) if point == int(point) else point for point in decimals], masks)
    if column.family == "number":
        of_decimal = _bisector(decimals, masks)
        # Floats sort as the decimals that they print as do, so they can stand in for points that they print as.
        floats = array("d", map(float, decimals))
        if all(Decimal(repr(near)) == point for near, point in zip(floats, decimals, strict=True)):
            return {int: of_integer, Decimal: of_decimal, float: _bisector(floats, masks)}
        return {int: of_integer, Decimal: of_decimal, float: lambda value: of_decimal(Decimal(repr(value)))}
    if column.family == "boolean":
        return {bool: {truth: of_integer(truth) for truth in (False, True)}.__getitem__}
    kind, rank = next((kind, rank) for kind, rank in _RANKS.items() if _FAMILIES[kind] == column.family)
    return {kind: lambda value: of_integer(rank(value))}


def mask_of(members: Iterable[int], clauses: int) -> int:
    """Clause 0 has the highest bit, so that `bit_length` finds the first of a set at once."""
    return sum(1 << clauses - 1 - clause for clause in members)


def set_bits(mask: int) -> Iterator[int]:
    """From the highest down."""
    while mask:
        bit = mask.bit_length() - 1
        yield bit
        mask ^= 1 << bit


def _rank(constant: Any) -> Any:
    rank = _RANKS.get(type(constant))
    return rank(constant) if rank else constant


def _passing(op: type[ast.cmpop], named: int) -> int:
    """The segments that pass a test, given those that it names, as bits. A negative number has endless high bits."""
    if op in (ast.Eq, ast.In):
        return named
    if op in (ast.NotEq, ast.NotIn):
        return ~named
    below = (named << 1 if op in (ast.LtE, ast.Gt) else named) - 1
    return below if op in (ast.Lt, ast.LtE) else ~below


def _masks(column: Column, clauses: int) -> list[int]:
    mask = unconcerned = ((1 << clauses) - 1) ^ mask_of(column.clauses, clauses)
    masks = []
    for segment in range(2 * len(column.points) + 1):
        if toggled := column.toggles.get(segment):
            mask ^= mask_of(toggled, clauses)
        masks.append(unconcerned if mask == unconcerned else mask)  # Equal masks share their memory.
    return masks


def _bisector(points: Sequence[Any], masks: Sequence[int]) -> Lookup:
    below, at, last = masks[::2], masks[1::2], len(points)

    def lookup(value: Any) -> int:
        place = bisect_left(points, value)
        return at[place] if place < last and points[place] == value else below[place]

    return lookup
