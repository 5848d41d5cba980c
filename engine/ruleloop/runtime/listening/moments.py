"""Which of the times in a text is the value of a `date` or `datetime` field."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

Time = dict[str, Any]

_CLOCK_GRAINS = ("second", "minute", "hour")
# "Tonight" runs past midnight, and is still one date.
_NIGHT = timedelta(hours=12)


def only_moment(times: Sequence[Time], kind: str) -> date | None:
    """The one time that is named, if it is as exact as the field: "next week" is no date, and "Friday" no datetime."""
    if not times:
        return None
    finest = min(times, key=lambda each: each["end"] - each["start"])
    start: datetime = finest["start"]
    if kind == "datetime":
        agreed = all(each["start"] <= start < each["end"] for each in times)
        return start if agreed and finest["grain"] in _CLOCK_GRAINS else None
    agreed = all(each["start"].date() == start.date() or each["start"] <= start < each["end"] for each in times)
    return start.date() if agreed and (finest["grain"] == "day" or finest["end"] - start <= _NIGHT) else None
