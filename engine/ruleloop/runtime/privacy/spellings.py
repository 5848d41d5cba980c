"""Finds masked values in a text, whatever their letter case, width or spacing: 4111 1111 is 41111111."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick

from ruleloop.text import fold
from ruleloop.text.folding import CASELESS, restore
from ruleloop.text.words import splits_word

_SEPARATORS = r"\s\-\u2010-\u2015.,/_()·"
_SIGNIFICANT = re.compile(f"[^{_SEPARATORS}]")
_SEPARATING = re.compile(f"[{_SEPARATORS}]+")
_SHORTEST_INSIDE_A_WORD = 6


class Spellings:
    def __init__(self, values: Iterable[str]) -> None:
        sought = [folded for folded in map(fold, values) if is_telling(folded) and _SIGNIFICANT.search(folded)]
        self._skeletons = [_SEPARATING.sub("", folded) for folded in sought]
        self._points = [folded.count(".") for folded in sought]
        self._automaton = AhoCorasick(self._skeletons, store_patterns=False)

    def spans(self, text: str) -> list[tuple[int, int]]:
        folded, edits = CASELESS.apply(text)
        hits = self._automaton.find_matches_as_indexes(_SEPARATING.sub("", folded), overlapping=True)
        if not hits:
            return []
        places = [character.start() for character in _SIGNIFICANT.finditer(folded)]
        placed = ((number, places[start], places[end - 1] + 1) for number, start, end in hits)
        return [hit[1:] for hit in restore([hit for hit in placed if self._is_meant(folded, *hit)], edits)]

    def _is_meant(self, folded: str, number: int, start: int, end: int) -> bool:
        """A short value must stand alone: 125 is in "cvv125", but not in 1250 or 1.25."""
        if len(self._skeletons[number]) >= _SHORTEST_INSIDE_A_WORD:
            return True
        return folded.count(".", start, end) <= self._points[number] and stands_alone(folded, start, end)


def is_telling(value: str) -> bool:
    """Starring every "1" or "no" would garble a reply. Two Chinese characters are a name."""
    return len(value) >= (3 if value.isascii() else 2)


def stands_alone(text: str, start: int, end: int) -> bool:
    return not any(splits_word(text, at) and text[at - 1].isdigit() == text[at].isdigit() for at in (start, end))
