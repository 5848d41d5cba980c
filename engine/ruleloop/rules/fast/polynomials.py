"""A comparison of numbers as one polynomial set against zero: `(price - 5) * n > 99` is `price*n - 5*n - 99 > 0`."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from math import ceil, lcm

from ruleloop.language import type_of
from ruleloop.language.types import NUMERIC
from ruleloop.rules.fast.clauses import Atom, source_of

Term = tuple[str, ...]

_LARGEST_WEIGHT = 10**15
_MOST_FACTORS = 3
_MOST_TERMS = 16


@dataclass(frozen=True, slots=True)
class Difference:
    """The left side less the right, scaled to whole coefficients. A term names the subjects that it multiplies.

    `weight` is the most that any step could come to with every subject at one.
    `divides` is whether the language may round it, which changes the comparison only where the sides tie.
    """

    coefficients: dict[Term, int]
    weight: int
    divides: bool

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(subject for term in self.coefficients for subject in term))


@dataclass(frozen=True, slots=True)
class _Polynomial:
    coefficients: dict[Term, int | Fraction]
    bulk: int | Fraction = 1
    divides: bool = False


class _Unwieldy(Exception):
    pass


def difference_of(atom: Atom) -> Difference | None:
    """None unless the atom compares numbers, in a way that stays small when it is multiplied out."""
    if not atom.sides or not any(type_of(side).kind in NUMERIC for side in atom.sides):
        return None
    try:
        left, right = (_expand(side, atom.text) for side in atom.sides)
        whole = _sum(left, right, -1)
    except _Unwieldy:
        return None
    scale = lcm(*(coefficient.denominator for coefficient in whole.coefficients.values()))
    if (weight := ceil(whole.bulk * scale)) > _LARGEST_WEIGHT:
        return None
    return Difference({term: int(factor * scale) for term, factor in whole.coefficients.items()}, weight, whole.divides)


def _expand(node: ast.expr, text: str) -> _Polynomial:
    if type_of(node).kind not in (*NUMERIC, "any"):
        raise _Unwieldy
    match node:
        case ast.Constant(int() | Decimal() | Fraction() as number):
            return _constant(number if isinstance(number, int) else Fraction(number))
        case ast.UnaryOp(ast.USub(), operand):
            return _product(_expand(operand, text), _constant(-1))
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            return _sum(_expand(left, text), _expand(right, text), 1 if isinstance(op, ast.Add) else -1)
        case ast.BinOp(left, ast.Mult(), right):
            return _product(_expand(left, text), _expand(right, text))
        case ast.BinOp(left, ast.Div(), ast.Constant(int() | Decimal() as divisor)) if divisor:
            return _product(_expand(left, text), _constant(1 / Fraction(divisor), divides=True))
    return _Polynomial({(source_of(node, text),): 1})


def _constant(number: int | Fraction, divides: bool = False) -> _Polynomial:
    return _checked({(): number}, max(number, -number), divides)


def _sum(left: _Polynomial, right: _Polynomial, sign: int) -> _Polynomial:
    coefficients = dict(left.coefficients)
    for term, coefficient in right.coefficients.items():
        coefficients[term] = coefficients.get(term, 0) + sign * coefficient
    return _checked(coefficients, left.bulk + right.bulk, left.divides or right.divides)


def _product(left: _Polynomial, right: _Polynomial) -> _Polynomial:
    coefficients: dict[Term, int | Fraction] = defaultdict(int)
    for one, first in left.coefficients.items():
        for other, second in right.coefficients.items():
            coefficients[one + other] += first * second
    return _checked(coefficients, left.bulk * right.bulk, left.divides or right.divides)


def _checked(coefficients: dict[Term, int | Fraction], bulk: int | Fraction, divides: bool) -> _Polynomial:
    too_long = len(coefficients) > _MOST_TERMS or max(map(len, coefficients)) > _MOST_FACTORS
    if too_long or bulk > _LARGEST_WEIGHT or bulk.denominator > _LARGEST_WEIGHT:
        raise _Unwieldy
    return _Polynomial(coefficients, bulk, divides)
