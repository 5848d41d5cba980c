"""Turning what arrives from outside into engine values of a declared type, where that is unambiguous."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache
from typing import Any

from ruleloop import limits
from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import RuleloopError
from ruleloop.language.moments import as_date, as_datetime, read_moment
from ruleloop.language.numbers import Number, bounded, read_number
from ruleloop.language.types import ANY, Type
from ruleloop.language.values import composed, overlaps, show, to_text
from ruleloop.unicode import normalize

Fitter = Callable[[Any, tzinfo], Any]

_TRUTHS = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_LONGEST_NAME = 120


class Misfit(RuleloopError):
    """A value does not fit its type. `name` leads to it, as in `order.items[2].price`.

    A `complaint` that quotes the value comes with a `discreet` one that does not.
    """

    def __init__(self, name: str, complaint: str, discreet: str | None = None) -> None:
        super().__init__(name, complaint)
        self.name = name
        self.complaint = complaint
        self.discreet = discreet or complaint

    def __str__(self) -> str:
        name = self.name.removeprefix(".")[:_LONGEST_NAME]
        return f'"{name}" {self.complaint}' if name else f"The value {self.complaint}"

    def told_without(self, masked: Collection[str]) -> str:
        path = self.name.removeprefix(".").partition("[")[0]
        return str(Misfit(self.name, self.discreet) if overlaps((path,), masked) else self)


def fit(value: Any, type: Type, zone: tzinfo, name: str = "") -> Any:
    """`value` as an engine value of `type`, at every depth. A time with no zone is in `zone`. Raises Misfit."""
    return fitter(type, name)(value, zone)


@lru_cache(maxsize=1024)
def fitter(type: Type, name: str = "") -> Fitter:
    """`fit`, prepared for one field."""
    return _prepare(type, name)


def _prepare(wanted: Type, name: str) -> Fitter:
    if wanted.choices:
        return _choice_fitter(wanted, name)
    if wanted.kind == "array":
        return _array_fitter(wanted, name)
    if wanted.kind == "object":
        return _object_fitter(wanted, name)
    if wanted.kind == "any":
        return (lambda value, zone: _untyped(value, zone, name)) if name else _untyped
    return _scalar_fitter(wanted, name)


def _scalar_fitter(wanted: Type, name: str) -> Fitter:
    convert = _CONVERTERS[wanted.kind]

    def fit_slowly(value: Any, zone: tzinfo) -> Any:
        value = _untyped(value, zone, name)
        if value is None or (wanted.kind != "string" and _is_blank(value)):
            return None
        try:
            return convert(value, zone)
        except (ValueError, OverflowError) as advice:
            raise _misfit(name, wanted, value, str(advice)) from None

    def fit_string(value: Any, zone: tzinfo) -> Any:
        if type(value) is str:
            return value if value.isascii() else composed(value)
        return fit_slowly(value, zone)

    def fit_integer(value: Any, zone: tzinfo) -> Any:
        return value if type(value) is int and value.bit_length() < 64 else fit_slowly(value, zone)

    def fit_number(value: Any, zone: tzinfo) -> Any:
        if type(value) is int and value.bit_length() < 64:
            return value
        if type(value) is float and 1e-18 < abs(value) < 1e18:
            return Decimal(repr(value))
        return _exact_number(value, name) if type(value) is Decimal else fit_slowly(value, zone)

    def fit_boolean(value: Any, zone: tzinfo) -> Any:
        return value if type(value) is bool else fit_slowly(value, zone)

    def fit_datetime(value: Any, zone: tzinfo) -> Any:
        return value if type(value) is datetime and value.tzinfo else fit_slowly(value, zone)

    quick = {
        "string": fit_string,
        "integer": fit_integer,
        "number": fit_number,
        "boolean": fit_boolean,
        "datetime": fit_datetime,
    }
    return quick.get(wanted.kind, fit_slowly)


def _choice_fitter(wanted: Type, name: str) -> Fitter:
    exact = {choice for choice in wanted.choices if isinstance(choice, str)}
    by_spelling: dict[str, list[Any]] = {}
    for choice in wanted.choices:
        by_spelling.setdefault(_loosely(to_text(choice)), []).append(choice)

    def fit_choice(value: Any, zone: tzinfo) -> Any:
        if type(value) is str and value in exact:
            return value
        value = _untyped(value, zone, name)
        if value is not None and wanted.allows(value):
            return wanted.choices[wanted.choices.index(value)] if isinstance(value, Decimal) else value
        if value is None or _is_blank(value):
            return None
        spelling = "" if isinstance(value, (list, dict)) else _loosely(to_text(value))
        candidates = by_spelling.get(spelling) if spelling else None
        if candidates and len(candidates) == 1:
            return candidates[0]
        for convert in (_number, _boolean):
            with suppress(ValueError):
                if wanted.allows(converted := convert(value, zone)):
                    return fit_choice(converted, zone)
        raise _misfit(name, wanted, value, did_you_mean(spelling[:_LONGEST_NAME], exact))

    return fit_choice


def _array_fitter(wanted: Type, name: str) -> Fitter:
    fit_item = _prepare(wanted.items or ANY, "")

    def fit_array(value: Any, zone: tzinfo) -> Any:
        if isinstance(value, (list, tuple)):
            return _fit_items(value, fit_item, zone, name)
        return _nothing(value, wanted, zone, name)

    return fit_array


def _object_fitter(wanted: Type, name: str) -> Fitter:
    by_key = {key: _prepare(key_type, "") for key, key_type in wanted.keys.items()}

    def fit_object(value: Any, zone: tzinfo) -> Any:
        if type(value) is dict or isinstance(value, Mapping):
            return _fit_keys(value, by_key, _untyped, zone, name)
        return _nothing(value, wanted, zone, name)

    return fit_object


def _fit_items(items: list[Any] | tuple[Any, ...], fit_item: Fitter, zone: tzinfo, name: str) -> list[Any]:
    fitted: list[Any] = []
    try:
        for item in items:
            fitted.append(fit_item(item, zone))
    except Misfit as misfit:
        raise Misfit(f"{name}[{len(fitted)}]{misfit.name}", misfit.complaint, misfit.discreet) from None
    return fitted


def _fit_keys(
    value: Mapping[Any, Any], by_key: Mapping[str, Fitter], fit_other: Fitter, zone: tzinfo, name: str
) -> dict[str, Any]:
    fitted = {}
    for key, item in value.items():
        if key not in by_key and not (type(key) is str and key.isascii()):
            key = _fit_key(key, zone, name)
        try:
            fitted[key] = by_key.get(key, fit_other)(item, zone)
        except Misfit as misfit:
            raise Misfit(f"{name}.{key}{misfit.name}", misfit.complaint, misfit.discreet) from None
    return fitted


def _fit_key(key: Any, zone: tzinfo, name: str) -> str:
    try:
        return composed(key) if type(key) is str else _string(_untyped(key, zone, name), zone)
    except ValueError:
        raise Misfit(name, "has a key that is not text.") from None


def _nothing(value: Any, wanted: Type, zone: tzinfo, name: str) -> None:
    """What is not the container that was wanted may only be missing."""
    if value is not None and not _is_blank(value):
        raise _misfit(name, wanted, _untyped(value, zone, name))


def _untyped(value: Any, zone: tzinfo, name: str = "", depth: int = 0) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else composed(value)
    if value is None or kind is bool or (kind is int and value.bit_length() < 64):
        return value
    if kind is not dict and kind is not list:
        if isinstance(value, (int, float, Decimal)):
            return _exact_number(value, name)
        if not isinstance(value, (list, tuple, Mapping)):
            return _other_scalar(value, zone, name)
    if depth >= limits.NESTING:
        raise Misfit(name, f"is nested more than {limits.NESTING} levels deep, or holds itself.")
    if isinstance(value, (list, tuple)):
        return _fit_items(value, _untyped_at(depth + 1), zone, name)
    return _fit_keys(value, {}, _untyped_at(depth + 1), zone, name)


@cache
def _untyped_at(depth: int) -> Fitter:
    return lambda part, zone: _untyped(part, zone, "", depth)


def _exact_number(value: int | float | Decimal, name: str) -> Number:
    try:
        if type(value) is Decimal:
            return bounded(value)
        if isinstance(value, float):
            return bounded(Decimal(float.__repr__(value)))
        return bounded(int(value) if isinstance(value, int) else Decimal(value))
    except OverflowError:
        raise Misfit(name, f"must be a finite number of at most {limits.NUMBER_DIGITS} digits.") from None


def _other_scalar(value: Any, zone: tzinfo, name: str) -> Any:
    """Subclasses, such as a data frame's timestamps, become the plain class: operators go by exact class."""
    match value:
        case Enum():
            return _untyped(value.value, zone, name)
        case str():
            return composed(str.__str__(value))
        case datetime():
            return datetime.combine(datetime.date(value), datetime.time(value), value.tzinfo or zone)
        case date():
            return date(value.year, value.month, value.day)
        case timedelta():
            return timedelta(value.days, value.seconds, value.microseconds)
    raise Misfit(name, f"holds a {type(value).__name__}, which is not text, a number, a date, a list or an object.")


def _misfit(name: str, wanted: Type, value: Any, advice: str = "") -> Misfit:
    return Misfit(name, f"must be {wanted}, but it is {show(value)}. {advice}".rstrip(), f"must be {wanted}.")


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def _loosely(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())


# Converters take an engine value, and raise ValueError with advice if they have any.


def _string(value: Any, _zone: tzinfo) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if type(value) is Decimal:
        return f"{value:f}"
    if type(value) not in (str, int):
        raise ValueError("Put it in quotes.")
    return str(value)


def _number(value: Any, _zone: tzinfo) -> Number:
    if isinstance(value, str):
        return read_number(value)
    if isinstance(value, bool) or not isinstance(value, (int, Decimal)):
        raise ValueError
    return value


def _integer(value: Any, zone: tzinfo) -> int:
    number = _number(value, zone)
    if number != int(number):
        raise ValueError
    return int(number)


def _boolean(value: Any, _zone: tzinfo) -> bool:
    truth = _TRUTHS.get(_loosely(value)) if isinstance(value, str) else value
    if not isinstance(truth, bool):
        raise ValueError
    return truth


def _moment(value: Any, zone: tzinfo) -> date:
    if not isinstance(value, (str, date)):
        raise ValueError("Write it like 2027-03-02.")
    return read_moment(value, zone) if isinstance(value, str) else value


def _duration(value: Any, _zone: tzinfo) -> timedelta:
    if not isinstance(value, timedelta):
        raise ValueError
    return value


_CONVERTERS: Mapping[str, Fitter] = {
    "string": _string,
    "number": _number,
    "integer": _integer,
    "boolean": _boolean,
    "date": lambda value, zone: as_date(_moment(value, zone), zone),
    "datetime": lambda value, zone: as_datetime(_moment(value, zone), zone),
    "duration": _duration,
}
