"""How much of a text that is still growing can no longer become part of a term."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from unicodedata import normalize

from ruleloop.text.folding import fold

# A short look rules most positions out. No term is as long as the far one.
_REACHES = (8, 2000)


class Beginnings:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = sorted(map(_apart, terms))

    def settled(self, text: str, start: int = 0) -> int:
        """The first position, from `start` on, at which a term may yet be found."""
        while start < len(text) and not all(self._may_begin(text[start : start + reach]) for reach in _REACHES):
            start += 1
        return start

    def _may_begin(self, tail: str) -> bool:
        tail = _apart(tail)
        at = bisect_left(self._terms, tail)
        return at < len(self._terms) and self._terms[at].startswith(tail)


def _apart(text: str) -> str:
    """With accents apart from their letters, "cafe" is a beginning of "café"."""
    return normalize("NFD", fold(text))
