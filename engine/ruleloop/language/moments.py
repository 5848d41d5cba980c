"""Dates, times and lengths of time: reading them, writing them, and arithmetic that survives daylight saving."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from unicodedata import normalize

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_SPELLING = 64
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, None)}

_CLOCK = r"(?:(?:T|,? +|(?<=[日号]))(?P<hour>\d\d?)(?P<clock>:\d\d[\d:.,]*) ?(?P<offset>Z|UTC|[+-][\d:]+)?)?"
_SPELLINGS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]?",
    r"(?P<day>\d\d?)(?:ST|ND|RD|TH)?[- ](?P<month>[A-Z]+)[.,]?[- ](?P<year>\d{4})",
    r"(?P<month>[A-Z]+)\.? (?P<day>\d\d?)(?:ST|ND|RD|TH)?,? (?P<year>\d{4})",
    r"(?P<day>\d\d?)(?P<either>[-/.])(?P<month>\d\d?)(?P=either)(?P<year>\d{4})",
)


def read_moment(text: str, zone: tzinfo) -> date:
    """The date, or date and time, that a text spells. Raises ValueError, with advice, unless it has one reading."""
    spelt = normalize("NFKC", text.strip()[:_LONGEST_SPELLING]).upper()
    found = next(filter(None, (re.fullmatch(spelling + _CLOCK, spelt) for spelling in _SPELLINGS)), None)
    if not found or not (found["month"].isdigit() or found["month"].lower() in _MONTHS):
        raise ValueError("Write it like 2027-03-02, or 2027-03-02T09:30.")
    month, day = _MONTHS.get(found["month"].lower()) or int(found["month"]), int(found["day"])
    if "either" in found.re.groupindex and month != day:
        if max(month, day) <= 12:
            raise ValueError("The day and the month could be either way round. Put the year first, as in 2027-03-02.")
        month, day = sorted((month, day))
    try:
        on = date(int(found["year"]), month, day)
        if not found["hour"]:
            return on
        clock = time.fromisoformat(f"{found['hour']:0>2}{found['clock']}{found['offset'] or ''}".replace("UTC", "Z"))
    except ValueError:
        raise ValueError("There is no such day or time in the calendar.") from None
    return datetime.combine(on, clock, clock.tzinfo or zone)


def as_date(moment: date, zone: tzinfo) -> date:
    """The calendar day that a moment falls on in a zone."""
    return moment.astimezone(zone).date() if isinstance(moment, datetime) else moment


def as_datetime(moment: date, zone: tzinfo) -> datetime:
    """A moment with a time: a date stands for the start of its day."""
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time(), zone)


def instant(moment: datetime) -> timedelta:
    """A key that orders moments truly. Python compares two datetimes of one zone by the clock on the wall."""
    return moment - _EPOCH


def later(moment: datetime, elapsed: timedelta) -> datetime:
    return (moment.astimezone(UTC) + elapsed).astimezone(moment.tzinfo)


def moment_text(moment: date, zone: tzinfo | None) -> str:
    if not isinstance(moment, datetime):
        return moment.isoformat()
    local = moment
    with suppress(OverflowError):  # The ends of the calendar exist in only some zones.
        local = moment.astimezone(zone or moment.tzinfo)
    return local.replace(tzinfo=None).isoformat(" ", "seconds" if local.second else "minutes")


def duration_text(duration: timedelta) -> str:
    """As a ruleset spells it: `1d 2h 30m`."""
    sign, parts = _split(duration)
    return sign + (" ".join(parts) or "0s")


def iso_duration(duration: timedelta) -> str:
    sign, parts = _split(duration)
    days = parts.pop(0) if parts and parts[0].endswith("d") else ""
    clock = f"T{''.join(parts) or '0s'}" if parts or not days else ""
    return f"{sign}P{days}{clock}".upper()


def _split(duration: timedelta) -> tuple[str, list[str]]:
    size = abs(duration)
    seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").removesuffix(".")
    amounts = {"d": size.days, "h": size.seconds // 3600, "m": size.seconds // 60 % 60, "s": seconds}
    parts = [f"{amount}{unit}" for unit, amount in amounts.items() if str(amount) != "0"]
    return "-" if duration.days < 0 else "", parts
