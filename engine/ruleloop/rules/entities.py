"""Links the names in a text to the ids of the things that they name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct

from ruleloop.text import TermMatcher, fold

# People type "iPhone15" and "苹果 15" as readily as "iPhone 15" and "苹果15".
_OPTIONAL_GAP = re.compile(
    r"(?<=[a-z一-鿿]) (?=\d)|(?<=\d) (?=[a-z一-鿿])|(?<=[一-鿿]) ?(?=[a-z\d])|(?<=[a-z]) ?(?=[一-鿿])"
)
_GAPS = 3


class Entity(NamedTuple):
    id: str
    names: tuple[str, ...]


class Mention(Struct, frozen=True, gc=False):
    """A name in a text. It is ambiguous if it has several `ids`."""

    kind: str
    ids: tuple[str, ...]
    text: str
    start: int
    end: int

    def to_json(self) -> dict[str, Any]:
        only = self.ids[0] if len(self.ids) == 1 else None
        place = {"text": self.text, "start": self.start, "end": self.end}
        return {"entity": self.kind, "id": only, "candidates": list(self.ids), **place}


class Entities:
    """All the things of one kind. `labels` gives the first name of each."""

    def __init__(self, kind: str, entities: Iterable[Entity]) -> None:
        self.kind = kind
        self.labels: dict[str, str] = {}
        owners: dict[str, dict[str, None]] = {}
        for entity in entities:
            self.labels.setdefault(entity.id, next(iter(entity.names), entity.id))
            for name in filter(None, map(fold, entity.names)):
                owners.setdefault(name, {})[entity.id] = None
        respelt: dict[str, dict[str, None]] = {}
        for name, ids in owners.items():
            for spelling in _respellings(name):
                respelt[spelling] = respelt[spelling] | ids if spelling in respelt else ids
        owners = respelt | owners
        self._ids = [tuple(ids) for ids in owners.values()]
        self._matcher = TermMatcher(list(owners))

    def find(self, text: str) -> list[Mention]:
        """In order of position. Where names overlap, the longest wins: "iPhone 15 Pro" is not also "iPhone 15"."""
        matches = self._matcher.find(text)
        if len(matches) > 1:
            taken, longest = bytearray(len(text)), sorted(matches, key=lambda match: match[1] - match[2])
            matches = []
            for name, start, end in longest:
                if taken.find(1, start, end) < 0:
                    taken[start:end] = b"\1" * (end - start)
                    matches.append((name, start, end))
            matches.sort(key=lambda match: match[1])
        return [Mention(self.kind, self._ids[name], text[start:end], start, end) for name, start, end in matches]


def _respellings(name: str) -> list[str]:
    first, *pieces = _OPTIONAL_GAP.split(name, _GAPS)
    found = [first]
    for piece in pieces:
        found = [start + gap + piece for start in found for gap in ("", " ")]
    return found
