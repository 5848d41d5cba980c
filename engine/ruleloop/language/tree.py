"""The checked tree: Python `ast` nodes in one canonical form, with notes attached.

| Written | Tree |
| --- | --- |
| a field: `a`, `a.b`, `a["b"]` | `Name`, or `Attribute`s over one; `path_of` gives its dotted name |
| `-1`, `2027-03-02`, quoted dates, `days(7)`, `2 * 3` | `Constant`, holding an engine value |
| `a AND (b AND c)` | one flat `BoolOp` |
| `x BETWEEN a AND b` | `Compare(a, [LtE, LtE], [x, b])`, under `UnaryOp(Not)` for NOT BETWEEN |
| `x IN ("a")`, `x NOT IN [1, 2]` | `Compare(x, [In or NotIn], [List])`, never chained |
| `x IS [NOT] NULL` | `Compare(x, [Is or IsNot], [Constant(None)])`, never chained |
| `F(x)` | `Call(Name("f"), [x])`, in lower case |

The other nodes are `BinOp`, `UnaryOp(USub)`, `IfExp`, `Subscript` and `ListComp`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any, TypeVar

from ruleloop.language.types import Type

Node = TypeVar("Node", bound=ast.expr)

LOAD = ast.Load()

_EXCERPT_CHARACTERS = 80


def span(node: ast.expr) -> tuple[int, int]:
    """Where a node starts and ends in its expression's text, without the brackets around it."""
    return node.col_offset, node.end_col_offset or 0


def path_of(node: ast.AST) -> str | None:
    """The dotted name of the field that a node is, if it is one. A comprehension's variable is not."""
    return getattr(node, "path", None)


def type_of(node: ast.expr) -> Type:
    found: Type = node.__dict__["type"]
    return found


def constant_list(node: ast.expr) -> list[Any] | None:
    if isinstance(node, ast.List):
        members = [member.value for member in node.elts if isinstance(member, ast.Constant)]
        return members if len(members) == len(node.elts) else None
    return None


def origin_of(node: ast.AST) -> tuple[str, ...]:
    """The fields to name as missing when a node has no value: itself, or those that it was drawn from."""
    if path := path_of(node):
        return (path,)
    if variable_origin := getattr(node, "origin", ()):
        return tuple(variable_origin)
    if isinstance(node, ast.Subscript):
        return origin_of(node.value) or origin_of(node.slice)
    return tuple(dict.fromkeys(path for child in ast.iter_child_nodes(node) for path in origin_of(child)))


def paths(nodes: Iterable[ast.expr]) -> tuple[str, ...]:
    """The distinct fields among these nodes, in reading order."""
    return tuple(dict.fromkeys(filter(None, map(path_of, sorted(nodes, key=span)))))


def typed(node: Node, found: Type) -> Node:
    node.__dict__["type"] = found
    return node


def placed(node: Node, start: int, end: int) -> Node:
    node.col_offset, node.end_col_offset = start, end
    return node


def excerpt(text: str, node: ast.expr) -> str:
    """A node as its author wrote it, on one line and clipped."""
    written = " ".join(text[node.col_offset : node.end_col_offset].split())
    return written if len(written) <= _EXCERPT_CHARACTERS else f"{written[:_EXCERPT_CHARACTERS]}…"
