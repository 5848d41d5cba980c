"""What a scalar is, from its raw text and what its place in the schema wants. YAML's own guesses play no part."""

from __future__ import annotations

import re
from datetime import date

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.ruleset.nodes import Kind
from ruleloop.ruleset.reading import causes
from ruleloop.ruleset.reading.drafts import Draft, quoted
from ruleloop.ruleset.reading.vocabulary import Schema, types_of

_NUMBER_CHARACTERS = 100

_LOOKS = re.compile(
    r"(?P<integer>-?(?:0|[1-9][0-9]*+))"
    r"|(?P<decimal>-?(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,2})?)"
    r"|(?P<boolean>true|True|TRUE|false|False|FALSE)"
    r"|(?P<null>null|Null|NULL|~)"
    r"|(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})"
)
_KINDS: dict[str | None, Kind] = {
    "integer": "integer",
    "decimal": "decimal",
    "boolean": "boolean",
    "null": "null",
    "date": "date",
}

_COMMENT = re.compile(r"( +)#(.?)")
_SENTENCE = re.compile(r"\s\S+\s|[，。！？]|[\u4e00-\u9fff]{6}")

_CUT_SHORT = Problem(
    "cut-by-comment",
    'A "#" after a space starts a comment, so the rest of this text would be lost.',
    'Put the whole text in quotes. If it is a comment, put two spaces before the "#" and one after it.',
)
_UNBRACKETED = Problem(
    "missing-brackets",
    "This looks like several items, but without brackets it is one.",
    "Write a list as [a, b]. If this is one item, put it in quotes.",
)


def kind_of(draft: Draft, schema: Schema) -> Kind:
    """Raises `ProblemError` for what looks like a value and can't be one."""
    types = types_of(schema)
    free = not types or "null" in types
    look = _LOOKS.fullmatch(draft.text) if draft.style == "plain" or not (free or "string" in types) else None
    kind = _KINDS[look.lastgroup] if look else "text"
    if not free and "string" in types:
        if kind == "null" and draft.key_span:
            hint = "Give it a value, or remove the key. For the word itself, put it in quotes."
            raise ProblemError(Problem("no-value", f"{quoted(draft.text)} means no value, and one is needed.", hint))
        return "text"
    if kind in ("integer", "decimal") and len(draft.text) > _NUMBER_CHARACTERS:
        message = f"A number can have at most {_NUMBER_CHARACTERS} digits."
        raise ProblemError(Problem("number-too-long", message, "If it is text, put it in quotes."))
    if kind == "date":
        return "text" if types else _checked_date(draft.text)
    return kind


def check_whole(draft: Draft, kind: Kind, schema: Schema, source: str) -> None:
    """Refuse unquoted text that YAML reads without complaint, and not as its author meant."""
    if draft.style != "plain" or kind != "text":
        return
    free = "string" not in types_of(schema) or "null" in types_of(schema)
    if comment := _COMMENT.match(source, draft.end):
        gap, first = comment[1], comment[2].strip()
        sentence = schema.get("x-text") == "sentence" or (free and _SENTENCE.search(draft.text))
        set_off = len(gap) > 1 and not first
        if not set_off and (sentence or (first and first != "#" and not first.isalpha())):
            raise ProblemError(_CUT_SHORT)
    under_its_key = draft.key_span and draft.key_span[0] < draft.span[0]
    if free and under_its_key and (slip := causes.slipped_colon(draft.text)):
        raise ProblemError(slip.problem)


def check_one_item(draft: Draft, schema: Schema, within: Draft | None) -> None:
    """Refuse an unquoted item that is really several. It stands `within` a list, or else in place of one."""
    if draft.style != "plain":
        return
    if within is None:
        if "x-text" not in schema and re.search("[,，、]", draft.text):
            raise ProblemError(_UNBRACKETED)
    elif within.style == "flow" and re.search("[，、]", draft.text):
        # Beside items that ordinary commas separate, a sentence's own comma is meant.
        if "x-text" not in schema or len(within.content) == 1:
            raise ProblemError(causes.WIDE_COMMA)


def _checked_date(text: str) -> Kind:
    try:
        date.fromisoformat(text)
    except ValueError:
        hint = "Check it: a date is year-month-day. If this is not a date, put it in quotes."
        raise ProblemError(Problem("bad-date", f"There is no such day as {text}.", hint)) from None
    return "date"
