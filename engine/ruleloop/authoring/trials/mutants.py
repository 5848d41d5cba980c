"""The smallest wrong versions of a condition: each comparison turned, and each boundary moved one step either way."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from ruleloop.language import Expression, span, to_text

# Each comparison's sign, and what it turns into.
_COMPARISONS: Mapping[type[ast.cmpop], tuple[str, type[ast.cmpop]]] = {
    ast.Lt: ("<", ast.LtE),
    ast.LtE: ("<=", ast.Lt),
    ast.Gt: (">", ast.GtE),
    ast.GtE: (">=", ast.Gt),
    ast.Eq: ("=", ast.NotEq),
    ast.NotEq: ("!=", ast.Eq),
    ast.In: ("IN", ast.NotIn),
    ast.NotIn: ("NOT IN", ast.In),
    ast.Is: ("IS", ast.IsNot),
    ast.IsNot: ("IS NOT", ast.Is),
}
# Turning a comparison moves its boundary past one value. These move its right side so as to go the other way.
_AWAY: Mapping[type[ast.cmpop], int] = {ast.Lt: -1, ast.GtE: -1, ast.LtE: 1, ast.Gt: 1}
_UNITS = {"days": timedelta(days=1), "hours": timedelta(hours=1), "minutes": timedelta(minutes=1)}


@dataclass(frozen=True, slots=True)
class Mutant:
    """`was` and `becomes` spell the one comparison in which `condition` differs from its original."""

    condition: Expression
    was: str
    becomes: str


def mutants_of(condition: Expression) -> Iterator[Mutant]:
    for node in ast.walk(condition.tree):
        if isinstance(node, ast.Compare):
            for position in range(len(node.ops)):
                yield from _mutants_of_link(condition, node, position)


def _mutants_of_link(condition: Expression, node: ast.Compare, position: int) -> Iterator[Mutant]:
    text, op = condition.text, type(node.ops[position])
    left, right = list(pairwise([node.left, *node.comparators]))[position]

    def spelt(op: type[ast.cmpop], constant: ast.expr | None = None, literal: str = "") -> str:
        sides = [_written(text, side, constant, literal) for side in (left, right)]
        return f" {_COMPARISONS[op][0]} ".join(sides)

    turned, other = copy(node), _COMPARISONS[op][1]
    turned.ops = [other() if at == position else each for at, each in enumerate(node.ops)]
    yield Mutant(replace(condition, tree=_swapped(condition.tree, node, turned)), spelt(op), spelt(other))

    terms = [*_constant_terms(right, _AWAY[op]), *_constant_terms(left, -_AWAY[op])] if op in _AWAY else []
    for constant, direction in terms[:1]:
        if step := _stepped(constant.value, direction):
            moved = copy(constant)
            moved.value, literal = step
            tree = _swapped(condition.tree, constant, moved)
            yield Mutant(replace(condition, tree=tree), spelt(op), spelt(op, constant, literal))


def _constant_terms(node: ast.expr, direction: int) -> Iterator[tuple[ast.Constant, int]]:
    """The constants that a side adds up, each with the way to move it so that the side moves in `direction`."""
    match node:
        case ast.Constant():
            yield node, direction
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            yield from _constant_terms(right, -direction if isinstance(op, ast.Sub) else direction)
            yield from _constant_terms(left, direction)


def _stepped(value: Any, direction: int) -> tuple[Any, str] | None:
    """A value one step on, and its spelling. A step is 1 in the last place written, a day, or a duration's unit."""
    with suppress(OverflowError):
        match value:
            case int() | Decimal():
                places = max(0, -int(Decimal(value).as_tuple().exponent))
                number = value + (Decimal(direction).scaleb(-places) if places else direction)
                return number, to_text(number)
            case date():
                moment = value + direction * _UNITS["days"]
                return moment, moment.isoformat()
            case timedelta():
                name = next((name for name, unit in _UNITS.items() if not value % unit), "minutes")
                length = value + direction * _UNITS[name]
                return length, f"{name}({length / _UNITS[name]:g})"
    return None


def _written(text: str, side: ast.expr, constant: ast.expr | None, literal: str) -> str:
    start, end = span(side)
    if constant is not None and constant in ast.walk(side):
        before, after = span(constant)
        return " ".join(f"{text[start:before]}{literal}{text[after:end]}".split())
    return " ".join(text[start:end].split())


def _swapped(tree: Any, old: ast.expr, new: ast.expr) -> Any:
    """A tree with one node replaced. It shares all that does not lie above that node."""
    if tree is old:
        return new
    if isinstance(tree, list):
        items = [_swapped(item, old, new) for item in tree]
        return tree if items == tree else items
    if isinstance(tree, ast.AST):
        for name, part in ast.iter_fields(tree):
            if (swapped := _swapped(part, old, new)) is not part:
                tree = copy(tree)
                setattr(tree, name, swapped)
                break
    return tree
