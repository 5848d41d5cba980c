"""What each operator means: the one table that the checker, the evaluator, closures and tables share.

`ARITHMETIC[type(node.op)]` and `COMPARISONS[type(op)]` take `(left, right, zone)`, with neither value missing,
and raise EvaluationError. Two values whose classes are `_PEERS` compare as Python compares them.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import product
from typing import Any

from ruleloop import limits
from ruleloop.language import numbers
from ruleloop.language.moments import as_date, as_datetime, instant, later, read_moment
from ruleloop.language.values import KIND_WORDS, KINDS, EvaluationError, Kind, composed, kind_of, show

Operation = Callable[[Any, Any, tzinfo], Any]
Case = tuple[Kind, Operation]

MICROSECOND = timedelta(microseconds=1)
NUMBERS: frozenset[type] = frozenset({int, Decimal})
_PEERS = dict.fromkeys(NUMBERS, NUMBERS) | {kind: frozenset({kind}) for kind in (str, date, timedelta)}
_NO_PEERS: frozenset[type] = frozenset()

SYMBOLS: Mapping[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Mod: "%",
}
ON_NUMBERS: Mapping[type[ast.operator], Callable[[Any, Any], numbers.Number]] = {
    ast.Add: numbers.add,
    ast.Sub: numbers.subtract,
    ast.Mult: numbers.multiply,
    ast.Div: numbers.divide,
    ast.Mod: numbers.remainder,
}
ORDERINGS: Mapping[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def described(value: Any) -> str:
    """A value with its kind, for an error about kinds."""
    kind = kind_of(value)
    return show(value) if kind in ("boolean", "any") else f"{KIND_WORDS[kind]} ({show(value)})"


def out_of_range(error: ArithmeticError) -> EvaluationError:
    if isinstance(error, ZeroDivisionError):
        return EvaluationError("Nothing can be divided by zero.")
    return EvaluationError("The result is too large or too small to work with.")


def scaled(duration: timedelta, factor: numbers.Number) -> timedelta:
    return int(numbers.rounded(numbers.multiply(duration // MICROSECOND, factor))) * MICROSECOND


def ratio(duration: timedelta, unit: timedelta) -> numbers.Number:
    return numbers.divide(duration // MICROSECOND, unit // MICROSECOND)


def negate(value: Any) -> Any:
    if type(value) is Decimal:
        return value.copy_negate()
    if type(value) not in (int, timedelta):
        raise EvaluationError(f"Only a number can be negative, and this is {described(value)}.")
    try:
        return -value
    except OverflowError as error:
        raise out_of_range(error) from None


def item_of(owner: Any, key: Any) -> Any:
    """What `owner[key]` is, or None if there is no such item."""
    if type(owner) is list:
        if type(key) in NUMBERS and key == int(key):
            return owner[int(key)] if -len(owner) <= key < len(owner) else None
    elif kind_of(owner) == "object" and type(key) in (str, int):
        return owner.get(str(key))
    raise EvaluationError(f"There is no way to look up {described(key)} in {described(owner)}.")


def _joined(left: Any, right: Any, _zone: tzinfo) -> Any:
    if len(left) + len(right) > limits.COMPUTED_LENGTH:
        raise OverflowError
    return composed(left + right) if isinstance(left, str) else left + right


def _moved(moment: date, duration: timedelta, _zone: tzinfo) -> date:
    if isinstance(moment, datetime):
        return later(moment, duration)
    if duration.seconds or duration.microseconds:
        raise EvaluationError("A date moves only by whole days. Use datetime(...) to give it a time of day.")
    return moment + duration


def _elapsed(left: date, right: date, zone: tzinfo) -> timedelta:
    if type(left) is date and type(right) is date:
        return left - right
    return instant(as_datetime(left, zone)) - instant(as_datetime(right, zone))


def _numeric(op: type[ast.operator]) -> dict[tuple[Kind, Kind], Case]:
    on_numbers = ON_NUMBERS[op]
    kinds: tuple[Kind, ...] = ("integer", "number")
    return {
        (left, right): (
            "integer" if left == right == "integer" and op is not ast.Div else "number",
            lambda left, right, _: on_numbers(left, right),
        )
        for left in kinds
        for right in kinds
    }


# For each operator, the kinds that it takes, with the kind of the result and how to get it.
CASES: Mapping[type[ast.operator], Mapping[tuple[Kind, Kind], Case]] = {
    ast.Add: {
        **_numeric(ast.Add),
        ("string", "string"): ("string", _joined),
        ("array", "array"): ("array", _joined),
        ("duration", "duration"): ("duration", lambda left, right, _: left + right),
        ("date", "duration"): ("date", _moved),
        ("datetime", "duration"): ("datetime", _moved),
        ("duration", "date"): ("date", lambda left, right, zone: _moved(right, left, zone)),
        ("duration", "datetime"): ("datetime", lambda left, right, zone: _moved(right, left, zone)),
    },
    ast.Sub: {
        **_numeric(ast.Sub),
        ("duration", "duration"): ("duration", lambda left, right, _: left - right),
        ("date", "duration"): ("date", lambda left, right, zone: _moved(left, -right, zone)),
        ("datetime", "duration"): ("datetime", lambda left, right, zone: _moved(left, -right, zone)),
        ("date", "date"): ("duration", _elapsed),
        ("date", "datetime"): ("duration", _elapsed),
        ("datetime", "date"): ("duration", _elapsed),
        ("datetime", "datetime"): ("duration", _elapsed),
    },
    ast.Mult: {
        **_numeric(ast.Mult),
        ("duration", "integer"): ("duration", lambda left, right, _: scaled(left, right)),
        ("duration", "number"): ("duration", lambda left, right, _: scaled(left, right)),
        ("integer", "duration"): ("duration", lambda left, right, _: scaled(right, left)),
        ("number", "duration"): ("duration", lambda left, right, _: scaled(right, left)),
    },
    ast.Div: {
        **_numeric(ast.Div),
        ("duration", "duration"): ("number", lambda left, right, _: ratio(left, right)),
        ("duration", "integer"): ("duration", lambda left, right, _: scaled(left, numbers.divide(1, right))),
        ("duration", "number"): ("duration", lambda left, right, _: scaled(left, numbers.divide(1, right))),
    },
    ast.Mod: _numeric(ast.Mod),
}


def _arithmetic(op: type[ast.operator]) -> Operation:
    by_class = {
        (left, right): case[1]
        for left, right in product(KINDS, repeat=2)
        if (case := CASES[op].get((KINDS[left], KINDS[right])))
    }

    def calculate(left: Any, right: Any, zone: tzinfo) -> Any:
        operation = by_class.get((type(left), type(right)))
        if operation is None:
            left, right = _with_moments(left, right, zone, (date, timedelta))
            operation = by_class.get((type(left), type(right)))
        if operation is None:
            raise EvaluationError(f"{SYMBOLS[op]} does not work between {described(left)} and {described(right)}.")
        try:
            return operation(left, right, zone)
        except ArithmeticError as error:
            raise out_of_range(error) from None

    return calculate


def _with_moments(left: Any, right: Any, zone: tzinfo, partners: tuple[type, ...] = (date,)) -> tuple[Any, Any]:
    """JSON has no dates, so untyped text that meets one is read as one."""
    try:
        if type(left) is str and isinstance(right, partners):
            return read_moment(left, zone), right
        if type(right) is str and isinstance(left, partners):
            return left, read_moment(right, zone)
    except ValueError:
        pass
    return left, right


def _keys(left: Any, right: Any, zone: tzinfo) -> tuple[Any, Any] | None:
    """Stand-ins that Python orders as the language orders these values, or None if they have no order."""
    if type(right) in _PEERS.get(type(left), _NO_PEERS):
        return left, right
    left, right = _with_moments(left, right, zone)
    if type(left) is datetime and type(right) is datetime:
        return instant(left), instant(right)
    if isinstance(left, date) and isinstance(right, date):
        try:
            return as_date(left, zone), as_date(right, zone)
        except OverflowError as error:
            raise out_of_range(error) from None
    return None


def _same(left: Any, right: Any, zone: tzinfo) -> bool | None:
    """Whether two values are equal, or None if they are of kinds that cannot be compared."""
    if keys := _keys(left, right, zone):
        return bool(keys[0] == keys[1])
    kind = kind_of(left)
    if kind != kind_of(right):
        return None
    if kind == "array":
        return len(left) == len(right) and all(_same(*pair, zone) for pair in zip(left, right, strict=True))
    if kind == "object":
        return all(_same(left.get(key), right.get(key), zone) for key in {*left, *right})
    return left is right


def _incomparable(left: Any, right: Any) -> EvaluationError:
    return EvaluationError(f"There is no way to compare {described(left)} with {described(right)}.")


def _equal(left: Any, right: Any, zone: tzinfo) -> bool:
    same = left == right if type(right) in _PEERS.get(type(left), _NO_PEERS) else _same(left, right, zone)
    if same is None:
        raise _incomparable(left, right)
    return same


def _ordering(holds: Callable[[Any, Any], bool]) -> Operation:
    def compare(left: Any, right: Any, zone: tzinfo) -> bool:
        if type(right) in _PEERS.get(type(left), _NO_PEERS):
            return holds(left, right)
        if keys := _keys(left, right, zone):
            return holds(*keys)
        raise _incomparable(left, right)

    return compare


def _within(item: Any, whole: Any, zone: tzinfo) -> bool:
    """A list of mixed kinds is searched, but one with nothing of the item's kind is an error. Nulls are passed over."""
    if type(whole) is not list:
        if type(item) is str and type(whole) is str:
            return item in whole
        if type(item) is str and kind_of(whole) == "object":
            return whole.get(item) is not None
        raise EvaluationError(f"There is no way to look for {described(item)} in {described(whole)}.")
    if type(item) is str and item in whole:
        return True
    if _PEERS.get(type(item), _NO_PEERS).issuperset(map(type, whole)):
        return item in whole
    outcomes = {_same(item, member, zone) for member in whole if member is not None}
    if outcomes == {None}:
        raise _incomparable(item, next(member for member in whole if member is not None))
    return True in outcomes


ARITHMETIC: Mapping[type[ast.operator], Operation] = {op: _arithmetic(op) for op in CASES}
COMPARISONS: Mapping[type[ast.cmpop], Operation] = {
    ast.Eq: _equal,
    ast.NotEq: lambda left, right, zone: not _equal(left, right, zone),
    ast.In: _within,
    ast.NotIn: lambda item, whole, zone: not _within(item, whole, zone),
    **{op: _ordering(holds) for op, holds in ORDERINGS.items()},
}
ADD = ARITHMETIC[ast.Add]
EQUAL = COMPARISONS[ast.Eq]
LESS = COMPARISONS[ast.Lt]
