"""How alike a message and each example are in their wording. It needs no dictionary, and reads any script."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from math import log, sqrt
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

MESSAGE_CHARACTERS = 2_000
_WORD_CHARACTERS = 40

_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(rf"[{_UNSPACED}{_EMOJI}]|(?:[^\W_{_UNSPACED}]+|[{_MARKS}])+")
_IGNORED = re.compile("['’\xad\u200b-\u200d\u2060\ufeff]")

# A handful of examples cannot show which words are common, and "I want a" would pass for a subject. So these
# weigh the less, the fewer examples there are.
_COMMON = """a about am an and any are as at be been but by can cannot cant could did do does dont for from get got had
has have hello hey hi how i id if ill im in is it its ive just know like may me my need of ok okay on or our please s
should so some tell thank thanks that the there this to us want was we what whats when where which who why will with
wont would yes you your
我 你 您 他 她 它 们 的 了 吗 呢 吧 啊 呀 嘛 是 这 那 个 一 下 请 想 要 帮 给 把 在 有 能 可 以 好 谢
什 么 怎 样 时 候"""
_COMMON_WORDS = frozenset(_COMMON.split())

_WHOLE_WEIGHT = 0.3
_PAIR_WEIGHT = 0.3
_RARITY = 0.35

_NOWHERE = np.zeros(0, np.intp), np.zeros(0)

Term = str | tuple[str, str]


class _Reach(NamedTuple):
    """What one term adds to the likeness of each of these examples, and to the message's squared length."""

    examples: NDArray[np.intp]
    shares: NDArray[Any]
    square: float


def words_of(text: str) -> tuple[str, ...]:
    """Where a script has no spaces, each character counts as a word."""
    return tuple(_WORD.findall(_IGNORED.sub("", normalize("NFKC", text[:MESSAGE_CHARACTERS]).casefold())))


class Wording:
    """Cosines over words, their pairs and their runs of letters. What few routes use weighs more."""

    def __init__(self, examples: Sequence[Sequence[str]], routes: Sequence[int]) -> None:
        self._size = len(examples)
        self._common = 0.9 * (self._size + 20) / (self._size + 120)
        terms = [_terms(words) for words in examples]
        pieces = {term: self._pieces(term) for term in dict.fromkeys(chain.from_iterable(terms))}
        users: defaultdict[Term, set[int]] = defaultdict(set)
        for route, of_example in zip(routes, terms, strict=True):
            for term in of_example:
                for piece in pieces[term]:
                    users[piece].add(route)
        total = len(set(routes)) + 1
        self._unseen = _rarity(total, 1)
        self._rarities = {piece: _rarity(total, len(used_by)) for piece, used_by in users.items()}

        weighed = {term: self._weigh(of_term) for term, of_term in pieces.items()}
        squares = {term: _square(weights) for term, weights in weighed.items()}
        postings: defaultdict[Term, dict[int, float]] = defaultdict(dict)
        for row, of_example in enumerate(terms):
            length = sqrt(sum(squares[term] for term in of_example))
            for term in of_example:
                for piece, weight in weighed[term].items():
                    postings[piece][row] = postings[piece].get(row, 0) + weight / length
        self._postings = {piece: (np.array([*of]), np.array([*of.values()])) for piece, of in postings.items()}
        self._known: dict[Term, _Reach | None] = dict.fromkeys(pieces)

    def likeness(self, words: Sequence[str]) -> NDArray[np.float64]:
        """From 0 to about 1, for each example. Words that no example has count against them all."""
        if not words:
            return np.zeros(self._size)
        known = self._known
        examples, shares, squares = zip(*[known.get(term) or self._reach(term) for term in _terms(words)], strict=True)
        sums = np.bincount(np.concatenate(examples), np.concatenate(shares), self._size)
        return sums / sqrt(sum(squares))

    def _reach(self, term: Term) -> _Reach:
        if isinstance(term, tuple) and term not in self._known:
            return _Reach(*_NOWHERE, (self._pair_weight(term) * self._unseen) ** 2)
        weights = self._weigh(self._pieces(term))
        found = [(self._postings[piece], weight) for piece, weight in weights.items() if piece in self._postings]
        examples = np.concatenate([_NOWHERE[0], *(rows for (rows, _), _ in found)])
        shares = np.concatenate([_NOWHERE[1], *(values * weight for (_, values), weight in found)])
        if term not in self._known:
            return _Reach(examples, shares, _square(weights))
        distinct, places = np.unique(examples, return_inverse=True)
        reach = self._known[term] = _Reach(distinct, np.bincount(places, shares), _square(weights))
        return reach

    def _weigh(self, pieces: dict[Term, float]) -> dict[Term, float]:
        return {piece: weight * self._rarities.get(piece, self._unseen) for piece, weight in pieces.items()}

    def _pieces(self, term: Term) -> dict[Term, float]:
        if isinstance(term, tuple):
            return {term: self._pair_weight(term)}
        weight = self._common if term in _COMMON_WORDS or term.isdigit() else 1.0
        padded = f" {term[:_WORD_CHARACTERS]} "
        runs = [padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)]
        return {**dict.fromkeys(runs, weight / sqrt(len(runs))), f"={term}": weight * _WHOLE_WEIGHT}

    def _pair_weight(self, pair: tuple[str, str]) -> float:
        return _PAIR_WEIGHT * (self._common if _COMMON_WORDS.issuperset(pair) else 1.0)


def _terms(words: Sequence[str]) -> list[Term]:
    return [*dict.fromkeys(words), *dict.fromkeys(pairwise(words))]


def _rarity(routes: int, users: int) -> float:
    return float((1 + log(routes / users)) ** _RARITY)


def _square(weights: dict[Term, float]) -> float:
    return sum(weight * weight for weight in weights.values())
