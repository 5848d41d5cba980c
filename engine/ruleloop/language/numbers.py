"""Exact decimal arithmetic, in contexts of its own so that the host program's settings change nothing.

A number out of range raises ArithmeticError.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, DivisionByZero, InvalidOperation, Overflow, Underflow
from unicodedata import normalize

from ruleloop import limits

Number = int | Decimal

_CEILING = 10**limits.NUMBER_DIGITS
_LONGEST_SPELLING = 2 * limits.NUMBER_DIGITS
_SPELLING = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:,\d{3})+\.\d+)")


def _context(digits: int) -> Context:
    traps = [DivisionByZero, InvalidOperation, Overflow, Underflow]
    return Context(digits, ROUND_HALF_UP, -limits.NUMBER_DIGITS, limits.NUMBER_DIGITS - 1, 1, 0, [], traps)


_EXACT = _context(_LONGEST_SPELLING)
_QUOTIENTS = _context(34)


def bounded(number: Number) -> Number:
    if isinstance(number, int):
        if -_CEILING < number < _CEILING:
            return number
    elif number.is_finite() and -limits.NUMBER_DIGITS <= number.adjusted() < limits.NUMBER_DIGITS:
        return number
    elif number.is_zero():
        return 0
    raise OverflowError


def read_number(text: str) -> Number:
    """The number that a text spells. Raises ValueError, with advice, unless it has one reading."""
    if len(text) > _LONGEST_SPELLING:
        raise ValueError("It is too long.")
    spelt = normalize("NFKC", text).strip().replace("−", "-")
    if _GROUPED.fullmatch(spelt):
        spelt = spelt.replace(",", "")
    # Normalising would turn 10² into 102.
    if not _SPELLING.fullmatch(spelt) or sum(map(str.isdecimal, text)) != sum(map(str.isdecimal, spelt)):
        if re.fullmatch(r"[+-]?[\d.]+,[\d,.]+", spelt):
            raise ValueError("A comma could mark thousands or decimals. Write it like 1000 or 1.5.")
        raise ValueError("Write it in digits, like 1000 or 1.5.")
    try:
        return bounded(int(spelt) if spelt.lstrip("+-").isdigit() else _EXACT.create_decimal(spelt))
    except ArithmeticError:
        raise ValueError("It is too large or too small to work with.") from None


def _exact(
    on_integers: Callable[[int, int], int], on_decimals: Callable[[Number, Number], Decimal]
) -> Callable[[Number, Number], Number]:
    def operate(left: Number, right: Number) -> Number:
        if type(left) is int and type(right) is int:
            result = on_integers(left, right)
            return result if -_CEILING < result < _CEILING else bounded(result)
        return on_decimals(left, right)

    return operate


def _floored_remainder(left: Number, right: Number) -> Decimal:
    """Takes the sign of the divisor, as it does between Python's integers and in a spreadsheet."""
    if not right:
        raise ZeroDivisionError
    rest = _EXACT.remainder(left, right)
    return _EXACT.add(rest, right) if rest and (rest < 0) != (right < 0) else rest


add = _exact(int.__add__, _EXACT.add)
subtract = _exact(int.__sub__, _EXACT.subtract)
multiply = _exact(int.__mul__, _EXACT.multiply)
remainder = _exact(int.__mod__, _floored_remainder)


def divide(left: Number, right: Number) -> Number:
    if not right:
        raise ZeroDivisionError
    if type(left) is int and type(right) is int and not left % right:
        return left // right
    return _QUOTIENTS.divide(left, right)


def rounded(number: Number, places: int = 0) -> Number:
    """Halves go away from zero."""
    result = _EXACT.quantize(number, _EXACT.scaleb(1, -places))
    return result if places > 0 else int(result)
