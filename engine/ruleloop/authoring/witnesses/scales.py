"""Values of every ordered kind as ranks on one line, so that one piece of code can find what lies between two."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop import limits
from ruleloop.language.moments import instant
from ruleloop.language.numbers import Number, add, subtract
from ruleloop.language.operators import ratio, scaled
from ruleloop.rules.fast.plan import Family

_SECOND = timedelta(seconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rank_of(value: Any) -> Any:
    """Times count in seconds and dates in days. Anything else is its own rank."""
    match value:
        case datetime():
            return ratio(instant(value), _SECOND)
        case date():
            return value.toordinal()
        case timedelta():
            return ratio(value, _SECOND)
    return value


def value_at(rank: Any, family: Family, zone: ZoneInfo) -> Any:
    """None beyond the ends of the calendar."""
    with suppress(ArithmeticError, ValueError):
        match family:
            case "datetime":
                return (_EPOCH + scaled(_SECOND, rank)).astimezone(zone)
            case "date":
                return date.fromordinal(int(rank))
            case "duration":
                return scaled(_SECOND, rank)
        return rank
    return None


def around(rank: Number, *, whole: bool) -> list[Number]:
    """The rank, and its neighbours in the last digit that it is written with."""
    if whole:
        return [*([int(rank)] if rank == int(rank) else []), math.ceil(rank) - 1, math.floor(rank) + 1]
    with suppress(ArithmeticError):
        step = next(_steps(rank))
        return [rank, subtract(rank, step), add(rank, step)]
    return [rank]


def samples(marks: Sequence[Number], *, whole: bool) -> list[Number]:
    """In order: each mark that is a possible value, and a value from each stretch between and beyond them."""
    found = {min(around(marks[0], whole=whole))}
    for mark, following in zip(marks, [*marks[1:], math.inf], strict=True):
        if whole:
            found |= {math.ceil(mark), math.floor(mark) + 1}
            continue
        found.add(mark)
        with suppress(ArithmeticError):
            found.add(next((above for step in _steps(mark) if (above := add(mark, step)) < following), mark))
    return sorted(found)


def _steps(rank: Number) -> Iterator[Number]:
    places = 0 if isinstance(rank, int) else max(0, -int(rank.as_tuple().exponent))
    return (Decimal(f"1e-{finer}") if finer else 1 for finer in range(places, places + limits.NUMBER_DIGITS))
