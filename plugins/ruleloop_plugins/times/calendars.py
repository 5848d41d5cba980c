"""Places a phrase on the calendar and the clock of the user's zone."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta, weekday

from ruleloop_plugins.times.phrases import FUTURE, NIGHT, PAST, Length, Phrase

DAY = timedelta(days=1)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_CLOCK_GRAINS = (("hour", 3600), ("minute", 60), ("second", 1))
_PARTS = {
    "month": {"early": (0, 10), "mid": (10, 20), "late": (20, 31), "first half": (0, 15), "second half": (15, 31)},
    "year": {"early": (0, 3), "mid": (4, 8), "late": (9, 12)},
}
# A date this close to today is meant whatever the tense: "I was told it comes on 12 March".
_CLOSE = timedelta(days=31)
# With no tense, a date this recent is meant rather than next year's: "my order of 3 March".
_RECENT = timedelta(days=62)


class Span(NamedTuple):
    start: datetime
    end: datetime
    grain: str


def place(phrase: Phrase, now: datetime, tense: int = 0) -> Span | None:
    """The likeliest of the times that the phrase could mean."""
    spans = candidates(phrase, now, now)
    cycle = _cycle(phrase)
    if phrase.clock and cycle in ("year", "month") and _is_skipped(phrase, spans, now, tense):
        return None
    if phrase.offset and spans:  # in "a week from Friday", it is the Friday that is near
        now = _moved(now, phrase.offset)
    if phrase.way:
        return _pick([span for span in spans if not span.start <= now < span.end], now, phrase.way)
    if phrase.clock and cycle != "day":
        spans = _one_a_day(spans, now, tense)
    elif phrase.clock:  # 1 to 6 are in the afternoon
        spans = [span for span in spans if not 1 <= span.start.hour <= 6] or spans
    if not (cycle and spans):
        return spans[0] if spans else None

    def distance(span: Span) -> timedelta:
        return max(span.start - now, now - span.end)

    nearest = min(spans, key=distance)
    if cycle == "year" and distance(nearest) < (_CLOSE if tense else _RECENT):
        return nearest
    if tense == PAST and cycle == "week" and not phrase.weekend:
        spans = [span for span in spans if span.start.date() != now.date()]
    return _pick(spans, now, tense or FUTURE) or (None if tense else nearest)


def candidates(phrase: Phrase, now: datetime, around: datetime) -> list[Span]:
    """Every time near `around` that the phrase could mean, in order."""
    with suppress(ValueError, OverflowError):  # beyond the calendar
        if phrase.window or (phrase.shift and (phrase.shift.seconds or not any(phrase.shift))):
            return _from_now(phrase, now)
        return list(_on_the_calendar(phrase, now.date(), now.hour, around.date(), now.tzinfo))
    return []


@lru_cache(maxsize=4096)
def _on_the_calendar(phrase: Phrase, today: date, hour: int, around: date, zone: tzinfo) -> tuple[Span, ...]:
    """Users name the same few times all day, and nothing finer than the hour bears on these."""
    spans: list[Span] = []
    for frame in _frames(phrase, datetime.combine(today, time(hour), zone), datetime.combine(around, time(), zone)):
        with suppress(ValueError):  # not in this frame: 29 February, or the wrong weekday
            spans += _times(phrase, _days(phrase, frame))
    return tuple(spans)


def _is_skipped(phrase: Phrase, spans: list[Span], now: datetime, tense: int) -> bool:
    """A time that the clocks skip on the date meant is not that of another year or month."""
    day = place(phrase._replace(clock=None, meridiem=None, period=None, padded=None), now, tense)
    return day is not None and not any(day.start <= span.start < day.end + DAY for span in spans)


def _pick(spans: list[Span], now: datetime, way: int) -> Span | None:
    if way == PAST:
        return next((span for span in reversed(spans) if span.start <= now), None)
    return next((span for span in spans if span.end > now), None)


def _one_a_day(spans: list[Span], now: datetime, tense: int) -> list[Span]:
    """With no am or pm, 1 to 6 are in the afternoon, and 7 to 11 in the morning unless today's has gone."""
    chosen: dict[object, Span] = {}
    for span in spans:
        day = span.start.date()
        early = chosen.get(day)
        if not early or early.start.hour <= 6 or (day == now.date() and early.end <= now and tense != PAST):
            chosen[day] = span
    return list(chosen.values())


def _cycle(phrase: Phrase) -> str | None:
    """How often the phrase comes round, if it does."""
    if phrase.relative or phrase.shift or phrase.window or phrase.year is not None:
        return None
    if phrase.months or phrase.easter is not None:
        return "year"
    if phrase.day is not None or phrase.nth or phrase.part:
        return "month"
    return "week" if phrase.weekday is not None or phrase.weekend else "day"


def _moved(moment: datetime, by: Length) -> datetime:
    on_the_calendar = moment + relativedelta(months=by.months, days=by.days) if by.months or by.days else moment
    return (on_the_calendar.astimezone(UTC) + timedelta(seconds=by.seconds)).astimezone(moment.tzinfo)


def _from_now(phrase: Phrase, now: datetime) -> list[Span]:
    if len(phrase.said()) > 1 or phrase.window == Length():
        return []
    if phrase.window:
        then = _moved(now, phrase.window)
        return [Span(then, now, "range") if min(phrase.window) < 0 else Span(now, then, "range")]
    assert phrase.shift
    start = _moved(now.replace(microsecond=0), phrase.shift)
    grain, seconds = _CLOCK_GRAINS[1 if phrase.shift.seconds and not phrase.shift.seconds % 60 else 2]
    return [Span(start, _moved(start, Length(seconds=seconds)), grain)]


def _frame(unit: str, moment: datetime, offset: int = 0) -> Span:
    """The day, week, month, quarter or year that is `offset` of them from the one that holds `moment`."""
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "day":
        return Span(day + offset * DAY, day + (offset + 1) * DAY, unit)
    if unit == "week":
        monday = day + (7 * offset - day.weekday()) * DAY
        return Span(monday, monday + 7 * DAY, unit)
    size = _MONTHS[unit]
    start = day + relativedelta(day=1, months=size * offset - (day.month - 1) % size)
    return Span(start, start + relativedelta(months=size), "range" if unit == "quarter" else unit)


def _frames(phrase: Phrase, now: datetime, around: datetime) -> list[Span]:
    if phrase.shift:
        weeks = phrase.weekday is not None and not phrase.shift.months and not phrase.shift.days % 7
        return [] if phrase.relative else [_frame("week" if weeks else "day", _moved(now, phrase.shift))]
    if phrase.relative:
        unit, offset = phrase.relative
        # Just after midnight, "tonight at 2" is still this night.
        if (unit, offset) == ("day", 0) and phrase.period == NIGHT and phrase.clock and now.hour < phrase.clock[0] < 5:
            offset = -1
        return [_frame(unit, now, offset)]
    if phrase.year is not None:
        return [_frame("year", now, phrase.year - now.year)]
    cycle = _cycle(phrase)
    assert cycle
    reach = 4 if (phrase.months, phrase.day) == ((2, 1), 29) else 3 if cycle == "month" else 1
    return [_frame(cycle, around, offset) for offset in range(-reach, reach + 1)]


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("The parts of the phrase don't fit together.")


def _days(phrase: Phrase, span: Span) -> Span:
    """Narrow a frame by each thing said of the date. What is said of a single day must be true of it."""
    _require(phrase.year is None or (phrase.year == span.start.year and span.grain in ("year", "day")))
    if phrase.weekday is not None and span.grain == "week":
        span = _frame("day", span.start, phrase.weekday)
    if phrase.months and span.grain == "year":
        first, count = phrase.months
        start = span.start.replace(month=first)
        span = Span(start, start + relativedelta(months=count), "month" if count == 1 else "range")
    elif phrase.months:
        _require(span.grain == "day" and phrase.months == (span.start.month, 1))
    if phrase.easter is not None:
        _require(span.grain == "year")
        sunday = easter(span.start.year)
        span = _frame("day", span.start.replace(month=sunday.month, day=sunday.day), phrase.easter)
    if phrase.nth:
        nth, name, later = phrase.nth
        found = span.start + relativedelta(day=1 if nth > 0 else 31, weekday=weekday(name, nth))
        _require(span.grain == "month" and found.month == span.start.month)
        span = _frame("day", found, later)
    if phrase.day is not None and span.grain == "month":
        span = _frame("day", span.end - DAY if phrase.day == -1 else span.start.replace(day=phrase.day))
    elif phrase.day is not None:
        _require(span.grain == "day" and span.start.day == phrase.day)
    if phrase.weekday is not None:
        _require(span.grain == "day" and span.start.weekday() == phrase.weekday)
    elif phrase.weekend:
        _require(span.grain == "week")
        span = Span(span.end - 2 * DAY, span.end, "range")
    if phrase.part:
        _require(phrase.part in _PARTS.get(span.grain, ()))
        step = relativedelta(days=1) if span.grain == "month" else relativedelta(months=1)
        first, last = _PARTS[span.grain][phrase.part]
        span = Span(span.start + step * first, min(span.start + step * last, span.end), "range")
    return span


def _times(phrase: Phrase, span: Span) -> Iterator[Span]:
    """Narrow a day to the time of day. Sums with `timedelta` are on the wall clock, as people's are."""
    if phrase.offset:
        _require(span.grain == "day" and not phrase.offset.seconds and len(phrase.said()) > 1)
        span = _frame("day", _moved(span.start, phrase.offset))
    if phrase.clock:
        _require(span.grain == "day")
        hour, minute, second = (*phrase.clock, 0, 0)[:3]
        _require(0 <= minute < 60 and second < 60)
        grain, seconds = _CLOCK_GRAINS[len(phrase.clock) - 1]
        for each in _hours(phrase, hour):
            start = span.start + timedelta(hours=each, minutes=minute, seconds=second)
            if _moved(start, Length()).time() == start.time():  # or the clocks skipped it
                yield Span(start, _moved(start, Length(seconds=seconds)), grain)
        return
    _require(phrase.meridiem is None)
    if phrase.period:
        _require(span.grain == "day")
        span = Span(
            span.start + timedelta(hours=phrase.period.start), span.start + timedelta(hours=phrase.period.end), "range"
        )
    yield Span(_moved(span.start, Length()), _moved(span.end, Length()), span.grain)


def _hours(phrase: Phrase, hour: int) -> list[int]:
    """The hours after the day's midnight that it could be. A night runs into the next day."""
    _require(0 <= hour <= 24)
    if phrase.meridiem is not None:
        _require(hour <= 12 or phrase.meridiem)
        hours = [hour % 12 + phrase.meridiem]
    else:
        hours = [hour % 12, hour % 12 + 12] if 1 <= hour <= 12 and (phrase.period or not phrase.padded) else [hour]
    if not phrase.period:
        return hours
    earliest = phrase.period.earliest
    return [each for hour in hours for each in (hour, hour + 24) if earliest <= each < earliest + 12]
