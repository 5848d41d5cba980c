"""What words say about a time, in no particular language and before any calendar is consulted."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ruleloop_plugins.times.remembering import remembered


class Period(NamedTuple):
    """A part of the day, in hours. A clock time said with it lies in the twelve hours from `earliest`."""

    start: int
    end: int
    earliest: int


SMALL_HOURS, MORNING, MIDDAY = Period(0, 6, 0), Period(6, 12, 1), Period(11, 14, 10)
AFTERNOON, EVENING, NIGHT = Period(12, 18, 12), Period(18, 24, 15), Period(18, 30, 17)
AM, PM = 0, 12
PAST, FUTURE = -1, 1


class Length(NamedTuple):
    """Months and days are counted on the calendar, and seconds on a stopwatch."""

    months: int = 0
    days: int = 0
    seconds: int = 0


class Phrase(NamedTuple):
    """The fields that were said, from coarse to fine."""

    relative: tuple[str, int] | None = None  # ("week", 1) is next week
    shift: Length | None = None  # from now: "3 days ago"
    window: Length | None = None  # between now and then: "the last 3 days"
    offset: Length | None = None  # from the rest of the phrase: "3 days after"
    way: int | None = None  # "last" or "next", before a name that comes round
    year: int | None = None
    months: tuple[int, int] | None = None  # the first, and how many
    easter: int | None = None  # days after Easter Sunday
    day: int | None = None  # -1 is the month's last
    nth: tuple[int, int, int] | None = None  # which, of which weekday in the month, and days after that
    weekday: int | None = None  # 0 is Monday
    weekend: bool | None = None
    part: str | None = None  # early, mid, late, first half or second half
    period: Period | None = None
    clock: tuple[int, ...] | None = None  # hour, then minute and second if they were said
    meridiem: int | None = None
    padded: bool | None = None  # written as on a 24-hour clock
    swappable: bool | None = None  # month and day were digits that could be either way round
    holiday: bool | None = None  # the day was given by its name
    weak: bool | None = None  # a time only beside another piece of one

    def said(self) -> dict[str, Any]:
        return {name: value for name, value in zip(self._fields, self, strict=True) if value is not None}


NOW = Phrase(shift=Length())
UNREADABLE = Phrase(day=0)
"""Words that are part of a time but cannot be worked out. No month has this day, so what they join gives nothing."""

Rule = tuple[str, Callable[..., Phrase | None]]
"""A pattern, and what makes a piece of a phrase from its groups."""


class Grammar(NamedTuple):
    """A language: its rules, of which the first to match wins, and patterns for the words round their pieces."""

    rules: tuple[Rule, ...]
    whole: str  # wraps a pattern, at {}, so that it matches only whole words
    opening: str  # is found wherever a piece may start, sparing most words a trial of the rules
    glue: str  # may stand between the pieces of one phrase
    to: str  # between the ends of a range
    also: str  # between the items of a list
    bare_number: tuple[str, Callable[..., Phrase]]  # a rule for a number after `to` or `also`, read as a day
    between: tuple[str, str]  # before or after a range whose ends are joined by `also`
    since: tuple[str, str]  # before or after the start of a range that ends now
    spoilers: tuple[str, str]  # before or after a phrase, changing its meaning in a way that is not read
    clause: str  # between two phrases, putting them in different clauses
    moving: str  # earlier in the sentence, making "from A to B" two times
    past: str
    future: str


_UNITS = {
    "year": Length(months=12),
    "month": Length(months=1),
    "fortnight": Length(days=14),
    "week": Length(days=7),
    "day": Length(days=1),
    "hour": Length(seconds=3600),
    "minute": Length(seconds=60),
    "second": Length(seconds=1),
}


def length(field: str, way: int, amounts: Iterable[tuple[float, str]]) -> Phrase:
    """A phrase whose `field` is the sum of amounts of units. Half a month is 15 days; half a week is vague."""
    months = days = seconds = 0.0
    for amount, unit in amounts:
        each = _UNITS[unit]
        months += amount * each.months
        days += amount * each.days
        seconds += amount * each.seconds
    days += months % 1 * 30
    said: dict[str, Any] = {field: Length(way * int(months), way * int(days), way * round(seconds))}
    return UNREADABLE if days % 1 else Phrase(**said)


def date(month: int | None, day: int | None, year: int | None = None) -> Phrase:
    return Phrase(year=year, months=None if month is None else (month, 1), day=day)


def full_year(year: int) -> int:
    return year if year >= 100 else year + (2000 if year < 40 else 1900)


@remembered
def merge(first: Phrase, second: Phrase) -> Phrase | None:
    """Both as one phrase, unless they disagree."""
    ours, theirs = first.said(), second.said()
    if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
        return None
    return Phrase(**ours | theirs)._replace(weak=None)


_LEVELS = (
    ("relative", "shift", "window", "way", "year"),
    ("months", "easter", "swappable"),
    ("day", "nth", "weekday", "weekend"),
    ("period",),
    ("clock",),
)


@remembered
def levels(phrase: Phrase) -> tuple[int, ...]:
    """The levels at which it says something, from 0 (which year, or how far from now) to 4 (the clock)."""
    said = phrase.said()
    return tuple(level for level, names in enumerate(_LEVELS) if not said.keys().isdisjoint(names)) or (0,)


def lies_within(part: Phrase, whole: Phrase) -> bool:
    """Whether `whole` names just what `part` leaves open: the day of a clock time, or the week of a weekday."""
    unit = whole.relative[0] if whole.relative else "year" if whole.year else None
    if whole.clock or whole.window or whole.offset or UNREADABLE in (part, whole):
        return False
    level, finest = levels(part)[0], levels(whole)[-1]
    if level > 2:
        return level > finest and (finest > 1 or unit == "day" or bool(whole.shift and any(whole.shift[:2])))
    if level == 2 and (part.day or part.nth):
        return finest == 1 or (finest == 0 and unit == "month")
    return finest == 0 and (level, unit) in ((1, "year"), (2, "week"))


def inherit(phrase: Phrase, neighbour: Phrase) -> Phrase:
    """Fill in what a list says only once: "next Monday or Tuesday"."""
    level = levels(phrase)[0]
    if level not in levels(neighbour):
        return phrase
    shared = {name: getattr(neighbour, name) for names in _LEVELS[:level] for name in names}
    if phrase.meridiem is not None:
        shared.pop("period", None)
    elif phrase.clock and not phrase.period:
        shared["meridiem"] = neighbour.meridiem
    return phrase._replace(**shared, weak=phrase.weak and neighbour.weak)
