"""Calendar arithmetic on whole days, which no zone bears on."""

from calendar import monthrange
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

from dateutil.easter import easter

from ruleloop_plugins.times.phrases import Length, Phrase

DAY = timedelta(days=1)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_PARTS = {
    "month": {"early": (0, 10), "mid": (10, 20), "late": (20, 31), "first half": (0, 15), "second half": (15, 31)},
    "year": {"early": (0, 3), "mid": (4, 8), "late": (9, 12)},
}
_Dated = TypeVar("_Dated", bound=date)


class Days(NamedTuple):
    start: date
    end: date
    grain: str


def require(condition: object) -> None:
    if not condition:
        raise ValueError("The parts of the phrase don't fit together.")


def later(day: _Dated, by: Length) -> _Dated:
    """A month after 31 January is the last day of February."""
    if by.months:
        year, month = divmod(day.year * 12 + day.month - 1 + by.months, 12)
        day = day.replace(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
    return day + by.days * DAY


def _first_of(year: int, month: int) -> date:
    """`month` may run over into other years."""
    return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _one(day: date) -> Days:
    return Days(day, day + DAY, "day")


def frame(unit: str, day: date, offset: int = 0) -> Days:
    """The day, week, month, quarter or year that is `offset` of them from the one that holds `day`."""
    if unit == "day":
        return _one(day + offset * DAY)
    if unit == "week":
        monday = day + (7 * offset - day.weekday()) * DAY
        return Days(monday, monday + 7 * DAY, unit)
    size = _MONTHS[unit]
    month = day.month - (day.month - 1) % size + size * offset
    return Days(_first_of(day.year, month), _first_of(day.year, month + size), "range" if unit == "quarter" else unit)


def narrowed(days: Days, phrase: Phrase) -> Days:
    """Narrow a frame by each thing said of the date. What is said of a single day must be true of it."""
    require(phrase.year is None or (phrase.year == days.start.year and days.grain in ("year", "day")))
    if phrase.weekday is not None and days.grain == "week":
        days = _one(days.start + phrase.weekday * DAY)
    if phrase.months and days.grain == "year":
        first, count = phrase.months
        start = date(days.start.year, first, 1)
        days = Days(start, _first_of(start.year, first + count), "month" if count == 1 else "range")
    elif phrase.months:
        require(days.grain == "day" and phrase.months == (days.start.month, 1))
    if phrase.easter is not None:
        require(days.grain == "year")
        days = _one(easter(days.start.year) + phrase.easter * DAY)
    if phrase.nth:
        days = _nth(days, *phrase.nth)
    if phrase.day is not None and days.grain == "month":
        days = _one(days.end - DAY if phrase.day == -1 else days.start.replace(day=phrase.day))
    elif phrase.day is not None:
        require(days.grain == "day" and days.start.day == phrase.day)
    if phrase.weekday is not None:
        require(days.grain == "day" and days.start.weekday() == phrase.weekday)
    elif phrase.weekend:
        require(days.grain == "week")
        days = Days(days.end - 2 * DAY, days.end, "range")
    if phrase.part:
        days = _part(days, phrase.part)
    if phrase.offset:
        require(days.grain == "day" and not phrase.offset.seconds and len(phrase.said()) > 1)
        days = _one(later(days.start, phrase.offset))
    return days


def _nth(month: Days, nth: int, weekday: int, days_after: int) -> Days:
    week = month.start + 7 * (nth - 1) * DAY if nth > 0 else month.end + 7 * nth * DAY
    found = week + (weekday - week.weekday()) % 7 * DAY
    require(month.grain == "month" and month.start <= found < month.end)
    return _one(found + days_after * DAY)


def _part(whole: Days, part: str) -> Days:
    require(part in _PARTS.get(whole.grain, ()))
    start, end = (
        later(whole.start, Length(days=count) if whole.grain == "month" else Length(months=count))
        for count in _PARTS[whole.grain][part]
    )
    return Days(start, min(end, whole.end), "range")
