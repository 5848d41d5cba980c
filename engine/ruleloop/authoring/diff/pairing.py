"""Tells which rule of an old table became which rule of the new one."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ruleloop.authoring.diff.meaning import meaning
from ruleloop.rules.tables import Table


@dataclass(frozen=True, eq=False)
class Pairing:
    """Rules go by position. `pairs` leads from old to new, and `reworked` are its old rules that now mean otherwise."""

    old: Table
    new: Table
    pairs: dict[int, int]
    reworked: list[int]

    @cached_property
    def removed(self) -> list[int]:
        return [at for at in range(len(self.old.rules)) if at not in self.pairs]

    @cached_property
    def added(self) -> list[int]:
        return sorted(set(range(len(self.new.rules))).difference(self.pairs.values()))

    @cached_property
    def moved(self) -> list[int]:
        """The fewest old rules whose moving explains the new order, where the hit policy heeds order."""
        if not {self.old.hit, self.new.hit} & {"first", "all"}:
            return []
        order = sorted(self.pairs)
        staying = set(_longest_rise([self.pairs[at] for at in order]))
        return [at for at in order if self.pairs[at] not in staying]

    @cached_property
    def edited_names(self) -> tuple[set[str], set[str]]:
        """In the old table, and in the new."""
        both = [*self.reworked, *self.moved]
        old, new = [*both, *self.removed], [*map(self.pairs.__getitem__, both), *self.added]
        return {self.old.rules.names[at] for at in old}, {self.new.rules.names[at] for at in new}


def pair_rules(old: Table, new: Table) -> Pairing:
    """By meaning first, since a name may have changed, and one such as "row 7" shifts with each row above it."""
    tables = (old, new)
    meanings = [[(meaning(rule.when), meaning(rule.then)) for rule in table.rules] for table in tables]
    pairs: dict[int, int] = {}

    def pair_by(key: Callable[[int, int], Hashable]) -> None:
        taken, free = set(pairs.values()), defaultdict[Hashable, deque[int]](deque)
        for at in range(len(new.rules)):
            if at not in taken:
                free[key(1, at)].append(at)
        for at in range(len(old.rules)):
            if at not in pairs and (alike := free.get(key(0, at))):
                pairs[at] = alike.popleft()

    pair_by(lambda side, at: meanings[side][at])
    untouched = set(pairs)
    pair_by(lambda side, at: meanings[side][at][0])
    pair_by(lambda side, at: (tables[side].rules.names[at], meanings[side][at][1]))
    pair_by(lambda side, at: meanings[side][at][1])
    pair_by(lambda side, at: tables[side].rules.names[at])
    return Pairing(old, new, pairs, sorted(pairs.keys() - untouched))


def _longest_rise(numbers: Sequence[int]) -> list[int]:
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for number in numbers:
        length = bisect_left(ends, number)
        previous[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    rise = ends[-1:]
    while rise and (earlier := previous[rise[-1]]) is not None:
        rise.append(earlier)
    return rise
