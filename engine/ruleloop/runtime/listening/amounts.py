"""The one number in an answer, in digits or in words. A bound, such as "more than 3", is no amount."""

from __future__ import annotations

import re

from ruleloop.runtime.listening.negation import is_negated
from ruleloop.text import bare, fold

_DIGITS = re.compile(r"(?<![a-z\d.,])-?(?:\d[\d.,]*\d|\d|\.\d+)")
_NOT_THE_AMOUNT = re.compile(
    r"\d[a-z]|[%万千百亿半]|\b(?:hundred|thousand|million|billion|dozen|half|percent|minus)|负"
    r"|\b(?:than|at least|at most|up to|over|under|above|below|(?:or|and) (?:more|less|fewer|up))\b|[<>≤≥]|\d ?\+"
    r"|以[上下内]|之内|超过|[大小多少高低]于|[至最][少多]|起码|\d ?[多几来]"
)
_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_HANZI = "零一二三四五六七八九"


def _spellings(number: int) -> tuple[str, ...]:
    tens, ones = divmod(number, 10)
    chinese = f"{_HANZI[tens]}十".removeprefix("一") + _HANZI[ones].strip("零") if tens else _HANZI[ones]
    if tens < 2:
        return chinese, _SMALL[number]
    return chinese, *(f"{_TENS[tens - 2]}{gap}{_SMALL[ones]}" if ones else _TENS[tens - 2] for gap in " -")


_SPELLED = {spelling: number for number in range(100) for spelling in _spellings(number)} | {"两": 2}
_AROUND_WORDS = re.compile(
    r"^(?:i want|i need|i'd like|i'll take) |^(?:just|only) |,? please$"
    r"|^(?:我?要|就|只要)|[个件天次份台只位张元块]?吧?$"
)


def only_number(text: str) -> str | int | None:
    if (spelled := _SPELLED.get(_AROUND_WORDS.sub("", bare(text)))) is not None:
        return spelled
    folded = fold(text)
    matches = [] if _NOT_THE_AMOUNT.search(folded) else list(_DIGITS.finditer(folded))
    return matches[0][0] if len(matches) == 1 and not is_negated(folded, matches[0].start()) else None
