"""How near a message is to each example: by wording, or by meaning and wording together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import expm1
from typing import NamedTuple

import numpy as np

import ruleloop
from ruleloop_plugins.examples.words import Wording
from ruleloop_plugins.meaning import Floats, floor_of, unrelated

_SHARPNESS = 4.0
_WORDING_SHARE = 0.23


class Nearness(NamedTuple):
    """For each example: a `cosine`, and the `kernel` that learning uses, which falls off faster."""

    cosine: Floats
    kernel: Floats


@dataclass(frozen=True, slots=True)
class Meaning:
    """The examples' vectors. `floor` is the cosine of texts that have nothing in common."""

    vectors: Floats
    floor: float

    @classmethod
    def of(cls, texts: Sequence[str], encoder: ruleloop.Encoder) -> Meaning:
        vectors = encoder.encode(texts)
        return cls(vectors, floor_of(vectors, unrelated(encoder)))


def nearness(wording: Wording, words: Sequence[str], meaning: Meaning | None, vector: Floats | None) -> Nearness:
    alike = wording.likeness(words).astype(np.float32)
    by_wording = alike * (0.15 + 0.85 * alike)
    if meaning is None or vector is None:
        return Nearness(alike, by_wording)
    # Row by row, since a matrix product would wake threads that compete with the model's.
    cosine = (np.vecdot(meaning.vectors, vector) - meaning.floor) / (1 - meaning.floor)
    by_meaning = np.expm1(_SHARPNESS * cosine) * ((1 - _WORDING_SHARE) / expm1(_SHARPNESS))
    return Nearness(cosine, by_meaning + _WORDING_SHARE * by_wording)
