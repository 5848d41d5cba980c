"""What a scalar is, from its raw text and what its place in the schema wants. YAML's own guesses play no part."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import date
from typing import cast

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

_COMMENT = re.compile(r"( +)#(.?)")
_DASH_ON_A_LATER_LINE = re.compile(r"\n[^\S\n]*-")
_SENTENCE = re.compile(r"\s\S+\s|[，。！？]|[\u4e00-\u9fff]{6}")

_IN_CURLY_QUOTES = re.compile("“[^“”]*”|‘[^‘’]*’|＂[^＂]*＂|「[^「」]*」")

_CURLY_QUOTES = Problem(
    "needs-quotes",
    "YAML does not take curly or full-width quotes for quotes, so they would be part of this value.",
    'Type straight ones: "text". If they do belong to the value, put straight quotes around them.',
)
_CUT_SHORT = Problem(
    "cut-by-comment",
    'A "#" after a space starts a comment, so the rest of this text would be lost.',
    'Put the whole text in quotes. If it is a comment, put two spaces before the "#" and one after it.',
)
_RUN_ON = Problem(
    "run-on-items",
    "YAML reads this as one piece of text, not as separate items.",
    'Start each item with "-" and a space, all in the same column. If this is one item, put it in quotes.',
)
_NO_COMMAS = replace(_RUN_ON, hint="Put a comma after each item. If this is one item, put it in quotes.")
_UNBRACKETED = Problem(
    "missing-brackets",
    "This looks like several items, but without brackets it is one.",
    "Write a list as [a, b]. If this is one item, put it in quotes.",
)


def kind_of(draft: Draft, schema: Schema) -> Kind:
    """Raises `ProblemError` for what looks like a value and can't be one."""
    types = types_of(schema)
    free = _is_free(schema)
    look = _LOOKS.fullmatch(draft.text) if draft.style == "plain" or not (free or "string" in types) else None
    kind = cast(Kind, look.lastgroup) if look else "text"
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
    """Refuse text that YAML reads without complaint, and not as its author meant."""
    if schema.get("x-text") == "code" and "\b" in draft.text:  # What YAML makes of "\b", the edge of a word.
        raise ProblemError(causes.BAD_ESCAPE)
    if draft.style != "plain" or kind != "text":
        return
    if schema.get("x-text") != "sentence" and _IN_CURLY_QUOTES.fullmatch(draft.text):
        raise ProblemError(_CURLY_QUOTES)
    free = _is_free(schema)
    if comment := _COMMENT.match(source, draft.end):
        gap, first = comment[1], comment[2].strip()
        sentence = schema.get("x-text") == "sentence" or (free and _SENTENCE.search(draft.text))
        set_off = len(gap) > 1 and not first
        if not set_off and (sentence or (first and first != "#" and not first.isalpha())):
            raise ProblemError(_CUT_SHORT)
    if free and draft.under_its_key and (slip := causes.slipped_colon(draft.text)):
        raise ProblemError(slip.problem)


def check_one_item(draft: Draft, schema: Schema, within: Draft | None, source: str) -> None:
    """Refuse an unquoted item that is really several. It stands `within` a list, or else in place of one."""
    if draft.style != "plain":
        return
    may_hold_commas = "x-text" in schema
    written = source[draft.start : draft.end]
    if schema.get("x-text") != "code" and _DASH_ON_A_LATER_LINE.search(written):
        raise ProblemError(_RUN_ON)
    if within is None:
        if not may_hold_commas and ("\n" in written or (written.startswith("-") and draft.under_its_key)):
            raise ProblemError(_RUN_ON)
        if not may_hold_commas and re.search("[,，、]", draft.text):
            raise ProblemError(_UNBRACKETED)
        return
    if within.style == "flow" and "\n" in written and not may_hold_commas:
        before = source[source.rfind("\n", 0, draft.start) + 1 : draft.start]
        if not before.strip(" "):  # Otherwise an editor may have wrapped a long line.
            raise ProblemError(_NO_COMMAS)
    # Beside items that ordinary commas separate, a sentence's own comma is meant.
    meant = may_hold_commas and len(within.content) > 1
    if within.style == "flow" and not meant and re.search("[，、]", draft.text):
        raise ProblemError(causes.WIDE_COMMA)


def _is_free(schema: Schema) -> bool:
    """Whether any value may stand here, so that only its look tells its kind."""
    return "type" not in schema or "null" in types_of(schema)


def _checked_date(text: str) -> Kind:
    try:
        date.fromisoformat(text)
    except ValueError:
        hint = "Check it: a date is year-month-day. If this is not a date, put it in quotes."
        raise ProblemError(Problem("bad-date", f"There is no such day as {text}.", hint)) from None
    return "date"
