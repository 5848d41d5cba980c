"""Ranks by meaning and by words together. Whatever goes wrong with the model, the words still answer."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import ruleloop
from ruleloop_plugins.documents.ranking import CANDIDATES, matcher
from ruleloop_plugins.documents.words import name_of
from ruleloop_plugins.meaning import Floats, floor_of, unrelated

Hit = dict[str, Any]

# On a scale from 0, for unrelated texts, to 1. A passage that lacks the query's words must come this near.
_NEAR_ENOUGH = 0.3
_SHARE_OF_NEAREST = 0.7
_WORDS_SHARE = 0.3
_REST_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Nearby:
    """Passages with their vectors. `rows` finds one by `name_of` the passage."""

    passages: Sequence[Hit]
    rows: dict[bytes, int]
    vectors: Floats

    @classmethod
    def of(cls, pairs: Sequence[tuple[Hit, Floats]]) -> Nearby:
        passages, vectors = [passage for passage, _ in pairs], np.array([vector for _, vector in pairs], np.float32)
        return cls(passages, {name_of(passage): row for row, passage in enumerate(passages)}, vectors)


@dataclass(frozen=True, slots=True)
class Embedded:
    """The passages that a model can read. `floor` is the cosine of unrelated texts, and None if there are none.

    Given a query's vector and the hits by words, `around` gives at least those hits and the nearest passages.
    """

    encoder: ruleloop.Encoder
    floor: float | None
    around: Callable[[Floats, Sequence[Hit]], Nearby]

    @classmethod
    def in_memory(cls, encoder: ruleloop.Encoder, pairs: Sequence[tuple[Hit, Floats]]) -> Embedded:
        everything = Nearby.of(pairs)
        mean = everything.vectors.mean(0, np.float64).astype(np.float32) if pairs else None
        return cls(encoder, _floor(encoder, mean), lambda *_: everything)

    @classmethod
    def in_store(cls, encoder: ruleloop.Encoder, passages: Sequence[Hit], embeddings: ruleloop.Embeddings) -> Embedded:
        rows: defaultdict[bytes, list[int]] = defaultdict(list)
        for row, passage in enumerate(passages):
            rows[name_of(passage)].append(row)

        def around(vector: Floats, hits: Sequence[Hit]) -> Nearby:
            vectors = embeddings.nearest(vector, CANDIDATES, [name_of(hit) for hit in hits])
            found = sorted((row, name) for name in vectors for row in rows.get(name, ())[:CANDIDATES])
            return Nearby.of([(passages[row], vectors[name]) for row, name in found])

        return cls(encoder, _floor(encoder, embeddings.mean()), around)

    def blend(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        """`hits` are those found by words. This blocks."""
        if self.floor is None or not (query.strip() and self.encoder.can_read(query)):
            return list(hits)
        vector = self.encoder.encode([query])[0]
        nearby = self.around(vector, hits)
        cosines = np.vecdot(nearby.vectors, vector)
        scaled = np.maximum((cosines - self.floor) / (1 - self.floor), 0)
        least, match = max(_NEAR_ENOUGH, _SHARE_OF_NEAREST * float(scaled.max())), matcher(query)
        rows = np.flatnonzero(scaled >= least)
        near = (nearby.passages[row] for row in rows[np.argsort(-scaled[rows], kind="stable")[:CANDIDATES]])
        found = {_place(each): each | {"score": 0, "match": match(each).share} for each in near}
        found |= {_place(hit): hit for hit in hits}
        blended = []
        for hit in found.values():
            score = _WORDS_SHARE * hit["match"] * hit["score"] / hits[0]["score"] if hit["score"] else 0
            if (row := nearby.rows.get(name_of(hit))) is not None:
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


def _floor(encoder: ruleloop.Encoder, mean: Floats | None) -> float | None:
    return None if mean is None else floor_of(mean[None], unrelated(encoder))


def _place(passage: Hit) -> tuple[object, ...]:
    return passage.get("source"), passage.get("position"), passage["heading"], passage["text"]
