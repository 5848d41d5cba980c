"""Many inequalities at once.

A table such as `price * 1.07 + fee > 100`, `price * 1.19 + fee > 250`, ... repeats one sum with other constants.
Each term's constants are packed side by side into one long integer, with a lane for each clause. One multiplication
for each term then works out every sum exactly, and the top bit of a lane says whether its sum is at least zero.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from math import floor, gcd, prod
from operator import mul
from typing import Any

from ruleloop.language import Env, Facts
from ruleloop.language.closures import Closure
from ruleloop.rules.fast.plan import Sums

# Below this a sum fits its lane, and is too short for the language's 34-digit quotients to move it past zero.
_LARGEST_SUM = 10**30
_LANE_BYTES = 13
LANE_BITS = 8 * _LANE_BYTES
_TOP_BIT = 1 << LANE_BITS - 1
# Enough for money and most rates. It grows for a value with more decimal places.
_USUAL_SCALE = 10_000
# Two decimals of at most 15 digits are never the same float.
_SHORT_FLOAT = 10**15 // _USUAL_SCALE


@dataclass(frozen=True, slots=True)
class Lanes:
    """A clause may have several inequalities. Its first is in the first of the `layers`, and so on."""

    clauses: Sequence[int]
    layers: list[tuple[list[int], int]]
    top_bits: int
    size: int

    @classmethod
    def pack(cls, sums: Sums, clauses: Sequence[int]) -> Lanes:
        always = (0,) * (len(sums.terms) + 1)
        top_bits = _side_by_side([_TOP_BIT] * len(clauses))
        layers = []
        for layer in zip_longest(*(sums.inequalities.get(clause, ()) for clause in clauses), fillvalue=always):
            *coefficients, margins = map(_side_by_side, zip(*layer, strict=True))
            layers.append((coefficients, top_bits + margins))
        return cls(clauses, layers, top_bits, _LANE_BYTES * len(clauses))

    def of(self, clauses: Container[int]) -> int:
        """The top bits of these clauses' lanes."""
        return _side_by_side([_TOP_BIT * (clause in clauses) for clause in self.clauses])

    def passing(self, terms: list[int]) -> int:
        """The top bits of the lanes in which every inequality holds."""
        passed = self.top_bits
        for coefficients, start in self.layers:
            passed &= sum(map(mul, coefficients, terms), start)
        return passed

    def flags(self, top_bits: int) -> bytes:
        """A byte for each clause, which is zero if its top bit is."""
        return top_bits.to_bytes(self.size)[::_LANE_BYTES]


def term_reader(sums: Sums, readers: Sequence[tuple[str, Closure]]) -> Callable[[Facts, Env], list[int]]:
    """A function to the terms, as whole numbers over one denominator. It raises if they are not numbers that fit.

    A subject that has a name is taken straight from the facts.
    """
    degree = len(sums.terms[0])
    largest = int((_LARGEST_SUM / sums.weight) ** (1 / degree))
    # Most values are below this and have few decimal places, and then nothing needs checking or scaling again.
    usual = min(largest // _USUAL_SCALE, _SHORT_FLOAT) if largest > _USUAL_SCALE else 0

    def with_unusual_values(facts: Facts, env: Env) -> list[int]:
        scaled = [1]
        for _, read in readers:
            value = read(facts, env)
            scaled = _with_decimal(scaled, Decimal(repr(value)) if type(value) in (int, float) else value)
        if max(map(abs, scaled)) >= largest:
            raise OverflowError
        return scaled

    def terms(facts: Facts, env: Env) -> list[int]:
        scaled = [_USUAL_SCALE]
        for name, read in readers:
            value: Any = facts.get(name) if name else read(facts, env)
            if not -usual < value < usual:
                whole = None
            elif type(value) is int:
                whole = value * _USUAL_SCALE
            elif type(value) is float:
                whole = near if (near := floor(value * _USUAL_SCALE + 0.5)) / _USUAL_SCALE == value else None
            else:
                numerator, denominator = Decimal.as_integer_ratio(value)
                whole = None if _USUAL_SCALE % denominator else numerator * _USUAL_SCALE // denominator
            if whole is None:
                scaled = with_unusual_values(facts, env)
                break
            scaled.append(whole)
        if degree == 1:
            return scaled
        if degree == 2:
            return [scaled[one] * scaled[other] for one, other in sums.terms]
        return [prod(map(scaled.__getitem__, term)) for term in sums.terms]

    return terms


def _with_decimal(scaled: list[int], value: Decimal) -> list[int]:
    numerator, denominator = Decimal.as_integer_ratio(value)
    if scaled[0] % denominator:
        growth = denominator // gcd(scaled[0], denominator)
        scaled = [growth * earlier for earlier in scaled]
    scaled.append(numerator * scaled[0] // denominator)
    return scaled


def _side_by_side(numbers: Sequence[int]) -> int:
    """The first is in the highest lane. A negative one borrows from its neighbour, until the top bits are added."""
    above = b"".join(max(number, 0).to_bytes(_LANE_BYTES) for number in numbers)
    below = b"".join(max(-number, 0).to_bytes(_LANE_BYTES) for number in numbers)
    return int.from_bytes(above) - int.from_bytes(below)
