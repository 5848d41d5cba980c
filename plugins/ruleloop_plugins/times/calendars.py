"""Places a phrase on the calendar and the clock of the user's zone."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ruleloop_plugins.times.days import Days, frame, later, narrowed, require
from ruleloop_plugins.times.phrases import FUTURE, NIGHT, PAST, Length, Phrase
from ruleloop_plugins.times.remembering import remembered

_HOUR = timedelta(hours=1)
_CLOCK_GRAINS = (("hour", _HOUR), ("minute", timedelta(minutes=1)), ("second", timedelta(seconds=1)))
# A date this close to today is meant whatever the tense: "I was told it comes on 12 March".
_CLOSE = timedelta(days=31)
# With no tense, a date this recent is meant rather than next year's: "my order of 3 March".
_RECENT = timedelta(days=62)


class Span(NamedTuple):
    start: datetime
    end: datetime
    grain: str


def is_settled(phrase: Phrase) -> bool:
    """Whether it names the same time in any tense."""
    anchored = phrase.relative or phrase.window or phrase.year
    return bool(anchored and not phrase.shift and (not phrase.clock or phrase.period or phrase.meridiem is not None))


def place(phrase: Phrase, now: datetime, tense: int = 0) -> Span | None:
    """The likeliest of the times that the phrase could mean."""
    return _if_real(_likeliest(phrase, now, tense))


def place_beside(phrase: Phrase, now: datetime, other: Span, way: int) -> Span | None:
    """The closest to `other` of the times that the phrase could mean, on one side of it."""
    spans = candidates(phrase, now, other.start)
    if way == FUTURE:
        return _if_real(next((span for span in spans if span.start > other.start or span.end > other.end), None))
    return _if_real(next((span for span in reversed(spans) if span.start < other.start), None))


def _if_real(span: Span | None) -> Span | None:
    """A time that the clocks skip on the day meant is not that of another day."""
    return None if span and span.grain == "skipped" else span


def _likeliest(phrase: Phrase, now: datetime, tense: int) -> Span | None:
    spans = candidates(phrase, now, now)
    cycle = _cycle(phrase)
    if not (cycle or phrase.way) and len(spans) == 1:
        return spans[0]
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
    if cycle == "year" and _distance(nearest := _nearest(spans, now), now) < (_CLOSE if tense else _RECENT):
        return nearest
    if tense == PAST and cycle == "week" and not phrase.weekend:
        spans = [span for span in spans if span.start.date() != now.date()]
    return _pick(spans, now, tense or FUTURE) or (None if tense else _nearest(spans, now))


def candidates(phrase: Phrase, now: datetime, around: datetime) -> list[Span]:
    """Every time near `around` that the phrase could mean, in order."""
    try:
        if phrase.window or (phrase.shift and (phrase.shift.seconds or not any(phrase.shift))):
            return _from_now(phrase, now)
        # Another year may be a user's own, and another class of zone may have no hash.
        is_common = around.year == now.year and isinstance(now.tzinfo, (ZoneInfo, timezone))
        spans_of = _as_remembered if is_common else _on_the_calendar
        return list(spans_of(phrase, now.date(), now.hour, around.date(), now.tzinfo))
    except (ValueError, OverflowError):  # beyond the calendar
        return []


def _on_the_calendar(phrase: Phrase, today: date, hour: int, around: date, zone: tzinfo | None) -> tuple[Span, ...]:
    """Nothing finer than the hour bears on these."""
    spans: list[Span] = []
    for days in _frames(phrase, today, hour, around):
        with suppress(ValueError):  # not in this frame: 29 February, or the wrong weekday
            spans += _times(phrase, narrowed(days, phrase), zone)
    return tuple(spans)


_as_remembered = remembered(_on_the_calendar)


def _distance(span: Span, now: datetime) -> timedelta:
    return span.start - now if now < span.start else now - span.end


def _nearest(spans: list[Span], now: datetime) -> Span:
    return min(spans, key=lambda span: _distance(span, now))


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


def _elapsed(moment: datetime, by: timedelta = timedelta()) -> datetime:
    """On a stopwatch. A time that the clocks skip becomes the one that they show instead."""
    return (moment.astimezone(UTC) + by).astimezone(moment.tzinfo)


def _moved(moment: datetime, by: Length) -> datetime:
    return _elapsed(later(moment, by) if by.months or by.days else moment, timedelta(seconds=by.seconds))


def _from_now(phrase: Phrase, now: datetime) -> list[Span]:
    if phrase.count(None) < len(phrase) - 1 or phrase.window == Length():
        return []
    if phrase.window:
        then = _moved(now, phrase.window)
        return [Span(then, now, "range") if min(phrase.window) < 0 else Span(now, then, "range")]
    assert phrase.shift
    start = _moved(now.replace(microsecond=0), phrase.shift)
    grain, length = _CLOCK_GRAINS[1 if phrase.shift.seconds and not phrase.shift.seconds % 60 else 2]
    return [Span(start, _elapsed(start, length), grain)]


def _frames(phrase: Phrase, today: date, hour: int, around: date) -> list[Days]:
    if phrase.shift:
        weeks = phrase.weekday is not None and not phrase.shift.months and not phrase.shift.days % 7
        return [] if phrase.relative else [frame("week" if weeks else "day", later(today, phrase.shift))]
    if phrase.relative:
        unit, offset = phrase.relative
        # Just after midnight, "tonight at 2" is still this night.
        if (unit, offset) == ("day", 0) and phrase.period == NIGHT and phrase.clock and hour < phrase.clock[0] < 5:
            offset = -1
        return [frame(unit, today, offset)]
    if phrase.year is not None:
        return [frame("year", today, phrase.year - today.year)]
    cycle = _cycle(phrase)
    assert cycle
    reach = 4 if (phrase.months, phrase.day) == ((2, 1), 29) else 3 if cycle == "month" else 1
    return [frame(cycle, around, offset) for offset in range(-reach, reach + 1)]


def _times(phrase: Phrase, days: Days, zone: tzinfo | None) -> Iterator[Span]:
    """Narrow a day to the time of day. Sums with `timedelta` are on the wall clock, as people's are."""
    midnight = datetime.combine(days.start, time(), zone)
    if phrase.clock:
        hour, minute, second = (*phrase.clock, 0, 0)[:3]
        require(days.grain == "day" and 0 <= minute < 60 and second < 60)
        grain, length = _CLOCK_GRAINS[len(phrase.clock) - 1]
        for each in _hours(phrase, hour):
            start = midnight + timedelta(seconds=3600 * each + 60 * minute + second)
            yield Span(start, _elapsed(start, length), grain if _elapsed(start).time() == start.time() else "skipped")
        return
    require(phrase.meridiem is None)
    if phrase.period:
        require(days.grain == "day")
        start, end = midnight + phrase.period.start * _HOUR, midnight + phrase.period.end * _HOUR
        yield Span(_elapsed(start), _elapsed(end), "range")
    else:
        yield Span(_elapsed(midnight), _elapsed(datetime.combine(days.end, time(), zone)), days.grain)


def _hours(phrase: Phrase, hour: int) -> list[int]:
    """The hours after the day's midnight that it could be. A night runs into the next day."""
    require(0 <= hour <= 24)
    if phrase.meridiem is not None:
        require(hour <= 12 or phrase.meridiem)
        hours = [hour % 12 + phrase.meridiem]
    else:
        hours = [hour % 12, hour % 12 + 12] if 1 <= hour <= 12 and (phrase.period or not phrase.padded) else [hour]
    if not phrase.period:
        return hours
    earliest = phrase.period.earliest
    return [each for hour in hours for each in (hour, hour + 24) if earliest <= each < earliest + 12]
