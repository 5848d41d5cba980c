"""What the users of a sentence encoder share."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import ruleloop

Floats = NDArray[np.float32]

_UNRELATED = (
    "The glacier retreated over the last century",
    "why do owls hunt at night",
    "She plays the cello in an orchestra",
    "is basalt a volcanic rock",
    "Knead the dough until it is smooth",
    "who built the pyramids",
    "The goalkeeper saved two penalties",
    "prove that the angles add up",
)

_encoded: dict[str, Floats] = {}


def unrelated(encoder: ruleloop.Encoder) -> Floats:
    """Vectors of texts that have nothing to do with any ruleset."""
    if encoder.identity not in _encoded:
        _encoded[encoder.identity] = encoder.encode(_UNRELATED)
    return _encoded[encoder.identity]


def floor_of(vectors: Floats, others: Floats) -> float:
    """The mean cosine. With `unrelated` texts it is near 0 for some models, and 0.7 for others."""
    return min(float(others.mean(0) @ vectors.mean(0)), 0.95)
