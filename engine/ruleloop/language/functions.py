"""The functions that a condition may call."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce
from typing import Any

from ruleloop import limits
from ruleloop.diagnostics import ProblemError
from ruleloop.language import numbers, types
from ruleloop.language.moments import as_date, as_datetime, read_moment
from ruleloop.language.operators import ADD, EQUAL, LESS, described, negate, out_of_range, ratio, scaled
from ruleloop.language.types import ANY, BOOLEAN, DATE, DATETIME, INTEGER, MOMENTS, NUMBER, NUMERIC, STRING, Type
from ruleloop.language.values import KIND_WORDS, KINDS, Env, EvaluationError, Kind, composed, kind_of, show, to_text

Kinds = frozenset[Kind]

ANYTHING: Kinds = frozenset(KIND_WORDS)
ORDERED: Kinds = NUMERIC | MOMENTS | {"string", "duration"}
LIST: Kinds = frozenset({"array"})
TEXT: Kinds = frozenset({"string"})
TRUTH: Kinds = frozenset({"boolean"})
_OBJECT: Kinds = frozenset({"object"})
_AMOUNT: Kinds = NUMERIC | {"duration"}
_MOMENT: Kinds = MOMENTS | TEXT
_MOST_PLACES = 34


@dataclass(frozen=True, slots=True)
class Function:
    """`apply` takes the Env and then the arguments, none of them missing. The evaluator runs those that have none.

    `items` are the kinds that its list may hold. One that `gathers` takes its list's items as arguments too.
    """

    usage: str
    parameters: tuple[Kinds, ...]
    result: Type | Callable[[Sequence[Type]], Type]
    apply: Callable[..., Any] | None = None
    optional: int = 0
    items: Kinds | None = None
    gathers: bool = False

    def call(self, env: Env, arguments: Sequence[Any]) -> Any:
        assert self.apply
        for position, argument in enumerate(arguments):
            self.require(argument, self.parameters[position])
        if self.items:
            for item in arguments[0]:
                self.require(item, self.items)
        try:
            return self.apply(env, *arguments)
        except ArithmeticError as error:
            raise out_of_range(error) from None

    def require(self, value: Any, kinds: Kinds) -> None:
        if KINDS.get(type(value)) not in kinds and kind_of(value) not in kinds:
            raise EvaluationError(f"{self.usage} needs {in_words(kinds)}, but got {described(value)}.")


def in_words(kinds: Kinds) -> str:
    shown = kinds - {"integer"} if "number" in kinds else kinds
    return " or ".join(words for kind, words in KIND_WORDS.items() if kind in shown)


def _item_type(arguments: Sequence[Type]) -> Type:
    return arguments[0].items or ANY


def _amount_type(amount: Type) -> Type:
    return types.PLAIN_TYPES[amount.kind]


def _values_type(arguments: Sequence[Type]) -> Type:
    return types.list_type(() if arguments[0].open else arguments[0].keys.values())


def _extreme(name: str, *, largest: bool) -> Function:
    def apply(env: Env, items: list[Any]) -> Any:
        if not items:
            raise EvaluationError(f"An empty list has no {name}.")
        return reduce(lambda best, item: item if LESS(best, item, env.zone) is largest else best, items)

    return Function(f"{name}(list)", (LIST,), _item_type, apply, items=ORDERED, gathers=True)


def _sum(env: Env, items: list[Any]) -> Any:
    return reduce(lambda total, item: ADD(total, item, env.zone), items) if items else 0


def _absolute(_env: Env, amount: Any) -> Any:
    return negate(amount) if amount < type(amount)() else amount


def _round(_env: Env, number: numbers.Number, places: numbers.Number = 0) -> numbers.Number:
    if places != int(places):
        raise EvaluationError(f"A number cannot be rounded to {show(places)} places.")
    return numbers.rounded(number, int(places))


def _fixed(env: Env, number: numbers.Number, places: numbers.Number) -> str:
    if not 0 <= places <= _MOST_PLACES:
        raise EvaluationError(f"A number is written with 0 to {_MOST_PLACES} places, and not {show(places)}.")
    whole, _, fraction = to_text(_round(env, number, places)).partition(".")
    return f"{whole}.{fraction.ljust(int(places), '0')}".removesuffix(".")


def _count(env: Env, items: list[Any], wanted: Any) -> int:
    return sum(EQUAL(item, wanted, env.zone) for item in items)


def _number(_env: Env, value: numbers.Number | str) -> numbers.Number:
    try:
        return numbers.read_number(value) if isinstance(value, str) else value
    except ValueError as advice:
        raise EvaluationError(f"{show(value)} is not a number. {advice}") from None


def _moment(env: Env, value: date | str) -> date:
    try:
        return read_moment(value, env.zone) if isinstance(value, str) else value
    except ValueError as advice:
        raise EvaluationError(f"{show(value)} is not a date. {advice}") from None


def _date(env: Env, *parts: Any) -> date:
    if len(parts) == 1 and kind_of(parts[0]) in _MOMENT:
        return as_date(_moment(env, parts[0]), env.zone)
    with suppress(TypeError, ValueError):
        return date(*parts)
    raise EvaluationError(f"There is no date {show(list(parts), bare=True)}.")


def _calendar(name: str, read: Callable[[Any], int]) -> Function:
    def apply(env: Env, value: date | str) -> int:
        return read(as_datetime(_moment(env, value), env.zone).astimezone(env.zone))

    return Function(f"{name}(moment)", (_MOMENT,), INTEGER, apply)


def _unit(name: str) -> Function:
    """`days(7)` is a length of time, and `days(length)` is how many days that is."""
    unit = timedelta(**{name: 1})
    return Function(
        f"{name}(number)",
        (_AMOUNT,),
        lambda given: {"duration": NUMBER, "any": ANY}.get(given[0].kind, types.DURATION),
        lambda _, amount: ratio(amount, unit) if isinstance(amount, timedelta) else scaled(unit, amount),
    )


def compile_pattern(pattern: str) -> Callable[[str], bool]:
    """Raises ProblemError. Few rulesets use `matches`, so the others never load a pattern engine for it."""
    from ruleloop.text.patterns import exact_matcher

    return exact_matcher(pattern)


def _matches(_env: Env, text: str, pattern: str) -> bool:
    try:
        return compile_pattern(pattern)(text)
    except ProblemError as error:
        raise EvaluationError(str(error)) from None


def _join(env: Env, items: list[Any], separator: str = ", ") -> str:
    texts = [to_text(item, env.zone) for item in items]
    if sum(map(len, texts)) + len(separator) * len(texts) > limits.COMPUTED_LENGTH:
        raise OverflowError
    return composed(separator.join(texts))


def _on_text(name: str, change: Callable[[str], str]) -> Function:
    return Function(f"{name}(text)", (TEXT,), STRING, lambda _, text: composed(change(text)))


SOURCES = ("config", "caller", "tool", "rule", "user", "document", "memory", "model")

FUNCTIONS: Mapping[str, Function] = {
    function.usage.partition("(")[0]: function
    for function in (
        Function("len(list)", (LIST | TEXT | _OBJECT,), INTEGER, lambda _, value: len(value)),
        Function("count(list, item)", (LIST, ANYTHING), INTEGER, _count, items=ANYTHING),
        Function("sum(list)", (LIST,), lambda given: _amount_type(_item_type(given)), _sum, items=_AMOUNT),
        _extreme("min", largest=False),
        _extreme("max", largest=True),
        Function("any(list)", (LIST,), BOOLEAN, items=TRUTH),
        Function("all(list)", (LIST,), BOOLEAN, items=TRUTH),
        Function("keys(object)", (_OBJECT,), types.list_type([STRING]), lambda _, value: list(value)),
        Function("values(object)", (_OBJECT,), _values_type, lambda _, value: list(value.values())),
        Function("join(list, separator)", (LIST, TEXT), STRING, _join, optional=1, items=ANYTHING),
        Function("abs(number)", (_AMOUNT,), lambda given: _amount_type(given[0]), _absolute),
        Function(
            "round(number, places)",
            (NUMERIC, NUMERIC),
            lambda given: INTEGER if len(given) == 1 else NUMBER,
            _round,
            optional=1,
        ),
        Function("fixed(number, places)", (NUMERIC, NUMERIC), STRING, _fixed),
        Function("floor(number)", (NUMERIC,), INTEGER, lambda _, number: math.floor(number)),
        Function("ceil(number)", (NUMERIC,), INTEGER, lambda _, number: math.ceil(number)),
        Function("number(text)", (TEXT | NUMERIC,), NUMBER, _number),
        Function("text(value)", (ANYTHING,), STRING, lambda env, value: to_text(value, env.zone)),
        _on_text("lower", str.lower),
        _on_text("upper", str.upper),
        _on_text("trim", str.strip),
        Function("startswith(text, start)", (TEXT, TEXT), BOOLEAN, lambda _, text, start: text.startswith(start)),
        Function("endswith(text, end)", (TEXT, TEXT), BOOLEAN, lambda _, text, end: text.endswith(end)),
        Function("matches(text, pattern)", (TEXT, TEXT), BOOLEAN, _matches),
        Function("now()", (), DATETIME, lambda env: env.now),
        Function("today()", (), DATE, lambda env: as_date(env.now, env.zone)),
        Function("date(moment)", (_MOMENT | NUMERIC, NUMERIC, NUMERIC), DATE, _date, optional=2),
        Function("datetime(moment)", (_MOMENT,), DATETIME, lambda env, on: as_datetime(_moment(env, on), env.zone)),
        *(_unit(name) for name in ("weeks", "days", "hours", "minutes", "seconds")),
        _calendar("year", lambda moment: moment.year),
        _calendar("month", lambda moment: moment.month),
        _calendar("day", lambda moment: moment.day),
        _calendar("hour", lambda moment: moment.hour),
        _calendar("weekday", lambda moment: moment.isoweekday()),
        Function("source(field)", (ANYTHING,), Type("string", SOURCES)),
    )
}
