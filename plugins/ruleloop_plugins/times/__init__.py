"""Reads times out of English and Chinese text. A grammar is loaded by the first message that may need it."""

from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from ruleloop_plugins.times.triggers import fold, languages_in


class TimeRange(NamedTuple):
    text: str
    start: datetime
    end: datetime
    """Exclusive."""
    grain: str


def read_times(text: str, now: datetime) -> list[TimeRange]:
    """The times that `text` names, in order. `now` is aware, and its zone is the user's."""
    folded = fold(text)
    languages = languages_in(folded)
    if not languages:
        return []
    from ruleloop_plugins.times.reader import read

    return [TimeRange(text[start:end], *span) for start, end, span in read(folded, languages, now)]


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
        return [found._asdict() for found in read_times(text, now)]
