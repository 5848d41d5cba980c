"""What each column of a table of rules is for."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from ruleloop.diagnostics import ProblemError, closest, did_you_mean
from ruleloop.language import Scope, Type
from ruleloop.sheets.fields import field_names, find_field, same_name
from ruleloop.sheets.grid import CellError, refusal
from ruleloop.sheets.sheet import Column, Sheet, snake_case
from ruleloop.sheets.spelling import narrow

BARE = ""
"""The key of a column that is headed only `then`."""

_HEADER = re.compile(r"(when|then)(?:\s+(.+))?", re.IGNORECASE | re.DOTALL)
_CHINESE_WHEN = re.compile(r"(?:当|如果|若|条件)[ :]*(.+)")
_CHINESE_THEN = re.compile(r"(?:则|那么)[ :]+(.+)")
_FIRST_WORD = re.compile(r"([a-z]*)[\W_]*(.*)", re.IGNORECASE | re.DOTALL)


@dataclass
class Headers:
    tests: dict[Column, tuple[str, Type]] = field(default_factory=dict)
    conditions: list[Column] = field(default_factory=list)
    results: dict[str, Column] = field(default_factory=dict)
    name: Column | None = None
    errors: list[CellError] = field(default_factory=list)


def is_rule_header(header: str) -> bool:
    return _HEADER.fullmatch(narrow(header)) is not None


def read_headers(sheet: Sheet, scope: Scope, keys: Collection[str]) -> Headers:
    """`keys` are those of the table's value that the ruleset names, and so spells."""
    headers = Headers()
    for column in sheet.columns:
        try:
            with column.reading(sheet.header):
                _assign(headers, column, scope, keys)
        except CellError as error:
            headers.errors.append(error)
    return headers


def _assign(headers: Headers, column: Column, scope: Scope, keys: Collection[str]) -> None:
    header = narrow(column.header)
    parts = _HEADER.fullmatch(header)
    if header.lower() == "name":
        if headers.name:
            raise _duplicate('Two columns are called "name".')
        headers.name = column
    elif not parts:
        _check_note(header, scope, keys)
    elif parts[1].lower() == "then":
        key = _key(parts[1], parts[2], keys) if parts[2] else BARE
        if headers.results and (key == BARE or BARE in headers.results):
            raise _duplicate('A column headed only "then" must be the only "then" column.')
        if same_name(key, headers.results):
            raise _duplicate(f'Two columns give "{key}".')
        headers.results[key] = column
    elif not parts[2]:
        headers.conditions.append(column)
    elif found := find_field(parts[2], scope):
        headers.tests[column] = found
    else:
        hint = did_you_mean(parts[2], field_names(scope), 'Declare it under "fields".')
        raise refusal("unknown-field", f'There is no field called "{parts[2]}".', hint)


def _key(then: str, key: str, known: Collection[str]) -> str:
    """Capitals that the word "then" shares, as in THEN FEE and Then Fee, are the header's style and not the key's."""
    styled = key.isupper() if then.isupper() else then.istitle() and key in (key.title(), key.capitalize())
    return same_name(key, known) or (snake_case(key) if styled else key)


def _check_note(header: str, scope: Scope, keys: Collection[str]) -> None:
    """A column that was meant to count must not pass for a note."""
    word, rest = _FIRST_WORD.findall(header)[0]
    if find_field(header, scope):
        meant = f'"when {header}" or "then {header}"'
    elif same_name(header, keys):
        meant = f'"then {header}"'
    elif word[:4].lower() in ("when", "then"):
        meant = f'"{word[:4].lower()} {header[4:].lstrip(" :._-")}"'
    elif role := "when" if word.lower() == "if" else closest(word, ("when", "then"), cutoff=0.75):
        meant = f'"{role} {rest}"' if rest else f'"{role}"'
    elif (chinese := _CHINESE_WHEN.fullmatch(header)) and find_field(chinese[1], scope):
        meant = f'"when {chinese[1]}"'
    elif chinese := _CHINESE_THEN.fullmatch(header):
        meant = f'"then {chinese[1]}"'
    else:
        return
    hint = f"Did you mean {meant}? If the column is only a note, give it another header."
    raise refusal("mistyped-header", f'The column "{header}" would be ignored.', hint)


def _duplicate(message: str) -> ProblemError:
    return refusal("duplicate-column", message, "Rename or remove one.")
