"""Reads the answer to a question. Where the words could mean two things, there is no answer."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.language import Misfit, Type, fit, to_text
from ruleloop.ruleset.model import Field
from ruleloop.text import TermMatcher, bare, fold

_NEGATION = re.compile(
    r"(?:\b(?:not|no|never|neither|nor|without|except)\b|n't\b|[不没未非无别])(?:(?!\bbut\b|而是)[^,.;!?。、])*$"
)
_NUMBER = re.compile(r"(?<![a-z\d.,])-?(?:\d[\d.,]*\d|\d|\.\d+)")
_NOT_THE_AMOUNT = re.compile(
    r"\d[a-z]|[%万千百亿半]|\b(?:hundred|thousand|million|billion|dozen|half|percent|minus)|负"
)
_DAY = re.compile(r"\d{4}\s?[-/.年]\s?\d{1,2}\s?[-/.月]\s?\d{1,2}[日号]?(?:[ t]?\d{1,2}:\d{2}(?::\d{2})?)?")
_ENGLISH_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLED = {word: value for words in (_ENGLISH_NUMBERS, "零一二三四五六七八九十") for value, word in enumerate(words)}
_SPELLED["两"] = 2
_MEASURE_WORDS = "个件天次份台只位张元块"
_CLAUSE_CHARACTERS = 80


def extract(field: Field, text: str, zone: ZoneInfo) -> list[Any]:
    """The different values that a field's pattern finds in a text."""
    assert field.extract
    fitted = (_fitted(match, field.type, zone) for match in field.extract.extract(text))
    return [value for value in dict.fromkeys(fitted) if value is not None]


def read_answer(field: Field, text: str, word: str | None, zone: ZoneInfo) -> Any:
    """Read a value by the field's choices or type. `word` is "yes" or "no" if the whole text is one."""
    kind = field.type.kind
    if field.type.choices:
        return _choice(field.type.choices, text, word)
    if kind == "string":
        return None if field.extract or not text.strip() else _fitted(text.strip(), field.type, zone)
    if kind == "boolean":
        return word == "yes" if word in ("yes", "no") else _fitted(bare(text), field.type, zone)
    whole = _fitted(text, field.type, zone)
    if whole is not None:
        return whole
    return _fitted(_only_day(text) if kind in ("date", "datetime") else _only_number(text), field.type, zone)


def _fitted(value: object, type: Type, zone: ZoneInfo) -> Any:
    with suppress(Misfit):
        return fit(value, type, zone)
    return None


def _choice(choices: tuple[Any, ...], text: str, word: str | None) -> Any:
    written = [(fold(to_text(choice)).strip(), choice) for choice in choices]
    spellings = written + [(spelling.replace("_", " ").strip(), choice) for spelling, choice in written]
    for whole in (fold(text).strip(), bare(text), word):
        if exact := {choice for spelling, choice in spellings if spelling == whole}:
            return exact.pop() if len(exact) == 1 else None
    named = {spellings[position][1] for position in named_in([spelling for spelling, _ in spellings], text)}
    return named.pop() if len(named) == 1 else None


def named_in(names: list[str], text: str) -> set[int]:
    """The positions of the folded names that the text holds and does not deny. The longest wins: "not opened"."""
    terms = tuple(dict.fromkeys(filter(None, names)))
    named, reach = set(), 0
    for index, start, end in sorted(_matcher(terms).find(text), key=lambda hit: (hit[1], -hit[2])):
        if end > reach:
            reach = end
            if not is_negated(text, start):
                named.add(terms[index])
    return {position for position, name in enumerate(names) if name in named}


_matcher = lru_cache(maxsize=256)(TermMatcher)


def is_negated(text: str, start: int) -> bool:
    return bool(_NEGATION.search(fold(text[max(0, start - _CLAUSE_CHARACTERS) : start]).replace("’", "'")))


def _only_number(text: str) -> str | int | None:
    spelled = bare(text)
    if (value := _SPELLED.get(spelled.rstrip(_MEASURE_WORDS))) is not None:
        return value
    folded = fold(text)
    return None if _NOT_THE_AMOUNT.search(folded) else _only(_NUMBER, folded)


def _only_day(text: str) -> str | None:
    day = _only(_DAY, fold(text))
    # Any other digit may be an hour or a year that would be lost.
    return day.upper() if day and not re.search(r"\d|[ap]m\b|[午晚点]", fold(text).replace(day, "")) else None


def _only(pattern: re.Pattern[str], text: str) -> str | None:
    matches = list(pattern.finditer(text))
    return matches[0][0] if len(matches) == 1 and not is_negated(text, matches[0].start()) else None
