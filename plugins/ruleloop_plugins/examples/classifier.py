"""Ranks the routes for a message, and says how sure it is of the best one that is allowed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from math import exp
from typing import NamedTuple

import numpy as np

import ruleloop
from ruleloop_plugins.examples.likeness import nearness
from ruleloop_plugins.examples.training import check_reading, train
from ruleloop_plugins.examples.words import MESSAGE_CHARACTERS, words_of
from ruleloop_plugins.meaning import Floats

_CONSIDERED = 20
_SHOWN = 2
# A route may stand in for a better one that is not allowed only if the message fits it nearly as well.
_STAND_IN_SHARE = 0.7
_DOUBT_AROUND_BAR = 0.25


class Ranking(NamedTuple):
    """`scores` and `fits` are by route, and `cosines` by example. The message is an example of the `exact` routes."""

    scores: Floats
    fits: Floats
    cosines: Floats
    exact: Sequence[int]


class Classifier:
    def __init__(self, routes: Sequence[ruleloop.RouteSummary], model: ruleloop.NamedModel | None) -> None:
        if model:
            check_reading(routes, model)
        self._encoder = model.encoder() if model else None
        self._trained = train(routes, self._encoder)
        self._names = [route.name for route in routes]
        self._edges = [*self._trained.learnt.starts.tolist(), len(self._trained.examples)]
        # By text as well as by words, since only punctuation tells "C++" from "C#".
        self._exact: dict[str | tuple[str, ...], list[int]] = {}
        for number, route in enumerate(routes):
            for said in {said for example in route.examples for said in (_plain(example), words_of(example)) if said}:
                self._exact.setdefault(said, []).append(number)

    def rank(self, texts: Sequence[str]) -> list[Ranking]:
        """With a model, this blocks."""
        texts = [text[:MESSAGE_CHARACTERS] for text in texts]
        if self._encoder is None:
            return [self._rank(text, None) for text in texts]
        # A message that the model cannot read has only its wording to go by.
        readable = [text for text in dict.fromkeys(texts) if text.strip() and self._encoder.can_read(text)]
        vectors = dict(zip(readable, self._encoder.encode(readable) if readable else (), strict=True))
        return [self._rank(text, vectors.get(text)) for text in texts]

    def _rank(self, text: str, vector: Floats | None) -> Ranking:
        words, trained = words_of(text), self._trained
        near = nearness(trained.wording, words, trained.meaning, vector)
        exact = self._exact.get(_plain(text)) or self._exact.get(words) or ()
        return Ranking(*trained.learnt.judge(near), near.cosine, exact)

    def choose(
        self, ranking: Ranking, allows: Callable[[str], bool], threshold: float | None
    ) -> ruleloop.RouteChoice | None:
        """With no `threshold`, it declines only what seems to be about something else."""
        names, learnt = self._names, self._trained.learnt
        for route in ranking.exact:
            if allows(names[route]):
                return ruleloop.RouteChoice(names[route], 1.0, "the message is one of its examples")
        order = np.argsort(-ranking.scores, kind="stable").tolist()
        considered = list(islice((route for route in order if allows(names[route])), _CONSIDERED))
        allowed = list(zip(considered, ranking.scores[considered].tolist(), strict=True))
        if not allowed:
            return None
        (best, top), first = allowed[0], ranking.exact[0] if ranking.exact else order[0]
        fit = float(ranking.fits[best])
        if best != first and fit < _STAND_IN_SHARE * ranking.fits[first]:
            why = f"the message is most like the examples of {names[first]}, which cannot be taken now"
            return ruleloop.RouteChoice(names[best], 0.0, why, declined=True)

        on_topic = 1 / (1 + exp(min((1 - fit / learnt.bar) / _DOUBT_AROUND_BAR, 50)))
        odds = [exp(learnt.sharpness * (score - top)) for _, score in allowed]
        confidence = on_topic / sum(odds)
        others = [
            (names[route], round(confidence * odds[at], 3)) for at, (route, _) in enumerate(allowed[1:][:_SHOWN], 1)
        ]
        if threshold is None:
            why = "the message is too unlike any route's examples" if fit < learnt.bar else ""
        else:
            why = f"the threshold is {threshold:g}" if round(confidence, 3) < threshold else ""
        nearest = self._nearest(ranking.cosines, best)
        return ruleloop.RouteChoice(names[best], round(confidence, 3), why, tuple(others), nearest, declined=bool(why))

    def _nearest(self, cosines: Floats, route: int) -> tuple[str, ...]:
        start, examples = self._edges[route], self._trained.examples
        rows = np.argsort(-cosines[start : self._edges[route + 1]])[: _SHOWN + 1].tolist()
        near = [examples[start + row] for row in rows if cosines[start + row] > 0]
        return tuple([example.text for example in near if example.written][:_SHOWN])


def _plain(text: str) -> str:
    return text.strip().casefold()
