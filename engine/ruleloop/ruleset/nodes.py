"""The values of a YAML file, each of which knows where it was written."""

from __future__ import annotations

import re
from collections.abc import Callable, ItemsView, Iterator
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from ruleloop.diagnostics import Place, Problem

Kind = Literal["text", "integer", "decimal", "boolean", "date", "null", "list", "map"]

_READERS: dict[Kind, Callable[[str], Any]] = {
    "integer": int,
    "decimal": Decimal,
    "boolean": lambda text: text.lower() == "true",
    "date": date.fromisoformat,
    "null": lambda text: None,
}

# For each way to open a scalar: the opening, then what stands for one visible character (group 1) or for none.
_SPELLINGS = {
    '"': r'^"|\\[\sntrvfNLP_]|(\\(?:u[dD][89abAB]..\\u....|x..|u....|U........|.)|\S)',
    "'": r"^'|(''|\S)",
    "|": r"^.*|(\S)",
    ">": r"^.*|(\S)",
}


class Node(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A scalar, list or map. It is flat plain data, so that a whole tree comes out of the cache in one call.

    `file` is the name in diagnostics, and `folder` that file's folder, from the ruleset's own.
    `spelling` is a scalar's source, where that differs from its text.
    """

    content: str | list[Node] | dict[str, Node]
    kind: Kind
    file: str
    folder: str = ""
    span: tuple[int, int, int] = (1, 1, 1)
    key_span: tuple[int, int, int] | None = None
    spelling: str = ""

    @property
    def value(self) -> Any:
        """A typed scalar, a list of nodes, or a dict of nodes."""
        read = _READERS.get(self.kind)
        return read(self.text) if read else self.content

    @property
    def text(self) -> str:
        """A scalar as it was typed, whatever its kind: "1.10" for that number. Empty for a list or map."""
        return self.content if isinstance(self.content, str) else ""

    @property
    def place(self) -> Place:
        return Place(self.file, *self.span)

    @property
    def key_place(self) -> Place:
        """The place of the key that this is the value of, or else its own."""
        return Place(self.file, *(self.key_span or self.span))

    def __getitem__(self, key: str) -> Node:
        return self._entries[key]

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[Node]:
        return iter(self.content if isinstance(self.content, list) else ())

    def get(self, key: str) -> Node | None:
        return self._entries.get(key)

    def items(self) -> ItemsView[str, Node]:
        return self._entries.items()

    def plain(self) -> Any:
        """The whole tree as engine values."""
        if isinstance(self.content, dict):
            return {key: node.plain() for key, node in self.content.items()}
        if isinstance(self.content, list):
            return [node.plain() for node in self.content]
        return self.value

    def place_of(self, problem: Problem) -> Place:
        """Follow a problem's path as far as it exists, and then its offsets."""
        node = self
        for part in problem.path:
            if isinstance(node.content, list) and isinstance(part, int) and part < len(node.content):
                node = node.content[part]
            elif str(part) in node:
                node = node[str(part)]
            else:
                return node.key_place
        if not isinstance(node.content, str):
            return node.key_place
        return node._place_between(problem.start, problem.end) if problem.start or problem.end else node.place

    @property
    def _entries(self) -> dict[str, Node]:
        return self.content if isinstance(self.content, dict) else {}

    def _place_between(self, start: int, end: int) -> Place:
        """Folding changes only white space, so the text and its source have the same visible characters in order."""
        source = self.spelling or self.text
        spelling = _SPELLINGS.get(self.spelling[:1], r"(\S)")
        visible = [match.span() for match in re.finditer(spelling, source) if match[1]]
        if not visible:
            return self.place
        first, after = (len("".join(self.text[:offset].split())) for offset in (start, end))
        begin = visible[first][0] if first < len(visible) else visible[-1][1]
        marked = source[begin : visible[min(after, len(visible)) - 1][1]] if after > first else ""
        line, column, _ = self.span
        breaks = source.count("\n", 0, begin)
        column = begin - source.rindex("\n", 0, begin) if breaks else column + begin
        return Place(self.file, line + breaks, column, max(1, len(marked.partition("\n")[0])))
