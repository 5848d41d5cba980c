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

_elsewhere: dict[str, Floats] = {}


def floor_of(encoder: ruleloop.Encoder, vectors: Floats) -> float:
    """The cosine of these texts with unrelated ones: near 0 for some models, and 0.7 for others."""
    if encoder.identity not in _elsewhere:
        _elsewhere[encoder.identity] = encoder.encode(_UNRELATED).mean(0)
    return min(float(_elsewhere[encoder.identity] @ vectors.mean(0)), 0.95)
