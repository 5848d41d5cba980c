"""What a part of a ruleset means, apart from how it is spelt and where it stands."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from typing import Any

from ruleloop.language import Expression, Template, to_text
from ruleloop.ruleset.steps import Set
from ruleloop.text import Pattern

_SPELLING = ("place", "source")


def meaning(part: Any) -> Hashable:
    """Equal for two values, conditions, templates or steps only if they are sure to act alike."""
    match part:
        case bool():
            return ("boolean", part)  # Python takes true for 1.
        case None | str() | int():
            return part
        case list() | tuple():
            return tuple(map(meaning, part))
        case Mapping():
            return frozenset((key, meaning(value)) for key, value in part.items())
        case Expression():
            return _tree(part.tree)
        case Template():
            return meaning(_respelt(part.source, part.expressions) if part.expressions else part.source)
        case Set():  # Each value sees those before it.
            return (Set, meaning(list(part.values.items())))
        case Pattern():
            return part.source
    if is_dataclass(part):
        parts = [getattr(part, key.name) for key in fields(part) if key.name not in _SPELLING]
        return (type(part).__name__, meaning(parts))
    plain: Hashable = part
    return plain


def _tree(node: Any) -> str:
    if isinstance(node, ast.Constant):
        return to_text(node.value) if type(node.value) in (int, Decimal) else repr(node.value)
    if isinstance(node, ast.AST):
        return f"{type(node).__name__}({','.join([_tree(getattr(node, key, None)) for key in node._fields])})"
    return f"[{','.join(map(_tree, node))}]" if isinstance(node, list) else repr(node)


def _respelt(source: Any, expressions: tuple[Expression, ...]) -> Any:
    if isinstance(source, dict):
        return {key: _respelt(value, expressions) for key, value in source.items()}
    if isinstance(source, list):
        return [_respelt(item, expressions) for item in source]
    for expression in expressions if isinstance(source, str) else ():
        source = source.replace(f"{{{expression.text}}}", f"{{{_tree(expression.tree)}}}")
    return source
