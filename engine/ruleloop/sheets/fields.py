"""Headers as the names of fields, and cells as their values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date
from typing import Any

from ruleloop.language import ANY, Misfit, Scope, Type, fit
from ruleloop.sheets.grid import refusal
from ruleloop.sheets.sheet import loose, read_value
from ruleloop.sheets.spelling import Spelling, narrow


def find_field(header: str, scope: Scope) -> tuple[str, Type] | None:
    """The dotted name and the type of the field that a header stands for."""
    names, found = [], Type("object", keys=scope)
    for part in narrow(header).split("."):
        name = same_name(part.strip(), found.keys) or part
        inner = found.key(name)
        if inner is None or not name.isidentifier():
            return None
        found = inner
        names.append(name)
    return ".".join(names), found


def field_names(scope: Scope) -> Iterator[str]:
    for name, declared in scope.items():
        yield name
        yield from (f"{name}.{key}" for key in field_names(declared.keys))


def same_name(header: str, names: Iterable[str]) -> str | None:
    """The name that a header is, or else the only one that it is but for letter case and spacing."""
    alike = [name for name in names if loose(name) == loose(header)]
    return header if header in alike else alike[0] if len(alike) == 1 else None


def choice_in(text: str, wanted: Type) -> str | None:
    """The choice that a text is, or else the only one that it is but for letter case and width."""
    if not wanted.choices:
        return None
    folded = narrow(text).casefold()
    alike = [choice for choice in wanted.choices if isinstance(choice, str) and narrow(choice).casefold() == folded]
    return str(text) if text in alike else alike[0] if len(alike) == 1 else None


def field_value(text: str, wanted: Type, name: str, spelling: Spelling) -> Any:
    """A cell's text as a value that fits the field. Dates and times stay as written, with no zone added."""
    if wanted.kind == "array" and text:
        items = (item.strip() for item in re.split("[,，、\n]", text))
        return [field_value(item, wanted.items or ANY, name, spelling) for item in items if item]
    value = choice_in(text, wanted) or read_value(text, wanted.kind, spelling)
    try:
        fitted = fit(value, wanted, UTC, name)
    except Misfit as error:
        raise refusal("bad-cell", str(error), "Change the cell, or the declared type.") from None
    return value if isinstance(value, date) else fitted
