"""What conditions test, and the cells into which their constants cut its values. A set of cells is a mask of bits."""

from __future__ import annotations

import ast
import builtins
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.authoring.witnesses.scales import rank_of, samples, value_at
from ruleloop.language import Expression, Type
from ruleloop.language.moments import as_datetime
from ruleloop.rules.fast.columns import family_of
from ruleloop.rules.fast.plan import Family

MISSING = 1
"""The mask of cell 0, which stands for no value."""


@dataclass(eq=False)
class Subject:
    """A field, if it has a `path`, or else a part of `expression`. With a `rival`, it is which of two parts is greater.

    Its `family` is None while nothing but IS NULL has tested it. All its marks must be noted before a cell is used.
    """

    expression: Expression
    node: ast.expr
    type: Type
    zone: ZoneInfo
    family: Family | None = None
    path: str | None = None
    rival: ast.expr | None = None
    optional: bool = True
    marks: set[Any] = field(default_factory=set)

    def note(self, constants: Iterable[Any]) -> None:
        for constant in constants:
            self.marks.update(self.day(constant) or [rank_of(constant)])

    @property
    def whole(self) -> bool:
        return self.type.kind == "integer" or self.family == "date"

    @cached_property
    def ranks(self) -> list[Any]:
        """One value of each cell from 1 on, in order."""
        if self.family and family_of(self.type.choices) == self.family:
            return sorted({rank_of(choice) for choice in self.type.choices})
        if self.family == "boolean":
            return [False, True]
        if self.family == "text":
            others = (f"other {number}" if number > 1 else "other" for number in count(1))
            return sorted([*self.marks, next(other for other in others if other not in self.marks)])
        return samples(sorted(self.marks), whole=self.whole) if self.marks else [None]

    @cached_property
    def present(self) -> int:
        return _between(0, len(self.ranks))

    @cached_property
    def cells(self) -> int:
        return self.present | (MISSING if self.optional else 0)

    @cached_property
    def usual(self) -> int:
        """The cells that make the most telling example: few amounts are ever below zero."""
        negative = _between(0, bisect_left(self.ranks, 0)) if self.family == "number" else 0
        return self.present & ~negative or self.present

    def where(self, op: builtins.type[ast.cmpop], constants: Iterable[Any]) -> int:
        """The cells in which the comparison is true."""
        if op in (ast.NotEq, ast.NotIn):
            return self.present & ~self.where(ast.In, constants)
        mask = 0
        for constant in constants:
            start, end = self._span(constant)
            if op in (ast.Lt, ast.LtE):
                start, end = 0, start if op is ast.Lt else end
            elif op in (ast.Gt, ast.GtE):
                start, end = end if op is ast.Gt else start, len(self.ranks)
            mask |= _between(start, end)
        return mask

    def value_in(self, cell: int) -> Any:
        rank = self.ranks[cell - 1] if cell else None
        return None if rank is None or self.family is None else value_at(rank, self.family, self.zone)

    def alike(self, value: Any) -> int:
        """The cells whose values pass the same tests as this one."""
        if self.family is None:
            return self.present
        if family_of([value]) != self.family:
            return 0
        rank = rank_of(value)
        if self.family in ("text", "boolean"):
            return self.where(ast.Eq, [value]) if rank in self.marks else self._unmarked
        at = bisect_left(self.ranks, rank)
        if rank in self.marks:
            return _between(at, at + 1)
        marks = self._sorted_marks
        stretch = bisect_left(marks, rank)
        start = bisect_right(self.ranks, marks[stretch - 1]) if stretch else 0
        return _between(start, bisect_left(self.ranks, marks[stretch]) if stretch < len(marks) else len(self.ranks))

    @cached_property
    def _sorted_marks(self) -> list[Any]:
        return sorted(self.marks)

    @cached_property
    def _unmarked(self) -> int:
        return sum(2 << at for at, rank in enumerate(self.ranks) if rank not in self.marks)

    def _span(self, constant: Any) -> tuple[int, int]:
        """Where the ranks that equal a constant start and end."""
        if day := self.day(constant):
            return bisect_left(self.ranks, day[0]), bisect_left(self.ranks, day[1])
        rank = rank_of(constant)
        return bisect_left(self.ranks, rank), bisect_right(self.ranks, rank)

    def day(self, constant: Any) -> tuple[Any, Any] | None:
        """Set against a time, a date stands for the whole of its day."""
        if self.family != "datetime" or type(constant) is not date:
            return None
        start = rank_of(as_datetime(constant, self.zone))
        if constant == date.max:
            return start, start + rank_of(timedelta(days=1))
        return start, rank_of(as_datetime(constant + timedelta(days=1), self.zone))


def first_cell(mask: int) -> int:
    """The lowest that has a value, if any has."""
    mask = mask & ~MISSING or mask
    return (mask & -mask).bit_length() - 1


def last_cell(mask: int) -> int:
    return mask.bit_length() - 1


def _between(start: int, end: int) -> int:
    return (2 << end) - (2 << start)
