"""Which of the times in a text is the value of a `date` or `datetime` field."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

Time = dict[str, Any]

_CLOCK_GRAINS = ("second", "minute", "hour")
# "Tonight" runs past midnight, and is still one date.
_NIGHT = timedelta(hours=12)
_REFUSAL = re.compile(
    r"(?: (?:is|'s|would be|will be|i am|i'm|we are|we're|i|we|it|does|will|would))*"
    r" ?(?:not\b(?! only| a problem| until)|\w+n['’]t\b|cannot\b|no good|busy|bad\b|impossible|too \w+|out\b|away\b)"
    r"|(?:我们?|就|也|都|可能|恐怕|好像|家里)*(?:不(?!错|见不散)|没(?!有?问题|事|关系)|有事|太[早晚迟赶]|来不[及了]|很忙)",
    re.IGNORECASE,
)


def is_refused(text: str, end: int) -> bool:
    """Whether the words after a time rule it out: "tomorrow doesn't work", 明天不行."""
    return bool(_REFUSAL.match(text, end))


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
