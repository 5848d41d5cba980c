"""Reads values from a user's text. Where the words could mean two things, there is no answer."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from ruleloop.language import EvaluationError, Misfit, Type, fit, to_text
from ruleloop.ruleset.model import Field, Ruleset
from ruleloop.runtime.enriching import TIMES, enrich
from ruleloop.runtime.moments import Time, is_refused, only_moment
from ruleloop.text import TermMatcher, bare, fold

_CANDIDATES = 10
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
# These answer a question of fact. They approve nothing, so they are not among the `yes` and `no` phrases.
_ECHO = re.compile(
    r"(?P<yes>yes,? (?:i|it|we|they) (?:am|is|are|was|were|do|does|did|have|has)|有的?)"
    r"|(?P<no>no,? (?:i|it|we|they)(?: \w+n't|(?:'\w+| \w+) not)|not yet|还?没有?)"
)
# Out of the blue, 15号 may be a size or a bus. As the answer to "which day?" it is the 15th.
_DAY_ALONE = re.compile(r"^\s*([\d一二三四五六七八九十]{1,3}) ?[号號]\W*$")
_MOMENTS = ("date", "datetime")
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
            named = dict.fromkeys(mention.ids for mention in mentions if not _is_denied(text, mention.start))
            values = [self._fitted(each, field.type) for each in islice(_ids_meant(named), _CANDIDATES)]
        else:
            assert field.extract
            matches = list(dict.fromkeys(field.extract.extract(text)))
            if field.type.kind in _MOMENTS and len(matches) > _CANDIDATES:  # Each would read the whole text again.
                return []
            values = [self._matched(match, text, field.type) for match in matches]
        return [value for value in dict.fromkeys(values) if value is not None][:_CANDIDATES]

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
            if word not in ("yes", "no") and (echo := _ECHO.fullmatch(fold(text).replace("’", "'").strip(" .!。"))):
                word = echo.lastgroup
            return word == "yes" if word in ("yes", "no") else self._fitted(bare(text), field.type)
        if (whole := self._fitted(text, field.type)) is not None:
            return whole
        if kind in _MOMENTS:
            text = _DAY_ALONE.sub(r"\1日", text)
            return only_moment(_meant(self._times(text), text), kind)
        return self._fitted(_only_number(text), field.type)

    def _matched(self, match: str, text: str, type_: Type) -> Any:
        """A time is read in its sentence, which may give it a tense, more words, or a "not"."""
        exact = self._fitted(match, type_)
        if exact is not None or type_.kind not in _MOMENTS:
            return exact
        around = [each for each in self._times(text) if each["text"] in match or match in each["text"]]
        return only_moment(_meant(around or self._times(match), text), type_.kind)

    def _times(self, text: str) -> list[Time]:
        with suppress(EvaluationError):
            return enrich(self.rules, TIMES, text, self.now) or []
        return []

    def _fitted(self, value: object, type_: Type) -> Any:
        with suppress(Misfit):
            return fit(value, type_, self.now.tzinfo or UTC)
        return None


def _meant(times: list[Time], text: str) -> list[Time]:
    """Those that the text doesn't rule out. They come in the text's order."""
    meant, end = [], 0
    for each in times:
        start = text.find(each["text"], end)
        end = start + len(each["text"])
        if not (is_negated(text, start) or is_refused(text, end)):
            meant.append(each)
    return meant


def _ids_meant(named: Collection[tuple[str, ...]]) -> dict[str, None]:
    """An ambiguous name is settled if the text also names one of its things outright."""
    outright = {ids[0] for ids in named if len(ids) == 1}
    return dict.fromkeys(each for ids in named if len(ids) == 1 or outright.isdisjoint(ids) for each in ids)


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
