"""Finding any number of terms in one pass over a text."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from operator import itemgetter

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.text.folding import CASELESS, Match, fold, has_plain_words, restore, squeeze
from ruleloop.text.words import in_spaced_word, is_whole, splits_word

_ONLY_WORDS = bytes(code if code < 128 and in_spaced_word(chr(code)) else ord(" ") for code in range(256)).lower()
_POSITION = itemgetter(1, 2, 0)
_CROWD = 100_000
_PIECE = 4096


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

    `owners` says whose each term is, for a caller that needs only to know what each owner's terms cover. In a text
    with over 100,000 matches and more than one a character, it gets just the longest of an owner's from each position.
    """

    def __init__(self, terms: Sequence[str], owners: Sequence[Hashable] = ()) -> None:
        words: dict[int, str] = {}
        phrases: dict[int, str] = {}
        for index, term in enumerate(fold_terms(terms)):
            (words if term.isascii() and term.isalnum() else phrases)[index] = term
        self._words = _Words(words) if words else None
        self._phrases = _Phrases(phrases, owners) if phrases else None
        # Terms in Chinese cost an English message nothing.
        self._phrases_for_ascii = self._phrases if any(map(str.isascii, phrases.values())) else None

    def find(self, text: str) -> list[Match]:
        """Every (index of a term, start, end) in the text, overlapping ones included, in order of position."""
        words, phrases = self._words, self._phrases_for_ascii if text.isascii() else self._phrases
        if not phrases and (not words or has_plain_words(text)):
            return words.find(text) if words else []
        folded, edits = CASELESS.apply(text)
        matches = words.find(folded) if words else []
        if matches and not has_plain_words(folded):  # A letter such as "é" passes for a space among the words.
            matches = [match for match in matches if is_whole(folded, match[1], match[2])]
        if phrases:
            matches += phrases.find(folded)
        if edits:
            matches = restore(matches, edits)
        return sorted(matches, key=_POSITION) if len(matches) > 1 else matches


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

    def __init__(self, terms: dict[int, str], owners: Sequence[Hashable]) -> None:
        self._indexes = list(terms)
        self._terms = list(terms.values())
        self._owners = [owners[index] for index in terms] if owners else []
        self._reach = max(map(len, self._terms))
        self._spaced = any(" " in term for term in terms.values())
        self._search = AhoCorasick(terms.values(), store_patterns=False).find_matches_as_indexes

    def find(self, folded: str) -> list[Match]:
        text, edits = squeeze(folded) if self._spaced else (folded, None)
        found = self._in_pieces(text) if len(text) > _PIECE and self._owners else self._search(text, True)
        matches = []
        for number, start, end in found:
            if is_whole(text, start, end):
                matches.append((self._indexes[number], start, end))
        return restore(matches, edits) if edits else matches

    def _in_pieces(self, text: str) -> list[Match]:
        """The automaton cannot be stopped, and terms that lie in each other can match many times a character."""
        found: list[Match] = []
        for at in range(0, len(text), _PIECE):
            inside = self._search(text[at : at + _PIECE + self._reach], True)
            found += [(number, at + start, at + end) for number, start, end in inside if start < _PIECE]
            if len(found) > max(_CROWD, len(text)):
                return self._longest_only(text)
        return found

    def _longest_only(self, text: str) -> list[Match]:
        numbers: dict[str, list[int]] = {}
        for number, term in enumerate(self._terms):
            numbers.setdefault(term, []).append(number)
        lengths = sorted(set(map(len, numbers)))

        @lru_cache(maxsize=_PIECE)
        def longest_at_start(window: str) -> list[tuple[int, int]]:
            ends = (end for end in lengths if end <= len(window) and not splits_word(window, end))
            opening = ((number, end) for end in ends for number in numbers.get(window[:end], ()))
            return list({self._owners[number]: (number, end) for number, end in opening}.values())

        windows = enumerate(text[at : at + self._reach + 1] for at in range(len(text)))
        return [(number, at, at + end) for at, window in windows for number, end in longest_at_start(window)]
