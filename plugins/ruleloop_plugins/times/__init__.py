"""Reads times out of English and Chinese text. A grammar is loaded by the first message that may need it."""

from datetime import datetime
from typing import NamedTuple

from ruleloop_plugins.times.triggers import fold, languages_in


class TimeRange(NamedTuple):
    text: str
    start: datetime
    end: datetime
    """Exclusive."""
    grain: str
    """second, minute, hour, day, week, month, year or range."""


def read_times(text: str, now: datetime) -> list[TimeRange]:
    """The times that `text` names, in order. `now` is aware, and its zone is the user's."""
    folded = fold(text)
    languages = languages_in(folded)
    if not languages:
        return []
    from ruleloop_plugins.times.reader import read

    return [TimeRange(text[start:end], *span) for start, end, span in read(folded, languages, now)]
