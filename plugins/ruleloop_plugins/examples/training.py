"""From routes to all that a classifier needs. What is slow to work out is cached by content."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ruleloop
from ruleloop_plugins.examples import learning
from ruleloop_plugins.examples.learning import Learnt
from ruleloop_plugins.examples.likeness import Meaning, Nearness, nearness
from ruleloop_plugins.examples.words import Wording, words_of

EXAMPLES_A_ROUTE = 1_000

_WORTH_CACHING = 100
_UNREADABLE_SHARE = 0.05
_CONFUSED_SHARE = 0.1
_ADVICE = 'Name a model that knows this language, or leave "model" out.'


class UnfitModel(ruleloop.RuleloopError):
    """The model works, but not on these examples, so there is no use in asking it again."""


class Example(NamedTuple):
    """A route's name is learnt from too, but is not `written` as one of its examples."""

    text: str
    words: tuple[str, ...]
    written: bool = True


@dataclass(frozen=True, slots=True)
class Trained:
    examples: Sequence[Example]
    wording: Wording
    meaning: Meaning | None
    learnt: Learnt


def train(routes: Sequence[ruleloop.RouteSummary], encoder: ruleloop.Encoder | None) -> Trained:
    by_route = [_examples(route) for route in routes]
    sizes = [len(examples) for examples in by_route]
    examples = [example for examples in by_route for example in examples]
    texts = [example.text for example in examples]
    wording = Wording([example.words for example in examples], np.repeat(range(len(sizes)), sizes).tolist())

    sources = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
    key = ruleloop.cache.key(sources, examples, sizes, encoder and encoder.identity)
    if kept := ruleloop.cache.load(key, bytes):
        return Trained(examples, wording, *_unpack(kept, sizes))

    meaning = Meaning.of(texts, encoder) if encoder else None
    if meaning:
        _check_telling_apart(examples, meaning)

    def near(row: int) -> Nearness:
        return nearness(wording, examples[row].words, meaning, meaning.vectors[row] if meaning else None)

    is_trial = np.array(
        [each.written and len(route.examples) > 1 for route, of in zip(routes, by_route, strict=True) for each in of]
    )
    learnt = learning.learn(sizes, near, is_trial, learning.BY_MEANING if meaning else learning.BY_WORDING)
    if meaning or len(examples) > _WORTH_CACHING:
        ruleloop.cache.save(key, _pack(meaning, learnt))
    return Trained(examples, wording, meaning, learnt)


def check_reading(routes: Sequence[ruleloop.RouteSummary], model: ruleloop.NamedModel) -> None:
    """To a model that knows none of their words, "我要退款" and "我要投诉" are the same sentence."""
    encoder = model.encoder()
    for route in routes:
        unread = [example for example in route.examples if not encoder.can_read(example)]
        if len(unread) > _UNREADABLE_SHARE * len(route.examples):
            raise UnfitModel(
                f'The model "{model.name}" cannot read "{unread[0]}", an example of {route.name}. {_ADVICE}'
            )


def _check_telling_apart(examples: Sequence[Example], meaning: Meaning) -> None:
    """A remote model does not say which words it knows, but gives itself away."""
    alike: defaultdict[bytes, set[tuple[str, ...]]] = defaultdict(set)
    for example, vector in zip(examples, meaning.vectors, strict=True):
        if example.written:
            alike[(vector * 100).round().astype(np.int8).tobytes()].add(example.words)
    confused = [group for group in alike.values() if len(group) > 1]
    if sum(map(len, confused)) > _CONFUSED_SHARE * sum(map(len, alike.values())):
        first, second, *_ = (example.text for example in examples if example.words in confused[0])
        raise UnfitModel(f'The model cannot tell "{first}" from "{second}". {_ADVICE}')


def _examples(route: ruleloop.RouteSummary) -> list[Example]:
    """Of very many, an even sample."""
    distinct = list({(words := words_of(text)): Example(text, words) for text in reversed(route.examples)}.values())
    count = min(len(distinct), EXAMPLES_A_ROUTE)
    examples = [distinct[-1 - number * len(distinct) // count] for number in range(count)]
    name = " ".join(re.findall(r"[A-Z]?[^\W\d_A-Z]{2,}|[A-Z]{2,}", route.name))
    return [*examples, Example(name, words_of(name), written=False)] if name else examples


def _pack(meaning: Meaning | None, learnt: Learnt) -> bytes:
    file = BytesIO()
    vectors, floor = (meaning.vectors, meaning.floor) if meaning else (np.zeros(0), 0)
    np.savez(file, np.array([learnt.bar, learnt.sharpness, floor]), vectors, learnt.lengths, *learnt.weights)
    return file.getvalue()


def _unpack(kept: bytes, sizes: Sequence[int]) -> tuple[Meaning | None, Learnt]:
    numbers, vectors, lengths, *weights = np.load(BytesIO(kept), allow_pickle=False).values()
    bar, sharpness, floor = numbers.tolist()
    learnt = Learnt(learning.starts_of(sizes), weights, lengths, bar, sharpness)
    return Meaning(vectors, floor) if len(vectors) else None, learnt
