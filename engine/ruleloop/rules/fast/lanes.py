"""Many inequalities at once.

A table such as `price * 1.07 + fee > 100`, `price * 1.19 + fee > 250`, ... repeats one sum with other constants.
Each term's constants are packed side by side into one long integer, with a lane for each clause. One multiplication
for each term then works out every sum exactly, and the top bit of a lane says whether its sum is at least zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import zip_longest
from math import gcd, prod
from operator import mul

from ruleloop.language import Env, Facts
from ruleloop.rules.fast.closures import Closure
from ruleloop.rules.fast.plan import Sums

Terms = list[int]

# Below this a sum fits its lane, and is too short for the language's 34-digit quotients to move it past zero.
_LARGEST_SUM = 10**30
_LANE_BYTES = 13
_TOP_BIT = 1 << 8 * _LANE_BYTES - 1


def term_reader(sums: Sums, readers: Sequence[Closure]) -> Callable[[Facts, Env], Terms]:
    """A function to the terms, as whole numbers over one denominator. It raises if they are not numbers that fit."""
    linear = len(sums.terms[0]) == 1
    largest = int((_LARGEST_SUM / sums.weight) ** (1 / len(sums.terms[0])))
    smallest = -largest

    def terms(facts: Facts, env: Env) -> Terms:
        scaled, scale = [1], 1
        for read in readers:
            value = read(facts, env)
            if type(value) is int:
                value *= scale
            else:
                value, denominator = Decimal.as_integer_ratio(value)
                if scale % denominator:
                    growth = denominator // gcd(scale, denominator)
                    scale *= growth
                    scaled = [growth * earlier for earlier in scaled] if len(scaled) > 1 else [scale]
                value *= scale // denominator
            scaled.append(value)
        for value in scaled:
            if not smallest < value < largest:
                raise OverflowError
        return scaled if linear else [prod(map(scaled.__getitem__, term)) for term in sums.terms]

    return terms


def pack(sums: Sums, clauses: Sequence[int]) -> Callable[[Terms], bytes]:
    """A function from the terms to a byte for each of these clauses, which is zero if one of its inequalities fails."""
    always = (0,) * (len(sums.terms) + 1)
    top_bits, size = _side_by_side([_TOP_BIT] * len(clauses)), _LANE_BYTES * len(clauses)
    layers = []  # A clause may have several inequalities. Its first is in the first layer, and so on.
    for layer in zip_longest(*(sums.inequalities.get(clause, ()) for clause in clauses), fillvalue=always):
        *coefficients, margins = map(_side_by_side, zip(*layer, strict=True))
        layers.append((coefficients, top_bits + margins))

    def passing(terms: Terms) -> bytes:
        passed = top_bits
        for coefficients, start in layers:
            passed &= sum(map(mul, coefficients, terms), start)
        return passed.to_bytes(size)[::_LANE_BYTES]

    return passing


def _side_by_side(numbers: Sequence[int]) -> int:
    """The first is in the highest lane. A negative one borrows from its neighbour, until the top bits are added."""
    above = b"".join(max(number, 0).to_bytes(_LANE_BYTES) for number in numbers)
    below = b"".join(max(-number, 0).to_bytes(_LANE_BYTES) for number in numbers)
    return int.from_bytes(above) - int.from_bytes(below)
