"""Numbers and ranges as policies write them, in English and Chinese."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal

_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()  # noqa: SIM905
_ENGLISH = {word: n for n, word in enumerate(_WORDS, 1)} | {"twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_DIGITS = {digit: n for n, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?:\.\d{1,3})?"
_UNIT = (
    r"kgs?|g|lbs?|km|miles?|cm|%|usd|eur|gbp|dollars?|points?|items?|days?|hours?|months?|years?|"
    r"元|公斤|千克|克|公里|件|分|天|小时|个月|年|岁|次"
)

COUNT = rf"(?:\d{{1,4}}|{'|'.join(_ENGLISH)}|[二三四五六七八九]?十[一二三四五六七八九]?|[{''.join(_DIGITS)}])"
_AMOUNT = re.compile(rf"([$€£¥])? ?({_NUMBER}) ?({_UNIT})?", re.IGNORECASE)

# "#" stands for an amount. 以上 and 以下 include their number, as in Chinese law.
_BOUNDS = {
    "<": r"(?:<|under|below|less than|fewer than|小于|低于|少于|不满|未满|不足)#",
    "<=": r"(?:<=|≤|up to|at most|no more than|不超过|不高于|不大于|小于等于)#"
    r"|#(?:or less|or under|and under|及?以[下内])",
    ">": r"(?:>|over|above|more than|greater than|exceeds|大于|高于|超过|多于)#",
    ">=": r"(?:>=|≥|at least|no less than|满|达到|不少于|不低于|大于等于)#"
    r"|#(?:\+|or more|or over|and (?:over|above)|及?以上)",
}
_SPAN = r"(?:between|from)?#(?:-|–|~|to|and|至|到)#"
_INFINITY = Decimal("Infinity")


@dataclass(frozen=True, slots=True)
class Range:
    """Each end is a number and a nudge: 1 for just above it, and -1 for just below."""

    unit: str
    low: tuple[Decimal, int] = (-_INFINITY, 0)
    high: tuple[Decimal, int] = (_INFINITY, 0)

    def overlaps(self, other: Range) -> bool:
        return max(self.low, other.low) <= min(self.high, other.high)

    def test_of(self, field: str) -> str:
        if self.low == self.high:
            return f"{field} = {self.low[0]}"
        ends = ((">", self.low), ("<", self.high))
        return " AND ".join(f"{field} {sign}{'' if nudge else '='} {n}" for sign, (n, nudge) in ends if n.is_finite())


def count_of(text: str) -> int:
    """For what `COUNT` matches."""
    if "十" in text:
        tens, ones = text.split("十")
        return _DIGITS.get(tens, 1) * 10 + _DIGITS.get(ones, 0)
    return _ENGLISH.get(text.lower()) or _DIGITS.get(text) or int(text)


def numbers_in(text: str) -> set[Decimal]:
    counts = re.findall(rf"(?<![a-z\d]){COUNT}(?![a-z\d])", text.lower())
    return {
        *(Decimal(each.replace(",", "")) for each in re.findall(_NUMBER, text)),
        *map(Decimal, map(count_of, counts)),
    }


def read_range(text: str) -> Range | None:
    """A whole text that is one amount, a bound or a span."""
    amounts = _AMOUNT.findall(text)
    units = {_unit_name(unit) for sign, _, after in amounts for unit in (sign, after) if unit}
    if not amounts or len(units) > 1 or "#" in text:
        return None
    unit, ends = "".join(units), [Decimal(number.replace(",", "")) for _, number, _ in amounts]
    shape = re.sub(" ?# ?", "#", _AMOUNT.sub("#", text.lower())).strip()
    if shape == "#" or (re.fullmatch(_SPAN, shape) and ends[0] < ends[1]):
        return Range(unit, (ends[0], 0), (ends[-1], 0))
    for sign, pattern in _BOUNDS.items():
        if re.fullmatch(pattern, shape):
            nudge = 0 if "=" in sign else 1
            return Range(unit, low=(ends[0], nudge)) if ">" in sign else Range(unit, high=(ends[0], -nudge))
    return None


def _unit_name(unit: str) -> str:
    signs = {"$": "dollars", "€": "eur", "£": "gbp", "¥": "元", "%": "percent", "kgs": "kg"}
    singular = unit.lower() in ("dollar", "day", "hour", "month", "year", "item", "point", "mile", "lb")
    return signs.get(unit.lower(), unit.lower() + "s" * singular)
