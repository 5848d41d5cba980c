"""Numbers, dates and booleans, as people and spreadsheets spell them. What reads two ways is refused."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Context, Decimal
from functools import cached_property

from ruleloop.language.moments import read_moment
from ruleloop.language.numbers import Number
from ruleloop.sheets.grid import Native, refusal
from ruleloop.unicode import normalize

_SIGNS = str.maketrans({"≥": ">=", "≧": ">=", "⩾": ">=", "≤": "<=", "≦": "<=", "⩽": "<=", "≠": "!=", "。": "."})
_DASHES = re.compile("[‐‑‒–—―−]")

_NUMBER = re.compile(r"([+-]?) ?([\d.,' ’]{0,400}\d)([eE][+-]?\d{1,3})? ?(%?)", re.ASCII)
_DIGITS = re.compile(r"(?<!\d)\d+(?:[.,]\d+)+")
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_WITH_DECIMAL_MARK = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ’]\d{3})+)(?:\.(\d+))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ’]\d{3})+)(?:,(\d+))?"),
}
_EXCEL_PRECISION = Context(prec=15)

_YEAR_LAST = re.compile(r"(?<![\d/-])(\d\d?)([-/.])(\d\d?)\2(\d{4})", re.ASCII)
_HALF_DAY = re.compile(r"(?<= )(0?\d|1[0-2])(:\d\d(?::\d\d)?) ?([ap])m$", re.IGNORECASE)
# Stands in for the ruleset's zone, which a time that states none is given later.
_UNSTATED = timezone(timedelta(), "unstated")

_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1", "是", "真", "wahr", "vrai"), True) | dict.fromkeys(
    ("false", "no", "n", "0", "否", "假", "falsch", "faux"), False
)


def narrow(text: str) -> str:
    """The text with full-width and typographic signs in their ASCII forms."""
    return text if text.isascii() else _DASHES.sub("-", normalize("NFKC", text).translate(_SIGNS))


def is_dash(text: str) -> bool:
    return narrow(text) in ("-", "--")


def is_number(text: str) -> bool:
    """Whether the text is a number in some notation."""
    parts = _NUMBER.fullmatch(narrow(text))
    return parts is not None and bool(_decimal_marks(parts[2]))


def is_moment(text: str) -> bool:
    """Whether the text is a date, with or without a time, in some order of day and month."""
    try:
        _moment(text, day_first=True)
    except ValueError:
        return False
    return True


def read_boolean(text: str) -> bool:
    value = _BOOLEANS.get(narrow(text).casefold())
    if value is None:
        raise refusal("bad-cell", f'"{text}" is not true or false.', "Write true or false.")
    return value


@dataclass(frozen=True)
class Spelling:
    """Reads a cell by the habits of the `texts` around it: 12,5 shows a decimal comma, and 31/01/2027 the day first.

    Programs that write decimal commas separate cells by `semicolons`, so a point proves nothing in such a file.
    """

    texts: Iterable[str] = ()
    semicolons: bool = False

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some number can only have used for decimals."""
        return {mark for digits, mark in self._plain_numbers if mark in digits}

    def number(self, text: str) -> Number:
        if isinstance(text, Native):
            return Decimal(text) if "." in text else int(text)
        parts = _NUMBER.fullmatch(narrow(text))
        if not parts or not (marks := _decimal_marks(parts[2])):
            raise refusal("bad-cell", f'"{text}" is not a number.', "Write it in digits with no unit, such as 1250.5.")
        sign, digits, exponent, percent = parts.groups("")
        mark = self._settle(digits) if _TWO_WAYS.fullmatch(digits) else marks[0]
        whole, _, fraction = digits.partition(mark)
        power = int(exponent[1:] or 0) - 2 * len(percent) - len(fraction)
        number = Decimal(f"{sign}{''.join(filter(str.isdigit, whole))}{fraction}E{power}")
        return _without_noise(number) if power < 0 else int(number)

    def moment(self, text: str) -> date:
        """A date, or a datetime where the text has a time."""
        try:
            return _moment(text, self._is_day_first(text))
        except ValueError as advice:
            raise refusal("bad-cell", f'"{text}" is not a date.', str(advice)) from None

    def _settle(self, digits: str) -> str:
        """The decimal mark of a number such as 1,000."""
        mark, other = (",", ".") if "," in digits else (".", ",")
        groups = any(decimal == other and mark in seen for seen, decimal in self._plain_numbers)
        decimal_marks = self.decimal_marks or (set() if self.semicolons or groups else {"."})
        if groups != (mark in decimal_marks):
            return other if groups else mark
        as_decimal = f"{Decimal(digits.replace(mark, '.')).normalize():f}"
        as_whole = digits.replace(mark, "")
        message = f'"{digits}" is ambiguous: it could be {as_whole} or {as_decimal}.'
        raise refusal("ambiguous-number", message, f"Write {as_whole} with no separator, or {digits}0 for the decimal.")

    def _is_day_first(self, text: str) -> bool:
        parts = _YEAR_LAST.match(narrow(text))
        if not parts:
            return True
        first, mark, second, year = parts.groups()
        if int(first) == int(second) or _day_first(first, second) is not None:
            return True
        # Nobody writes the month first between points.
        orders = self._day_orders or ({True} if mark == "." else set())
        if len(orders) == 1:
            return True in orders
        message = f'"{text}" is ambiguous: either the day or the month could come first.'
        hint = f"Put the year first: {year}-{second:0>2}-{first:0>2} or {year}-{first:0>2}-{second:0>2}."
        raise refusal("ambiguous-date", message, hint)

    @cached_property
    def _plain_numbers(self) -> set[tuple[str, str]]:
        """For numbers that read only one way: the marks that they hold, and which is their decimal mark."""
        typed = (narrow(text) for text in self.texts if not isinstance(text, Native))
        found = {digits for text in typed for digits in _DIGITS.findall(text) if not _TWO_WAYS.fullmatch(digits)}
        return {("".join(set(digits) & set(".,")), mark) for digits in found for mark in _decimal_marks(digits)}

    @cached_property
    def _day_orders(self) -> set[bool | None]:
        dates = (found for text in self.texts for found in _YEAR_LAST.findall(narrow(text)))
        return {_day_first(first, second) for first, _, second, _ in dates} - {None}


def _decimal_marks(digits: str) -> list[str]:
    return [mark for mark, form in _WITH_DECIMAL_MARK.items() if form.fullmatch(digits)]


def _without_noise(number: Decimal) -> Decimal:
    """0.30000000000000004 is how a program prints the binary number nearest to 0.3."""
    if len(number.as_tuple().digits) in (16, 17) and number != number.to_integral_value():
        rounded = _EXCEL_PRECISION.normalize(number)
        if len(rounded.as_tuple().digits) <= 10:
            return rounded
    return number


def _moment(text: str, day_first: bool) -> date:
    """`day_first` settles only what the text leaves open."""
    text = _HALF_DAY.sub(lambda time: f"{int(time[1]) % 12 + 12 * (time[3] in 'pP')}{time[2]}", narrow(text))
    if (parts := _YEAR_LAST.match(text)) and _day_first(parts[1], parts[3]) is None:
        day, month = parts.group(1, 3) if day_first else parts.group(3, 1)
        text = f"{parts[4]}-{month}-{day}{text[parts.end() :]}"
    moment = read_moment(text, _UNSTATED)
    return moment.replace(tzinfo=None) if isinstance(moment, datetime) and moment.tzinfo is _UNSTATED else moment


def _day_first(first: str, second: str) -> bool | None:
    return True if int(first) > 12 else False if int(second) > 12 else None
