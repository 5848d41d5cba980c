"""How labelled messages were routed: accuracy, confusions, and what another threshold would do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from ruleloop.language import show
from ruleloop.runtime.choosing.routing import Suggestion

_THRESHOLDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_LISTED = 10


class _Mark(NamedTuple):
    """`wanted` is None for a message off the topic. Only the `examples` router has a `confidence` to cut off at."""

    wanted: str | None
    best: str | None
    taken: bool
    confidence: float | None

    def is_taken_at(self, threshold: float) -> bool:
        return self.taken if self.confidence is None else self.confidence >= threshold


class Marks:
    def __init__(self, routes: Collection[str]) -> None:
        self._routes = routes
        self._marks: Counter[_Mark] = Counter()
        self._unknown: Counter[str] = Counter()

    def add(self, label: object, found: Suggestion | None) -> None:
        """A label that is null, or names no route, marks a message that should be declined."""
        wanted = str(label) if label is not None and str(label) in self._routes else None
        if wanted is None and label is not None:
            self._unknown[str(label)] += 1
        if found is None:
            self._marks[_Mark(wanted, None, False, None)] += 1
        else:
            confidence = found.choice.confidence if found.router == "examples" else None
            self._marks[_Mark(wanted, found.choice.route, not found.choice.declined, confidence)] += 1

    def report(self) -> Iterator[str]:
        if not self._marks:
            return
        right, wrong, declined, turned_away = self._shares(lambda mark: mark.taken)
        if count := self._count(lambda mark: mark.wanted is not None):
            yield f"Accuracy: {right} of {count:,} labelled with a route; {wrong} wrong, {declined} declined."
        if count := self._count(lambda mark: mark.wanted is None):
            yield f"Off topic: {turned_away} of {count:,} turned away."
        if self._unknown:
            names = ", ".join(show(label) for label, _ in self._unknown.most_common(_LISTED))
            yield f"These labels name no route, and count as off topic: {names}."
        yield from self._confusions()
        if any(mark.confidence is not None for mark in self._marks):
            yield from self._trade_off()

    def _confusions(self) -> Iterator[str]:
        confusions: Counter[str] = Counter()
        for mark, count in self._marks.items():
            if (got := mark.best if mark.taken else None) != mark.wanted:
                confusions[f"{mark.wanted or '(off topic)'} -> {got or '(declined)'}"] += count
        if confusions:
            yield "\nCommonest confusions, as label -> route taken:"
            for pair, count in sorted(confusions.items(), key=lambda item: (-item[1], item[0]))[:_LISTED]:
                yield f"{count:>7,}  {pair}"

    def _trade_off(self) -> Iterator[str]:
        row = "{:>9}  {:>7}  {:>7}  {:>8}  {:>21}".format
        yield "\n" + row("threshold", "right", "wrong", "declined", "off topic turned away")
        yield row("as it is", *self._shares(lambda mark: mark.taken))
        for threshold in _THRESHOLDS:
            yield row(f"{threshold:g}", *self._shares(partial(_Mark.is_taken_at, threshold=threshold)))

    def _shares(self, takes: Callable[[_Mark], bool]) -> tuple[str, str, str, str]:
        off = self._count(lambda mark: mark.wanted is None)
        on = self._marks.total() - off
        right = self._count(lambda mark: takes(mark) and mark.best == mark.wanted)
        declined = self._count(lambda mark: mark.wanted is not None and not takes(mark))
        turned_away = self._count(lambda mark: mark.wanted is None and not takes(mark))
        return _share(right, on), _share(on - right - declined, on), _share(declined, on), _share(turned_away, off)

    def _count(self, holds: Callable[[_Mark], bool]) -> int:
        return sum(count for mark, count in self._marks.items() if holds(mark))


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"
