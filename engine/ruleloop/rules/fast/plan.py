"""What an index is built from. It is plain data, so that a cached table needs none of its conditions parsed."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Family = Literal["text", "number", "boolean", "date", "datetime", "duration"]

# `(a, b, ..., c)` stands for `a * term0 + b * term1 + ... + c >= 0`, with the terms scaled to whole numbers.
Inequality = tuple[int, ...]
# The comparisons that a clause leaves to columns: where each stands in its rule's text, and its subject.
Places = tuple[tuple[int, int], ...]


class Column(Struct, frozen=True):
    """How clauses compare one subject with constants.

    The sorted `points` cut its values into segments: 2n lies just below point n, and 2n + 1 is that point itself.
    `toggles` holds the clauses that start or stop passing at a segment. Text is `ordered` if it meets `<` or `>`.
    """

    subject: int
    family: Family
    ordered: bool
    points: list[str]
    toggles: dict[int, list[int]]
    clauses: list[int]


class Sums(Struct, frozen=True):
    """The clauses' inequalities. A term is a product of `subjects`, counted from 1, with 0 for a factor of one.

    `weight` bounds how many times larger than its largest term any step of any sum can be.
    """

    subjects: list[int]
    terms: list[tuple[int, ...]]
    inequalities: dict[int, list[Inequality]]
    weight: int


class Plan(Struct, frozen=True):
    """A run of rules as numbered clauses. A rule is true if one of its clauses is.

    `subjects` are the texts of the expressions that are worked out once for all rules.
    For each clause, `rules` gives the position of its rule, and `reads` its subjects in reading order.
    A `partial` clause leaves something out, so passing it proves nothing.
    `places` has the clauses of the rules that have several.
    """

    subjects: list[str]
    rules: list[int]
    reads: list[tuple[int, ...]]
    places: dict[int, Places]
    partial: frozenset[int]
    columns: list[Column]
    sums: Sums | None
