"""Ranks by meaning and by words together. Whatever goes wrong with the model, the words still answer."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

import ruleloop
from ruleloop_plugins.documents.ranking import CANDIDATES, matcher
from ruleloop_plugins.meaning import Floats, floor_of, unrelated

Hit = dict[str, Any]

# On a scale from 0, for unrelated texts, to 1. A passage that lacks the query's words must come this near.
_NEAR_ENOUGH = 0.3
_SHARE_OF_NEAREST = 0.7
_WORDS_SHARE = 0.3
_REST_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Embedded:
    """A vector for each passage that the model can read. `rows` finds it by `name_of` the passage."""

    encoder: ruleloop.Encoder
    passages: Sequence[Hit]
    rows: dict[bytes, int]
    vectors: Floats
    floor: float

    @classmethod
    def of(cls, encoder: ruleloop.Encoder, pairs: Sequence[tuple[Hit, Floats]]) -> Embedded:
        passages, vectors = [passage for passage, _ in pairs], np.array([vector for _, vector in pairs], np.float32)
        rows = {name_of(passage): row for row, passage in enumerate(passages)}
        return cls(encoder, passages, rows, vectors, floor_of(vectors, unrelated(encoder)) if pairs else 0)

    def blend(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """`hits` are those found by words. This blocks."""
        if not (self.passages and query.strip() and self.encoder.can_read(query)):
            return list(hits)
        cosines = np.vecdot(self.vectors, self.encoder.encode([query])[0])
        scaled = np.maximum((cosines - self.floor) / (1 - self.floor), 0)
        least, match = max(_NEAR_ENOUGH, _SHARE_OF_NEAREST * float(scaled.max())), matcher(query)
        near = (self.passages[row] for row in np.argsort(-scaled, kind="stable")[:CANDIDATES] if scaled[row] >= least)
        found = {_place(each): each | {"score": 0, "match": match(each).share} for each in near}
        found |= {_place(hit): hit for hit in hits}
        blended = []
        for hit in found.values():
            score = _WORDS_SHARE * hit["match"] * hit["score"] / hits[0]["score"] if hit["score"] else 0
            if (row := self.rows.get(name_of(hit))) is not None:
                score += (1 - _WORDS_SHARE) * float(scaled[row])
                hit = hit | {"similarity": round(float(cosines[row]), 3)}
            blended.append(hit | {"score": round(score, 4)})
        return sorted(blended, key=lambda hit: -hit["score"])[:CANDIDATES]


class Patience:
    """Gives a model so many seconds, and after a failure leaves it alone for a while."""

    def __init__(self, model: ruleloop.NamedModel, seconds: float) -> None:
        self.model = model
        self._seconds = seconds
        self._resting_until = 0.0

    async def blended(self, blend: Callable[[], Awaitable[list[Hit]]], hits: list[Hit]) -> list[Hit]:
        if time.monotonic() < self._resting_until:
            return hits
        try:
            async with asyncio.timeout(self._seconds):
                return await blend()
        except Exception as error:
            self._resting_until = time.monotonic() + _REST_SECONDS
            why = str(error) if isinstance(error, ruleloop.RuleloopError) else type(error).__name__
            ruleloop.warn("searched by words alone", component="documents", model=self.model.name, why=why)
            return hits


def words_of(passage: Hit) -> str:
    return f"{passage['heading']}\n{passage['text']}".strip()


def name_of(passage: Hit) -> bytes:
    return short_digest(words_of(passage))


def short_digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


def _place(passage: Hit) -> tuple[object, ...]:
    return passage.get("source"), passage.get("position"), passage["heading"], passage["text"]
