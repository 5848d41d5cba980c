"""Finding any number of terms in one pass over a text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import itemgetter

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.text.folding import CASELESS, Match, fold, has_plain_words, restore, squeeze
from ruleloop.text.words import in_spaced_word, splits_word

_ONLY_WORDS = bytes(code if code < 128 and in_spaced_word(chr(code)) else ord(" ") for code in range(256)).lower()
_POSITION = itemgetter(1, 2, 0)


def fold_terms(terms: Iterable[str]) -> list[str]:
    """Each term folded. One that folds to nothing is a problem, whose path is its index."""
    folded = [fold(term) for term in terms]
    if not all(folded):
        message = "This term is empty, or holds only spaces and invisible characters."
        hint = "Write the words to look for, or remove it."
        raise ProblemError(
            *(Problem("empty-term", message, hint, path=(index,)) for index, term in enumerate(folded) if not term)
        )
    return folded


class TermMatcher:
    """Finds terms whatever their letter case, width, accent encoding, invisible characters or runs of white space.

    In scripts that set words apart, a term never begins or ends inside a word.
    """

    def __init__(self, terms: Sequence[str]) -> None:
        words: dict[int, str] = {}
        phrases: dict[int, str] = {}
        for index, term in enumerate(fold_terms(terms)):
            (words if term.isascii() and term.isalnum() else phrases)[index] = term
        self._words = _Words(words) if words else None
        self._phrases = _Phrases(phrases) if phrases else None

    def find(self, text: str) -> list[Match]:
        """Every (index of a term, start, end) in the text, overlapping ones included, in order of position."""
        matches: list[Match] = []
        words, phrases = self._words, self._phrases
        if words and has_plain_words(text):
            matches, words = words.find(text), None
        if not (words or phrases):
            return matches
        folded, edits = CASELESS.apply(text)
        # A letter such as "é" passes for a space among the words, so these need checking.
        more = _whole(words.find(folded), folded) if words else []
        if phrases:
            more += phrases.find(folded)
        return sorted(matches + restore(more, edits), key=_POSITION) if more else matches


class _Words:
    """Terms of one ASCII word. A long list has several inside most words of a text, so the automaton itself looks
    for the boundaries: it seeks " term " in a copy of the text where all else is a space."""

    def __init__(self, terms: dict[int, str]) -> None:
        self._indexes = list(terms)
        self._search = BytesAhoCorasick([f" {term} ".encode() for term in terms.values()]).find_matches_as_indexes

    def find(self, text: str) -> list[Match]:
        found = self._search(f" {text} ".encode("ascii", "replace").translate(_ONLY_WORDS), True)
        indexes = self._indexes
        return [(indexes[number], start, end - 2) for number, start, end in found] if found else found


class _Phrases:
    """All other terms, found anywhere and then checked for boundaries."""

    def __init__(self, terms: dict[int, str]) -> None:
        self._indexes = list(terms)
        self._spaced = any(" " in term for term in terms.values())
        self._search = AhoCorasick(terms.values(), store_patterns=False).find_matches_as_indexes

    def find(self, folded: str) -> list[Match]:
        text, edits = squeeze(folded) if self._spaced else (folded, [])
        found = self._search(text, True)
        if not found:
            return found
        return restore([(self._indexes[number], start, end) for number, start, end in _whole(found, text)], edits)


def _whole(matches: list[Match], folded: str) -> list[Match]:
    return [match for match in matches if not (splits_word(folded, match[1]) or splits_word(folded, match[2]))]
