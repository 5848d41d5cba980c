"""Reads which of several listed options a user means: by its number, its place or its words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ruleloop.runtime.listening.answers import named_in
from ruleloop.runtime.listening.negation import is_negated
from ruleloop.text import bare, fold

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_CARDINALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = (_ORDINALS, _CARDINALS, "一二三四五六七八九十")
_PLACES = {word: place for words in _SPELLINGS for place, word in enumerate(words, 1)}
_PLACE = re.compile(
    r"(?:i'll take |i'd like |i want |it's |我要|我选|就要|就|要|选)?(?:the |number |no\.? ?|option |item |第)?"
    rf"(\d{{1,4}}|last|最后一|{'|'.join(_PLACES)})(?:st|nd|rd|th)?(?: one|[个项件条号款])?(?:,? please|吧)?"
)
# These say how many, and not which.
_QUANTITY = re.compile(rf"^the one|(?:take|like|want) (?:{'|'.join(_CARDINALS)})|^[^第最]*[个件条]")
# A word of a spaced script, or one character of Chinese.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_CONTRACTION = re.compile(r"'(?:s|d|ll)\b")
_FILLERS = frozenset(
    _WORD.findall("the a an one it is i like take want to have go with mean please thanks that this my")
    + _WORD.findall("的那这个我想要选就是吧了件款条谢")
)


def read_option(labels: Sequence[str], text: str) -> int | None:
    """The position of the one option that the text can mean."""
    whole = bare(text)
    meant = {position for position, label in enumerate(labels) if whole and bare(label) == whole}
    if (place := _PLACE.fullmatch(whole)) and not _QUANTITY.search(whole):
        number = int(place[1]) if place[1].isdecimal() else _PLACES.get(place[1], len(labels))
        meant |= {number - 1} & set(range(len(labels)))
    meant = meant or named_in([fold(label).strip() for label in labels], text) or _by_words(labels, text)
    return meant.pop() if len(meant) == 1 else None


def _by_words(labels: Sequence[str], text: str) -> set[int]:
    """The labels that hold every word of the text but its fillers, as for "the blue one"."""
    words = set(_WORD.findall(_CONTRACTION.sub("", fold(text)))) - _FILLERS
    if not words or is_negated(text, len(text)):
        return set()
    return {position for position, label in enumerate(labels) if words <= set(_WORD.findall(fold(label)))}
