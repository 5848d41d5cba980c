"""The engine's values, and how they leave it.

A value is None (missing), a bool, an int or Decimal, composed text, a date, an aware datetime, a timedelta,
a list or a dict. Nothing changes a value once it is made.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from ruleloop.errors import RuleloopError
from ruleloop.language.moments import duration_text, iso_duration, moment_text
from ruleloop.unicode import normalize

Kind = Literal["string", "number", "integer", "boolean", "date", "datetime", "duration", "array", "object", "any"]
Facts = Mapping[str, Any]

KINDS: Mapping[type, Kind] = {
    str: "string",
    Decimal: "number",
    int: "integer",
    bool: "boolean",
    date: "date",
    datetime: "datetime",
    timedelta: "duration",
    list: "array",
    dict: "object",
}
KIND_WORDS: Mapping[Kind, str] = {
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "date": "a date",
    "datetime": "a date and time",
    "duration": "a length of time",
    "array": "a list",
    "object": "an object",
    "any": "any value",
}

MASK = "****"

_SHOWN_CHARACTERS = 80
_SURROGATE = re.compile("[\ud800-\udfff]")


class EvaluationError(RuleloopError):
    """A condition or template could not be worked out from these values."""


@dataclass(frozen=True, slots=True)
class Unknown:
    """A result that depends on fields with no value. `missing` holds their dotted names, in reading order."""

    missing: tuple[str, ...]

    @staticmethod
    def among(results: Iterable[Any]) -> Unknown:
        """What all the unknown ones of these results lack."""
        paths = (path for result in results if isinstance(result, Unknown) for path in result.missing)
        return Unknown(tuple(dict.fromkeys(paths)))

    def __bool__(self) -> bool:
        raise TypeError("An unknown result is neither true nor false")


def _no_source(_path: str) -> None:
    return None


class Env(Struct, frozen=True):
    """What a condition reads besides the facts. `source` tells who set the field with a dotted name.

    What is read from a `masked` name is hidden in explanations and in all that is said, and whole everywhere else.
    """

    now: datetime
    zone: ZoneInfo
    source: Callable[[str], str | None] = _no_source
    masked: frozenset[str] = frozenset()


# For working out constants, which never read the clock.
TIMELESS = Env(datetime.min.replace(tzinfo=UTC), ZoneInfo("UTC"))


def overlaps(paths: Iterable[str], others: Collection[str]) -> bool:
    """Whether a dotted name of one group is, holds or lies in one of the other."""
    for path in paths if others else ():
        for other in others:
            if f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}."):
                return True
    return False


def kind_of(value: Any) -> Kind:
    return KINDS.get(type(value)) or ("object" if isinstance(value, Mapping) else "any")


def composed(text: str) -> str:
    """Text in the one form in which the engine holds it."""
    if text.isascii():
        return text
    # No surrogate is printable, and asking that is quicker than a search.
    return normalize("NFC", text if text.isprintable() else _SURROGATE.sub("\ufffd", text))


def to_plain(value: Any) -> Any:
    """A value as JSON holds it, sharing nothing with the original."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return iso_duration(value)
    if isinstance(value, Mapping):
        return {key: to_plain(item) for key, item in value.items()}
    return value


def to_text(value: Any, zone: tzinfo | None = None) -> str:
    """A value as a reply says it. Times are told in `zone`, or else in their own."""
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        return value
    match value:
        case Decimal():
            digits = f"{value:f}" if value else "0"
            return digits.rstrip("0").removesuffix(".") if "." in digits else digits
        case bool():
            return "true" if value else "false"
        case date():
            return moment_text(value, zone)
        case timedelta():
            return duration_text(value)
        case list():
            return ", ".join(to_text(item, zone) for item in value if item is not None)
        case Mapping():
            return ", ".join(f"{key}: {to_text(item, zone)}" for key, item in value.items() if item is not None)
    return "" if value is None else str(value)


def show(value: Any, zone: tzinfo | None = None, *, bare: bool = False) -> str:
    """A value as an explanation shows it: quoted, clipped and on one line. A `bare` list has no brackets."""
    shown = ""
    for piece in _items(value, zone) if bare and isinstance(value, list) else _pieces(value, zone):
        if len(shown) > _SHOWN_CHARACTERS:
            return f"{shown}…"
        shown += piece
    return shown


def _pieces(value: Any, zone: tzinfo | None) -> Iterator[str]:
    if isinstance(value, str):
        clipped = value if len(value) <= _SHOWN_CHARACTERS else f"{value[:_SHOWN_CHARACTERS]}…"
        yield json.dumps(composed(clipped), ensure_ascii=False)
    elif isinstance(value, list):
        yield "["
        yield from _items(value, zone)
        yield "]"
    elif isinstance(value, Mapping):
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            yield f"{', ' if position else ''}{str(key)[:_SHOWN_CHARACTERS]}: "
            yield from _pieces(item, zone)
        yield "}"
    else:
        yield "null" if value is None else to_text(value, zone)


def _items(items: list[Any], zone: tzinfo | None) -> Iterator[str]:
    for position, item in enumerate(items):
        if position:
            yield ", "
        yield from _pieces(item, zone)
