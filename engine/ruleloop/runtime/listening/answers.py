"""Reads values from a user's text. Where the words could mean two things, there is no answer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from msgspec import Struct

from ruleloop.language import EvaluationError, Misfit, Type, fit, to_text
from ruleloop.ruleset.model import Field, Ruleset
from ruleloop.runtime.listening.amounts import only_number
from ruleloop.runtime.listening.booleans import yes_or_no
from ruleloop.runtime.listening.enriching import TIMES, enrich
from ruleloop.runtime.listening.moments import Time, only_moment
from ruleloop.runtime.listening.negation import is_denied, is_negated, is_refused
from ruleloop.text import TermMatcher, bare, fold, language_of

_CANDIDATES = 10
# Out of the blue, 15号 may be a size or a bus. As the answer to "which day?" it is the 15th.
_DAY_ALONE = re.compile(r"^\s*([\d一二三四五六七八九十]{1,3}) ?[号號]\W*$")
_DAY_AND_NIGHT = timedelta(hours=30)
_MOMENTS = ("date", "datetime")
_DATE_ALONE = re.compile(r"\s*\d+(?:\D\d+){2}\D?\s*")


class Reader(Struct, frozen=True):
    """`now` is in the user's zone."""

    rules: Ruleset
    now: datetime

    def extract(self, field: Field, text: str) -> list[Any]:
        """The different values that a field's pattern or entities find in a text."""
        if field.entity:
            mentions = self.rules.entities[field.entity].find(text)
            found = _ids_meant([mention.ids for mention in mentions if not is_denied(text, mention.start)])
        else:
            assert field.extract
            found = field.extract.extract(text)
            if field.type.kind in _MOMENTS and len(found) > _CANDIDATES:  # Each would read the whole text again.
                return []
        values: dict[Any, None] = {}
        for each in found:
            value = self._fitted(each, field.type) if field.entity else self._matched(each, text, field.type)
            if value is not None:
                values[value] = None
        return list(values)[:_CANDIDATES]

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
            if word in ("yes", "no"):
                return word == "yes"
            question = field.ask.in_language(language_of(text) or "en").source if field.ask else ""
            said = yes_or_no(text, question)
            return self._fitted(bare(text), field.type) if said is None else said
        if (whole := self._exactly(text, field.type)) is not None:
            return whole
        if kind in _MOMENTS:
            text = _DAY_ALONE.sub(r"\1日", text)
            return only_moment(_meant(self._times(text), text), kind)
        return self._fitted(only_number(text), field.type)

    def day_alone(self, text: str) -> list[str] | None:
        """The words and the date of the one day that a text names, if it names no time on the clock."""
        text = _DAY_ALONE.sub(r"\1日", text)
        meant = _meant(self._times(text), text)
        day = None if only_moment(meant, "datetime") else only_moment(meant, "date")
        return [meant[-1]["text"], day.isoformat()] if day else None

    def on_day(self, words: str, day: str, text: str) -> Any:
        """The time that a text names, on that day. The day's words come first: they may tell morning from evening."""
        meant, midnight = _meant(self._times(text), text), datetime.fromisoformat(day)
        for said in (words, day) if len(meant) == 1 else ():
            together = self._times(f"{said} {meant[0]['text']}")
            if len(together) == 1 and midnight <= together[0]["start"].replace(tzinfo=None) < midnight + _DAY_AND_NIGHT:
                return only_moment(together, "datetime")
        return None

    def _exactly(self, text: str, type_: Type) -> Any:
        """A user who names only a day has not chosen midnight."""
        return None if type_.kind == "datetime" and _DATE_ALONE.fullmatch(text) else self._fitted(text, type_)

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
        try:
            return fit(value, type_, self.now.tzinfo or UTC)
        except Misfit:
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


def _ids_meant(named: Sequence[tuple[str, ...]]) -> Sequence[str]:
    """The first few. An ambiguous name is settled if the text also names one of its things outright."""
    if len(named) < 2:
        return named[0][:_CANDIDATES] if named else ()
    outright = {ids[0] for ids in named if len(ids) == 1}
    meant = (ids for ids in dict.fromkeys(named) if len(ids) == 1 or outright.isdisjoint(ids))
    return list(dict.fromkeys(chain.from_iterable(meant)))[:_CANDIDATES]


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
    for index, start, end in sorted(TermMatcher(terms).find(text), key=lambda hit: (hit[1], -hit[2])):
        if end > reach:
            reach = end
            if not is_negated(text, start):
                named.add(terms[index])
    return {position for position, name in enumerate(names) if name in named}
