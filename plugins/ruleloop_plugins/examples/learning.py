"""Kernel ridge regression, one route against the rest.

It has a closed form for what each example would score if it were left out. The router sets its threshold and its
confidence from those scores, without a second training or any examples set aside.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleloop_plugins.examples.likeness import Nearness
from ruleloop_plugins.meaning import Floats

# Routes are learnt in blocks of at most so many examples, which keeps time and memory linear.
BLOCK = 3_000

_SHORTLIST = 40
_RIDGE = 0.15
_CENTRE_SHARE = 0.3
_DECLINED_THOUGH_RIGHT = 0.025
_TRIALS_WORTH_THE_PRIOR = 40
_SHARPNESSES = np.geomspace(4, 40, 25)
_USUAL_SHARPNESS = 12


class Bounds(NamedTuple):
    """Where the bar lies for a handful of examples, and the range within which many set it themselves.

    It starts low: a handful resemble little by chance, and leave most ways of saying a thing uncovered.
    """

    start: float
    lowest: float
    highest: float


BY_WORDING = Bounds(0.09, 0.19, 0.45)
BY_MEANING = Bounds(0.3, 0.35, 0.8)


class _Trials(NamedTuple):
    """Examples that were left out in turn: their best routes' scores, their own route's, and how well they fit."""

    best: Floats
    own: Floats
    fit: Floats


@dataclass(frozen=True, slots=True)
class Learnt:
    """`starts` has each route's first example. A message that fits no route as well as the `bar` is off the topic."""

    starts: NDArray[np.intp]
    weights: Sequence[Floats]
    lengths: Floats
    bar: float
    sharpness: float

    def judge(self, near: Nearness) -> tuple[Floats, Floats]:
        """For each route, a score that ranks it among the others, and how well the message fits it at all."""
        centred = np.add.reduceat(near.cosine, self.starts) / self.lengths
        if len(self.weights) == 1:
            return _combine(self.weights[0] @ near.kernel, centred)
        # Among so many routes, only the likeliest are worth the time.
        regressed, first = np.zeros(len(centred), np.float32), 0
        likeliest = np.argsort(-centred)[:_SHORTLIST]
        for block in self.weights:
            routes, start = likeliest[(first <= likeliest) & (likeliest < first + len(block))], self.starts[first]
            regressed[routes] = block[routes - first] @ near.kernel[start : start + block.shape[1]]
            first += len(block)
        return _combine(regressed, centred)


def learn(sizes: Sequence[int], near: Callable[[int], Nearness], is_trial: NDArray[np.bool_], bounds: Bounds) -> Learnt:
    """Examples are numbered route by route, and `sizes` counts each route's."""
    weights, lengths, trials, start = [], [], [], 0
    for block in _blocks(sizes):
        rows = slice(start, start + sum(block))
        cosines, kernels = np.empty((2, sum(block), sum(block)), np.float32)
        for row in range(sum(block)):
            cosines[row], kernels[row] = (values[rows] for values in near(start + row))
        of_block, length, tried = _learn_block(block, cosines, kernels, is_trial[rows])
        weights.append(of_block)
        lengths.append(length)
        trials.append(tried)
        start = rows.stop
    return Learnt(starts_of(sizes), weights, np.concatenate(lengths), _bar(trials, bounds), _sharpness(trials))


def starts_of(sizes: Sequence[int]) -> NDArray[np.intp]:
    return np.cumsum([0, *sizes[:-1]])


def _combine(regressed: Floats, centred: NDArray[Any]) -> tuple[Floats, Floats]:
    return regressed + _CENTRE_SHARE * centred, regressed + centred


def _blocks(sizes: Sequence[int]) -> Iterator[Sequence[int]]:
    first, total = 0, 0
    for route, size in enumerate(sizes):
        if total + size > BLOCK:
            yield sizes[first:route]
            first, total = route, 0
        total += size
    yield sizes[first:]


def _learn_block(
    sizes: Sequence[int], cosines: Floats, kernels: Floats, is_trial: NDArray[np.bool_]
) -> tuple[Floats, Floats, _Trials]:
    starts, routes = starts_of(sizes), np.repeat(np.arange(len(sizes)), sizes)
    rows = np.arange(len(routes))
    kernels[rows, rows] += _RIDGE
    inverse = np.linalg.inv(kernels)
    weights = np.add.reduceat(inverse, starts, axis=1)
    sums = np.add.reduceat(cosines, starts, axis=1)
    own_sums, selves = sums[rows, routes], cosines.diagonal()
    squares = np.add.reduceat(own_sums, starts)
    lengths = np.sqrt(np.maximum(squares, 1e-3))

    regressed, centred = -weights / inverse.diagonal()[:, None], sums / lengths
    regressed[rows, routes] += 1
    centred[rows, routes] = (own_sums - selves) / np.sqrt(np.maximum(squares[routes] - 2 * own_sums + selves, 1e-3))
    scores, fits = _combine(regressed, centred)
    best = np.sort(scores, axis=1)[:, :-21:-1]
    trials = _Trials(best[is_trial], scores[rows, routes][is_trial], fits[rows, routes][is_trial])
    return np.ascontiguousarray(weights.T), lengths, trials


def _bar(trials: Sequence[_Trials], bounds: Bounds) -> float:
    """As high as it can be while few messages are declined that would have been routed rightly."""
    count = sum(len(tried.own) for tried in trials)
    fits = np.concatenate([tried.fit[tried.own >= tried.best[:, 0]] for tried in trials])
    if not len(fits):
        return bounds.start
    found = np.quantile(fits, min(_DECLINED_THOUGH_RIGHT * count / len(fits), 0.1), method="weibull")
    trust = count**2 / (count**2 + _TRIALS_WORTH_THE_PRIOR**2)
    return float(trust * np.clip(found, bounds.lowest, bounds.highest) + (1 - trust) * bounds.start)


def _sharpness(trials: Sequence[_Trials]) -> float:
    """The scale at which a softmax of the scores says how often the best route is the right one."""

    def surprise(sharpness: float) -> float:
        total = 4 * np.log(sharpness / _USUAL_SHARPNESS) ** 2
        for best, own, _ in trials:
            sure = np.clip(1 / np.exp(sharpness * (best - best[:, :1])).sum(axis=1), 0.01, 0.99)
            total -= np.log(np.where(own >= best[:, 0], sure, 1 - sure)).sum()
        return float(total)

    return float(min(_SHARPNESSES, key=surprise))
