"""Parsing is slow, so an edit to one item of a long list is made with the far items folded away."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import pairwise
from secrets import token_hex

from ruleloop.ruleset.nodes import Node
from ruleloop.studio.editing.lines import lines_of, newline_of

_DASH = re.compile(r" *- +")


def near_item(text: str, items: Node, at: int, change: Callable[[str, int], str]) -> str:
    """`change` gets a text with at least that item and its neighbours, and the item's position in that text."""
    lines, starts = lines_of(text), [(item.span[0] - 1, item.span[1] - 1) for item in items]
    # An alias has the place of its anchor, and a list in brackets has no lines to fold.
    is_in_order = all(above[0] < below[0] and above[1] == below[1] for above, below in pairwise(starts))
    has_dashes = all(line >= items.span[0] - 1 and _DASH.fullmatch(lines[line], 0, column) for line, column in starts)
    if not (is_in_order and has_dashes):
        return change(text, at)
    folds = {}
    for first, end in ((at + 2, len(starts) - 1), (0, at - 1)):
        if first < end:
            run, mark = slice(starts[first][0], starts[end][0]), f"# {token_hex()}{newline_of(text)}"
            folds[mark], lines[run] = "".join(lines[run]), [mark]
    edited = change("".join(lines), min(at, 1))
    for mark, hidden in folds.items():
        edited = edited.replace(mark, hidden)
    return edited
