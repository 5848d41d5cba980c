"""Values worth trying for a field that a condition only computes with."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from ruleloop.authoring.witnesses.scales import around
from ruleloop.language import ANY, Type, kind_of

# The moments are so far off that an example holds on any day that it is run.
_STOCK: dict[str, list[Any]] = {
    "string": ["other", ""],
    "integer": [1, 0, 2, 3, 10, 1_000_000, -1],
    "number": [1, 0, 2, Decimal("0.5"), 10, 1_000_000, -1],
    "boolean": [False, True],
    "date": [date(2000, 1, 1), date(2100, 1, 1), *(date(2000, month, month + 1) for month in range(2, 13))],
    "datetime": [
        datetime(2000, 1, 1),
        datetime(2100, 1, 1),
        *(datetime(2000, n, n + 1, 2 * n - 1) for n in range(2, 13)),
    ],
}
_LONGEST = 200


def constants_in(*nodes: ast.expr) -> list[Any]:
    return [part.value for node in nodes for part in ast.walk(node) if isinstance(part, ast.Constant)]


def guesses(type_: Type, constants: Sequence[Any] = ()) -> list[Any]:
    """The plainest comes first. `constants` are those that the field is used with."""
    if type_.choices:
        return list(type_.choices)
    texts = [constant for constant in constants if isinstance(constant, str)]
    numbers = [constant for constant in constants if kind_of(constant) in ("integer", "number")]
    near = [value for number in numbers for value in around(number, whole=type_.kind != "number")]
    sizes = [int(size) for size in near if 0 < size <= _LONGEST]
    match type_.kind:
        case "string":
            return [*_STOCK["string"], *texts, *(f"{text}x" for text in texts), *("x" * size for size in sizes)]
        case "integer" | "number":
            return [*_STOCK[type_.kind], *near]
        case "array":
            items = guesses(type_.items or ANY, constants)
            return [[], *([item] for item in items), texts, *(items[:1] * size for size in sizes)]
        case "object":
            keys = {key: guesses(key_type, constants) for key, key_type in type_.keys.items()}
            plainest = {key: values[0] for key, values in keys.items() if values}
            return [plainest, *(plainest | {key: value} for key, values in keys.items() for value in values)]
        case "any":
            return [1, *texts, *near, "other", False, True, [], texts]
    return _STOCK.get(type_.kind, [])
