"""What a draft is made of."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

LONGEST_CLAUSE = 4_000

Value = str | int | float | bool
# Each field's type, or its choices.
Fields = Mapping[str, str | list[str]]


class Unclear(Exception):
    """Why a clause is listed and not drafted."""


@dataclass(frozen=True, slots=True)
class Clause:
    """`text` is as written, and `body` lacks its number, title and emphasis."""

    position: int
    headings: tuple[str, ...]
    citation: str
    text: str
    body: str


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    when: str
    then: Mapping[str, Value]
    clause: Clause


@dataclass(frozen=True, slots=True)
class Table:
    """`model` names the model that drafted it, if one did."""

    name: str
    fields: Fields
    rules: tuple[Rule, ...]
    model: str = ""

    @property
    def clauses(self) -> list[Clause]:
        return list(dict.fromkeys(rule.clause for rule in self.rules))


@dataclass(frozen=True, slots=True)
class Left:
    """A clause that is in no rule, or else its `part` that is in none."""

    clause: Clause
    why: str
    part: str = ""


@dataclass(slots=True)
class Draft:
    tables: list[Table] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    fields: dict[str, str | list[str]] = field(default_factory=dict)

    def add(self, table: Table) -> None:
        self.tables.append(table)
        self.fields.update(table.fields)


def is_chinese(text: str) -> bool:
    return bool(re.search("[\u3400-\u9fff]", text))


def name_for(*words: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", " ".join(words).lower()))
    return name if name[:1].isalpha() else f"n{name}"


def distinct(names: Iterable[str], taken: Container[str] = ()) -> list[str]:
    """The names, numbered where they repeat."""
    given: dict[str, None] = {}
    numbers: dict[str, count[int]] = {}
    for name in names:
        free = name
        while free in given or free in taken:
            free = f"{name}_{next(numbers.setdefault(name, count(2)))}"
        given[free] = None
    return list(given)
