"""Where each part of a YAML text begins and ends."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, MappingStartEvent, NodeEvent, ScalarEvent

ALIAS = "*"

_ANCHOR = re.compile(r"&\S+(?:\s|#.*)*")


@dataclass(frozen=True, slots=True)
class Part:
    """`data` is its text, list or dict. A scalar's `style` is its opening mark, and a collection's `flow` or `block`.

    A map's `items` are its values, in the order of its `keys`. Its `body` starts after any `anchor`.
    """

    data: Any
    style: str
    start: int
    body: int
    end: int
    column: int
    anchor: str | None
    items: list[Part] = field(default_factory=list)
    keys: list[Part] = field(default_factory=list)

    def position(self, step: str | int) -> int | None:
        """Of a key or an index. In a list, text stands for the item that has it as its `name`."""
        if isinstance(step, int):
            return step if step < len(self.items) else None
        names = [key.data for key in self.keys] or [
            item.data.get("name") if isinstance(item.data, dict) else None for item in self.items
        ]
        return names.index(step) if step in names else None

    def comment_marks(self, text: str) -> int:
        """How many # inside it belong to no scalar."""
        if isinstance(self.data, str):
            return 0
        inner = [*self.keys, *self.items]
        own = text.count("#", self.start, self.end) - sum(text.count("#", part.start, part.end) for part in inner)
        return own + sum(part.comment_marks(text) for part in inner)

    def anchored(self, alias: Part) -> list[int] | None:
        """The positions that lead from here to what an alias stands for: the last of that name above it."""
        for at, item in reversed(list(enumerate(self.items))):
            if item.start < alias.start and (rest := item.anchored(alias)) is not None:
                return [at, *rest]
        return [] if self.anchor == alias.anchor and self.style != ALIAS else None


@lru_cache(maxsize=2)
def read_parts(text: str) -> Part:
    """An edit is checked by reading its result, which is the next edit's text: hence the cache."""
    events = YAML(typ="safe", pure=True).parse(text)
    return _part(next(event for event in events if isinstance(event, NodeEvent)), events, text)


def _part(event: Any, events: Iterator[Any], text: str) -> Part:
    start, anchor = event.start_mark.index, event.anchor
    if isinstance(event, AliasEvent):
        return Part(f"*{anchor}", ALIAS, start, start, event.end_mark.index, event.start_mark.column, anchor)
    marked = anchor and _ANCHOR.match(text, start)
    body = marked.end() if marked else start
    column = body - text.rfind("\n", 0, body) - 1 if marked else event.start_mark.column
    if isinstance(event, ScalarEvent):
        end = start + len(text[start : event.end_mark.index].rstrip())
        return Part(event.value, event.style or "", start, body, end, column, anchor)
    inner = []
    while not isinstance(following := next(events), CollectionEndEvent):
        inner.append(_part(following, events, text))
    style, end = ("flow", following.end_mark.index) if event.flow_style else ("block", inner[-1].end)
    if not isinstance(event, MappingStartEvent):
        return Part([item.data for item in inner], style, start, body, end, column, anchor, inner)
    keys, items = inner[::2], inner[1::2]
    data = {key.data: item.data for key, item in zip(keys, items, strict=True)}
    return Part(data, style, start, body, end, column, anchor, items, keys)
