"""A `then` cell as the value that a rule gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ruleloop.language import ANY, STRING, Template, Type, can_fit
from ruleloop.sheets.conditions import unquoted
from ruleloop.sheets.fields import field_value
from ruleloop.sheets.grid import refusal
from ruleloop.sheets.records import apparent_kind
from ruleloop.sheets.sheet import Column
from ruleloop.sheets.spelling import Spelling, is_dash


@dataclass(frozen=True)
class ThenColumn:
    header: str
    type: Type
    declared: bool
    spelling: Spelling
    compile: Callable[[str], Template]

    def value(self, text: str) -> Any:
        """The data of a template: text keeps its braces."""
        if _is_empty(text):
            return None
        inside = unquoted(text)
        content = text if inside is None else inside
        if _is_computed(text):
            computed = self.compile(content).type
            if not can_fit(computed, self.type) and (self.declared or self.type != STRING):
                message = f'"{self.header}" holds {self.type}, but this gives {computed}.'
                raise refusal("wrong-type", message, "Change the cell, or the column's entry in `types`.")
            return content
        if not self.declared and (found := _look(text)) != self.type:
            message = f'"{text}" is {found}, but others in "{self.header}" are {self.type}.'
            hint = "Write them all alike, or say what the column holds in the table's `types`."
            raise refusal("mixed-column", message, hint)
        if not content and self.type == STRING:
            return ""
        return field_value(content, self.type, self.header, self.spelling)


def then_column(
    column: Column, declared: Type | None, spelling: Spelling, compile: Callable[[str], Template]
) -> ThenColumn:
    """A column whose type is not declared has that of most of its cells, so that the odd ones are blamed."""
    looks: Counter[Type] = Counter()
    for text, count in Counter(() if declared else column.texts).items():
        if not _is_empty(text) and not _is_computed(text):
            looks[_look(text)] += count
    usual = max(looks, key=looks.__getitem__, default=ANY)
    return ThenColumn(column.header, declared or usual, declared is not None, spelling, compile)


def _look(text: str) -> Type:
    kind = apparent_kind(text)
    return STRING if kind == "date" else Type(kind)


def _is_empty(text: str) -> bool:
    return not text or is_dash(text) or text.casefold() == "null"


def _is_computed(text: str) -> bool:
    return "{" in text or "}" in text
