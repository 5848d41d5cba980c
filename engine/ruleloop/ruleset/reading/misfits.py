"""Says in an author's words why a value doesn't fit its schema."""

from __future__ import annotations

from collections.abc import Iterable

from jsonschema import ValidationError

from ruleloop.diagnostics import Problem, did_you_mean
from ruleloop.ruleset.reading import causes
from ruleloop.ruleset.reading.drafts import Draft, quoted
from ruleloop.ruleset.reading.vocabulary import Schema, types_of

_SHAPES = {"scalar": "a single value", "array": "a list", "object": "a group of keys"}


def misfit(error: ValidationError, draft: Draft, schema: Schema) -> Problem:
    hint = schema.get("x-hint", "")
    if error.validator == "enum":
        words = schema["enum"]
        message = f"{quoted(draft.text)} is not one of {_listed(words)}."
        return Problem("unknown-word", message, did_you_mean(draft.text, words, "Write one of these."))
    if error.validator in ("minLength", "minItems", "minProperties"):
        return Problem("empty-value", f"This is empty, and must be {_title(schema)}.", "Fill it in, or remove it.")
    found = quoted(draft.text) if draft.shape == "scalar" else "This"
    return Problem("bad-value", f"{found} is not {_title(schema)}{_bound(error)}.", hint or _how_to_write(schema))


def wrong_shape(draft: Draft, schema: Schema, forms: list[Schema]) -> Problem:
    if slip := slip_for_map(draft, forms):
        return slip
    found = quoted(draft.text) if draft.shape == "scalar" else _SHAPES[draft.shape]
    hint = schema.get("x-hint") or forms[0].get("x-hint") or _how_to_write(forms[0])
    if draft.shape != "scalar" and "string" in types_of(forms[0]):
        hint = f'If this is text that holds ": " or brackets, put it in quotes. {forms[0].get("x-hint", "")}'.strip()
    return Problem("wrong-type", f"This should be {_title(schema)}, but it is {found}.", hint)


def slip_for_map(draft: Draft, forms: list[Schema]) -> Problem | None:
    """Why a map came out as text, if it did."""
    wants_map = any("object" in types_of(form) for form in forms)
    slip = causes.slipped_colon(draft.text) if wants_map and draft.style == "plain" else None
    return slip.problem if slip else None


def unknown_key(key: str, meant: str | None, schema: Schema) -> Problem:
    if slip := causes.slipped_colon(key):
        return slip.problem
    hint = f'Did you mean "{meant}"?' if meant else f"The keys here are {_listed(schema['properties'])}."
    return Problem("unknown-key", f"{quoted(key)} is not a key of {_title(schema)}.", hint)


def missing_key(key: str, schema: Schema) -> Problem:
    about = schema["properties"][key]
    hint = about.get("x-hint") if "const" in about else f'Add "{key}". {about["description"]}'
    return Problem("missing-key", f'{_sentence_case(_title(schema))} needs "{key}".', hint)


def no_kind(stranger: str | None, kinds: Iterable[str], schema: Schema) -> Problem:
    """For a map that has none of the keys that tell its forms apart. `stranger` is a key that no form has."""
    need = f"{_sentence_case(_title(schema))} needs one of {_listed(kinds)}."
    if stranger is None:
        return Problem("missing-key", need, schema.get("x-hint", "Add one."))
    return Problem("unknown-key", f"{quoted(stranger)} is not a key of {_title(schema)}.", need)


def two_kinds(first: str, second: str, schema: Schema) -> Problem:
    message = f'{_sentence_case(_title(schema))} cannot have both "{first}" and "{second}".'
    return Problem("conflicting-keys", message, schema.get("x-hint", "Remove one."))


def newer_format(found: str, known: int) -> Problem:
    message = f"This file is in version {found} of the format, and this ruleloop reads only up to version {known}."
    return Problem("newer-format", message, "Upgrade ruleloop.")


def _how_to_write(schema: Schema) -> str:
    if "array" in types_of(schema):
        return 'Start each item on a line of its own with "- ", or write [a, b].'
    if "properties" in schema:
        return f'Write "key: value" on each line. The keys here are {_listed(schema["properties"])}.'
    if "enum" in schema:
        return f"Write one of {_listed(schema['enum'])}."
    return 'Write "name: value" on each line.' if "object" in types_of(schema) else f"Write {_title(schema)}."


def _bound(error: ValidationError) -> str:
    return f" of at least {error.validator_value}" if error.validator == "minimum" else ""


def _title(schema: Schema) -> str:
    return str(schema.get("title", "a value"))


def _sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def _listed(words: Iterable[str]) -> str:
    return ", ".join(words)
