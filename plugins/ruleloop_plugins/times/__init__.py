"""Reads times out of English and Chinese text. A grammar is loaded by the first message that may need it."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ruleloop_plugins.times.triggers import fold, languages_in

if TYPE_CHECKING:
    from ruleloop_plugins.times.reader import Reading


class TimeRange(NamedTuple):
    text: str
    start: datetime
    end: datetime
    """Exclusive."""
    grain: str


def read_times(text: str, now: datetime) -> list[TimeRange]:
    """The times that `text` names, in order. `now` is aware, and its zone is the user's."""
    return [TimeRange(**found) for found in _found(text, now)]


def _found(text: str, now: datetime) -> list[dict[str, Any]]:
    folded = fold(text)
    languages = languages_in(folded)
    if not languages:
        return []
    return [
        {"text": text[start:end], "start": span.start, "end": span.end, "grain": span.grain}
        for start, end, span in _reader()(folded, languages, now)
    ]


@cache
def _reader() -> "Callable[[str, tuple[str, ...], datetime], list[Reading]]":
    from ruleloop_plugins.times.reader import read

    return read


class Times:
    """`message.times`."""

    name = "times"
    returns: ClassVar[dict[str, Any]] = {
        "type": "array",
        "items": {
            "properties": {
                "text": {"type": "string"},
                "start": {"type": "string", "format": "date-time"},
                "end": {"type": "string", "format": "date-time"},
                "grain": {"enum": ["second", "minute", "hour", "day", "week", "month", "year", "range"]},
            }
        },
    }

    def __call__(self, text: str, now: datetime) -> list[dict[str, Any]]:
        return _found(text, now)
