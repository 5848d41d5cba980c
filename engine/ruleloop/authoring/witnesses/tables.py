"""A table's rules as boxes."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import accumulate

from ruleloop.authoring.witnesses.cover import Cover, Effort
from ruleloop.authoring.witnesses.facts import CLOCK, FactMaker, PlainFacts
from ruleloop.authoring.witnesses.space import Box, Space
from ruleloop.language import Env, Template, to_plain
from ruleloop.rules.tables import Decision, Table
from ruleloop.ruleset.model import Ruleset

_COMPUTED = "computed "


class Layers:
    """The boxes of each rule in turn, in one cover. `owners` gives each box's rule."""

    def __init__(self, boxes: Sequence[list[Box]]) -> None:
        self.cover = Cover([box for own in boxes for box in own])
        self.owners = [position for position, own in enumerate(boxes) for _ in own]
        self._starts = [0, *accumulate(map(len, boxes))]

    def before(self, position: int) -> int:
        return (1 << self._starts[position]) - 1

    def of(self, positions: Iterable[int]) -> int:
        return sum(self.before(position + 1) ^ self.before(position) for position in positions)


class TableSpace:
    """`regions` hold all the points where each rule is true, and `doubts` only points where it is not false."""

    def __init__(self, rules: Ruleset, table: Table, now: datetime = CLOCK) -> None:
        self.rules, self.table, self.now = rules, table, now
        self.conditions = [table.rules.when(position) for position in range(len(table.rules))]
        self.space = Space(rules, self.conditions)
        self.regions = [self.space.around(condition) for condition in self.conditions]

    @cached_property
    def doubts(self) -> Layers:
        return Layers([self.space.inside(condition, or_unknown=True) for condition in self.conditions])

    @cached_property
    def maker(self) -> FactMaker:
        return FactMaker(self.space, self.now, also=self.table.reads)

    @cached_property
    def answers(self) -> list[str]:
        """A key for each rule's `then`. Rules with one key always agree."""
        return [self._key(self.table.rules.then(position)) for position in range(len(self.conditions))]

    @cached_property
    def by_answer(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, answer in enumerate(self.answers):
            positions[answer].append(position)
        return positions

    def runs(
        self, box: Box, effort: Effort, worth_it: Callable[[PlainFacts], bool] = lambda _: True
    ) -> Iterator[tuple[PlainFacts, Decision]]:
        """Facts from a box, each with what `decide` makes of them."""
        for facts in filter(worth_it, self.maker.facts_in(box, self.doubts.cover.rest, effort)):
            effort.spend(1 + len(self.conditions) // 50)
            yield facts, self.decide(facts)

    def decide(self, facts: PlainFacts) -> Decision:
        return self.rules.decide(self.table.name, facts, now=self.now)

    def surely_differ(self, one: int, other: int) -> bool:
        keys = self.answers[one], self.answers[other]
        return keys[0] != keys[1] and not any(key.startswith(_COMPUTED) for key in keys)

    def _key(self, then: Template) -> str:
        if not then.constant:
            return f"{_COMPUTED}{then.source!r}"
        return json.dumps(to_plain(then.evaluate({}, Env(self.now, self.rules.zone))), sort_keys=True)
