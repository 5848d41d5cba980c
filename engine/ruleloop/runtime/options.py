"""Reads which of several listed options a user means: by its number, its place or its words."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ruleloop.runtime.answers import is_negated, named_in
from ruleloop.text import bare, fold

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PLACES = {word: place for words in (_ORDINALS, "一二三四五六七八九十") for place, word in enumerate(words, 1)}
_PLACE = re.compile(
    r"(?:i'll take |i want |it's |我要|我选|就要|就|要|选)?(?:the |number |no\.? ?|option |item |第)?"
    rf"(\d{{1,4}}|last|最后一|{'|'.join(_PLACES)})(?:st|nd|rd|th)?(?: one|[个项件条号款])?(?:,? please|吧)?"
)
# A word of a spaced script, or one character of Chinese.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_FILLERS = frozenset("the a an one i it is want please that this my 的 那 这 个 我 要 是 吧 了 件 款".split())  # noqa: SIM905


def read_option(labels: Sequence[str], text: str) -> int | None:
    """The position of the one option that the text can mean."""
    whole = bare(text)
    meant = {position for position, label in enumerate(labels) if whole and bare(label) == whole}
    if place := _PLACE.fullmatch(whole):
        number = int(place[1]) if place[1].isdecimal() else _PLACES.get(place[1], len(labels))
        meant |= {number - 1} & set(range(len(labels)))
    meant = meant or named_in([fold(label).strip() for label in labels], text) or _by_words(labels, text)
    return meant.pop() if len(meant) == 1 else None


def _by_words(labels: Sequence[str], text: str) -> set[int]:
    """The labels that hold every word of the text but its fillers, as for "the blue one"."""
    words = set(_WORD.findall(fold(text))) - _FILLERS
    if not words or is_negated(text, len(text)):
        return set()
    return {position for position, label in enumerate(labels) if words <= set(_WORD.findall(fold(label)))}
