"""Reads values from a user's text. Where the words could mean two things, there is no answer."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

from ruleloop.language import EvaluationError, Misfit, Type, fit, to_text
from ruleloop.ruleset.model import Field, Ruleset
from ruleloop.runtime.enriching import TIMES, enrich
from ruleloop.text import TermMatcher, bare, fold

_NEGATION = re.compile(
    r"(?:\b(?:not|no|never|neither|nor|without|except)\b|n't\b|[不没未非无别])(?:(?!\bbut\b|而是)[^,.;!?。、])*$"
)
_NUMBER = re.compile(r"(?<![a-z\d.,])-?(?:\d[\d.,]*\d|\d|\.\d+)")
_NOT_THE_AMOUNT = re.compile(
    r"\d[a-z]|[%万千百亿半]|\b(?:hundred|thousand|million|billion|dozen|half|percent|minus)|负"
)
# Only right before a name: "I don't want the iPhone" is still about the iPhone, and "not the iPhone" is not.
_DENIAL = re.compile(r"(?:^|[,.;。] ?|\b(?:but|and|is|s) )not(?: the| an?| my)?$|不是$")
_DENIAL_CHARACTERS = 24
_EXACT = ("second", "minute", "hour", "day")
_GRAINS = {"datetime": _EXACT, "date": (*_EXACT, "range")}
_ENGLISH_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLED = {word: value for words in (_ENGLISH_NUMBERS, "零一二三四五六七八九十") for value, word in enumerate(words)}
_SPELLED["两"] = 2
_MEASURE_WORDS = "个件天次份台只位张元块"
_CLAUSE_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class Reader:
    """`now` is in the user's zone."""

    rules: Ruleset
    now: datetime

    def extract(self, field: Field, text: str) -> list[Any]:
        """The different values that a field's pattern or entities find in a text."""
        if field.entity:
            mentions = self.rules.entities[field.entity].find(text)
            found = [each for mention in mentions if not _is_denied(text, mention.start) for each in mention.ids]
            values = [self._fitted(each, field.type) for each in dict.fromkeys(found)]
        else:
            assert field.extract
            values = [self._typed(match, field.type) for match in dict.fromkeys(field.extract.extract(text))]
        return [value for value in dict.fromkeys(values) if value is not None]

    def spans(self, field: Field, text: str) -> list[tuple[int, int]]:
        if field.extract:
            return field.extract.spans(text)
        return [(mention.start, mention.end) for mention in self.rules.entities[field.entity or ""].find(text)]

    def answer(self, field: Field, text: str, word: str | None) -> Any:
        """Read a value by the field's choices or type. `word` is "yes" or "no" if the whole text is one."""
        kind = field.type.kind
        if field.entity:
            return (
                self._fitted(text.strip(), field.type)
                if text.strip() in self.rules.entities[field.entity].labels
                else None
            )
        if field.type.choices:
            return _choice(field.type.choices, text, word)
        if kind == "string":
            return None if field.extract or not text.strip() else self._fitted(text.strip(), field.type)
        if kind == "boolean":
            return word == "yes" if word in ("yes", "no") else self._fitted(bare(text), field.type)
        whole = self._typed(text, field.type)
        return self._fitted(_only_number(text), field.type) if whole is None and kind not in _GRAINS else whole

    def _typed(self, text: str, type_: Type) -> Any:
        exact = self._fitted(text, type_)
        return self._moment(text, type_.kind) if exact is None and type_.kind in _GRAINS else exact

    def _moment(self, text: str, kind: str) -> date | None:
        """The one time that a text names, if it is as exact as the field. "Next week" is no date."""
        with suppress(EvaluationError, ValueError):
            times = enrich(self.rules, TIMES, text, self.now) or ()
            # "Now" is more often a filler than the answer.
            [named] = [each for each in times if each["start"] != self.now.replace(microsecond=0)] or times
            start, last = named["start"], named["end"] - timedelta(seconds=1)
            exact = named["grain"] in _GRAINS[kind] and start.date() == last.date()
            if exact and not is_negated(text, text.find(named["text"])):
                return start.date() if kind == "date" else start  # type: ignore[no-any-return]
        return None

    def _fitted(self, value: object, type_: Type) -> Any:
        with suppress(Misfit):
            return fit(value, type_, self.now.tzinfo or UTC)
        return None


def _is_denied(text: str, start: int) -> bool:
    return bool(_DENIAL.search(fold(text[max(0, start - _DENIAL_CHARACTERS) : start])))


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


def _only(pattern: re.Pattern[str], text: str) -> str | None:
    matches = list(pattern.finditer(text))
    return matches[0][0] if len(matches) == 1 and not is_negated(text, matches[0].start()) else None
