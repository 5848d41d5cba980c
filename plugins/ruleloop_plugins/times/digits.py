"""Dates and clock times written in digits, which every language shares."""

from ruleloop_plugins.times.phrases import UNREADABLE, Phrase, Rule, date, full_year

YEAR = r"(?:19|20)\d\d"
# A number that runs on, or follows a sign or a label, is a code, a price, a version or a phone number.
START = r"(?<![\w#$€£¥￥+])(?<!\d[.,/:])"
END = r"(?![\w%]|[.,/:]\d)"


def clock(hour: str, minute: str | None = None, second: str | None = None) -> Phrase:
    """A leading zero, or seconds, show a 24-hour clock."""
    padded = hour.startswith("0") or bool(second) or None
    return Phrase(clock=tuple(int(part) for part in (hour, minute, second) if part), padded=padded)


def either_way(first: str, second: str, year: str | None = None) -> Phrase:
    month, day = (int(first), int(second)) if int(first) <= 12 else (int(second), int(first))
    swappable = (day <= 12 and day != month) or None
    return date(month, day, full_year(int(year)) if year else None)._replace(swappable=swappable)


def _stamp(year: str, _: str, month: str, day: str, hour: str | None, *finer: str | None) -> Phrase:
    day_named = date(int(month), int(day), int(year))
    return day_named._replace(clock=clock(hour, *finer).clock, padded=True) if hour else day_named


RULES: tuple[Rule, ...] = (
    (rf"{START}{YEAR}[-/.]\d\d?[-/.]\d\d?[t_][\d:.]{{5,18}}(?:z|[+-]\d\d:?\d\d){END}", lambda: UNREADABLE),  # in a zone
    (
        rf"{START}(?<!\w-)({YEAR})(?P<a> ?[-/.\\] ?)(\d\d?)(?P=a)(\d\d?)"
        rf"(?:[t_](\d\d):(\d\d)(?::(\d\d)(?:\.\d{{1,9}})?)?)?{END}(?!-(?!{YEAR}\D)\w)",
        _stamp,
    ),
    (
        rf"{START}(?<![a-z]-)(\d\d?)(?P<b>[-/.\\]| [/.] )(\d\d?)(?P=b)({YEAR}){END}(?!-\d{{3}})",
        lambda first, _, second, year: either_way(first, second, year),
    ),
    (rf"{START}(\d\d?)/(\d\d?)/(\d\d){END}", either_way),
    (rf"{START}(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d{{3,9}})?)?{END}", clock),
)
