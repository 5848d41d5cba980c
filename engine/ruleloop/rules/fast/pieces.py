"""A comparison with `abs`, `min`, `max`, rounding or a divisor in it, as cases that hold only sums and products.

`abs(x - 5) < 2` holds if `x - 5 >= 0` and `x - 5 < 2`, or if `x - 5 < 0` and `-(x - 5) < 2`.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import ceil, floor
from typing import NamedTuple

from ruleloop.language import NUMBER, type_of
from ruleloop.language.tree import typed
from ruleloop.language.types import NUMERIC
from ruleloop.rules.fast.clauses import MIRRORED, Atom, Operator

_MOST_PIECES = 4
_MOST_PLACES = 12
# From how far below a whole unit each function comes up to it.
_REACHES_UP = {"floor": Fraction(0), "round": Fraction(1, 2), "ceil": Fraction(1)}


class Link(NamedTuple):
    """It `divides` if the language rounds a quotient on the way to it."""

    left: ast.expr
    op: Operator
    right: ast.expr
    divides: bool = False


@dataclass(frozen=True, slots=True)
class Cases:
    """While every divisor is above zero, the comparison holds if all the links of one of the `ways` do."""

    ways: list[tuple[Link, ...]]
    divisors: list[ast.expr]


@dataclass(frozen=True, slots=True)
class _Piece:
    """What a node comes to while the `guards` hold: `top` over the product of the `divisors`."""

    top: ast.expr
    divisors: tuple[ast.expr, ...] = ()
    guards: tuple[Link, ...] = ()


def cases_of(atom: Atom) -> Cases | None:
    """None where there is nothing to take apart."""
    if not atom.op or not any(type_of(side).kind in NUMERIC for side in atom.sides):
        return None
    left, op, right = atom.sides[0], atom.op, atom.sides[1]
    if isinstance(left, ast.Constant):
        left, op, right = right, MIRRORED.get(op, op), left
    ways: list[tuple[Link, ...]] = []
    divisors: dict[ast.expr, None] = {}
    unrounded = _unrounded(left, op, right)
    for links in unrounded or [(Link(left, op, right),)]:
        for one, other in product(_pieces(links[0].left), _pieces(links[0].right)):
            # Links that come from rounding all have the same left side, and a constant on the right.
            rights = [_Piece(link.right) for link in links] if unrounded else [other]
            compared = (_link(one, link.op, side) for link, side in zip(links, rights, strict=True))
            ways.append((*one.guards, *other.guards, *compared))
            divisors.update(dict.fromkeys((*one.divisors, *other.divisors)))
    return Cases(ways, list(divisors)) if unrounded or divisors or len(ways) > 1 else None


def is_indivisible(atom: Atom) -> bool:
    """Whether it sets against a number something that is no sum, product or case, such as a remainder or a length."""
    if atom.family != "number":
        return False
    match next((side for side in atom.sides if not isinstance(side, ast.Constant)), None):
        case ast.BinOp(op=ast.Mod()):
            return True
        case ast.Call(ast.Name(name)):
            return name not in ("abs", "min", "max", *_REACHES_UP)
    return False


def _unrounded(left: ast.expr, op: Operator, right: ast.expr) -> list[tuple[Link, ...]] | None:
    """Rounding keeps order, so `round(x) >= 3` is `x >= 2.5`."""
    match left, right:
        case ast.Call(ast.Name("round" | "floor" | "ceil" as name), [inner, *rest]), ast.Constant(
            int() | Decimal() as n
        ):
            places = getattr(rest[0], "value", None) if rest else 0
        case _:
            return None
    if type(places) is not int or abs(places) > _MOST_PLACES:
        return None
    unit = Fraction(10) ** -places

    def reaches(units: int) -> tuple[Link, Link]:
        """That the result is at least so many units, and that it is not."""
        edge = number((units - _REACHES_UP[name]) * unit)
        if name == "floor" or (name == "round" and units > 0):
            return Link(inner, ast.GtE, edge), Link(inner, ast.Lt, edge)
        return Link(inner, ast.Gt, edge), Link(inner, ast.LtE, edge)

    (at_least, below), (above, at_most) = reaches(ceil(Fraction(n) / unit)), reaches(floor(Fraction(n) / unit) + 1)
    ways: dict[Operator, list[tuple[Link, ...]]] = {
        ast.GtE: [(at_least,)],
        ast.Gt: [(above,)],
        ast.LtE: [(at_most,)],
        ast.Lt: [(below,)],
        ast.Eq: [(at_least, at_most)],
        ast.NotEq: [(below,), (above,)],
    }
    return ways[op]


def _pieces(node: ast.expr) -> list[_Piece]:
    pieces = _taken_apart(node) if type_of(node).kind in (*NUMERIC, "any") else []
    return pieces if 0 < len(pieces) <= _MOST_PIECES else [_Piece(node)]


def _taken_apart(node: ast.expr) -> list[_Piece]:
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return list(map(_negated, _pieces(operand)))
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as op, right):
            return [_combined(one, op, other) for one, other in product(_pieces(left), _pieces(right))]
        case ast.BinOp(left, ast.Div() as op, ast.Constant(divisor) as right) if divisor:
            return [replace(piece, top=_binary(piece.top, op, right)) for piece in _pieces(left)]
        # A divisor that was itself rounded could be wrong by any factor, as is `y / 3 * 3 - y`.
        case ast.BinOp(left, ast.Div(), right) if not any(isinstance(part, ast.Div) for part in ast.walk(right)):
            return [replace(piece, divisors=(*piece.divisors, right)) for piece in _pieces(left)]
        case ast.Call(ast.Name("abs"), [operand]):
            return [either for piece in _pieces(operand) for either in _extreme(piece, _negated(piece), largest=True)]
        case ast.Call(ast.Name("min" | "max" as name), [ast.List([left, right])]):
            pairs = product(_pieces(left), _pieces(right))
            return [either for one, other in pairs for either in _extreme(one, other, largest=name == "max")]
    return []


def _extreme(one: _Piece, other: _Piece, largest: bool) -> list[_Piece]:
    guards = tuple(dict.fromkeys((*one.guards, *other.guards)))
    high, low = (one, other) if largest else (other, one)
    return [
        replace(high, guards=(*guards, _link(one, ast.GtE, other))),
        replace(low, guards=(*guards, _link(one, ast.Lt, other))),
    ]


def _negated(piece: _Piece) -> _Piece:
    return replace(piece, top=_binary(number(-1), ast.Mult(), piece.top))


def _combined(one: _Piece, op: ast.operator, other: _Piece) -> _Piece:
    left, right = (one.top, other.top) if isinstance(op, ast.Mult) else _over_one_divisor(one, other)
    return _Piece(_binary(left, op, right), (*one.divisors, *other.divisors), (*one.guards, *other.guards))


def _link(one: _Piece, op: Operator, other: _Piece) -> Link:
    left, right = _over_one_divisor(one, other)
    return Link(left, op, right, divides=bool(one.divisors or other.divisors))


def _over_one_divisor(one: _Piece, other: _Piece) -> tuple[ast.expr, ast.expr]:
    left, right = one.top, other.top
    for divisor in other.divisors:
        left = _binary(left, ast.Mult(), divisor)
    for divisor in one.divisors:
        right = _binary(right, ast.Mult(), divisor)
    return left, right


def _binary(left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
    return typed(ast.BinOp(left, op, right), NUMBER)


def number(value: int | Fraction) -> ast.expr:
    return typed(ast.Constant(value), NUMBER)  # type: ignore[arg-type]
