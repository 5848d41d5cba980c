"""The building blocks of a file format. They make ordinary JSON Schema, which editors and `read_yaml` both follow.

A `title` is what messages call the value. These annotations guide the reader, and editors ignore them:

    x-hint       what to tell an author whose value doesn't fit
    x-text       "sentence" (said to or by a person) or "code" (a condition or pattern): text that may hold commas
    x-list       a single value stands for a list of one
    x-shorthand  this form stands for a map with the one key named
    x-entries    the members stand alone, so a malformed one is left out and the rest are kept
"""

from __future__ import annotations

from typing import Any

from ruleloop.ruleset.durations import DURATION_HINT, DURATION_PATTERN

Schema = dict[str, Any]

# An editor takes `no` or 0123 for a boolean or number, and must not mark them. The reader keeps them as text.
TEXT: Schema = {"title": "text", "type": ["string", "number", "boolean"], "minLength": 1}
SENTENCE: Schema = {**TEXT, "x-text": "sentence"}
CODE: Schema = {**TEXT, "x-text": "code"}
BOOLEAN: Schema = {"title": "true or false", "type": "boolean", "x-hint": "Write true or false."}
INTEGER: Schema = {"title": "a whole number", "type": "integer", "x-hint": "Write it in digits, such as 3."}
DURATION: Schema = {"title": "a duration", "type": "string", "pattern": DURATION_PATTERN, "x-hint": DURATION_HINT}
# Any value, typed by how it looks. In JSON, a date stays text.
VALUE: Schema = {}
JSON: Schema = {"type": ["string", "number", "boolean", "null", "array", "object"]}


def ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def at_least(minimum: int) -> Schema:
    return {**INTEGER, "minimum": minimum, "x-hint": f"Write a whole number, {minimum} or more."}


def one_of(*words: str) -> Schema:
    return {"title": "one word", "type": "string", "enum": list(words)}


def either(title: str, *forms: Schema) -> Schema:
    """Forms are told apart by shape, and several maps by the first key that each requires."""
    return {"title": title, "anyOf": list(forms)}


def list_of(item: Schema, title: str = "a list") -> Schema:
    return {"title": title, "type": "array", "items": item}


def some(item: Schema, fewest: int = 0) -> Schema:
    """A list, or its one item alone."""
    return {**either("one value or a list", item, {**list_of(item), "minItems": fewest}), "x-list": True}


def map_of(value: Schema, title: str) -> Schema:
    """A map whose keys the author chooses."""
    return {"title": title, "type": "object", "additionalProperties": value}


def record(title: str, keys: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    """A map with fixed keys, each given as its schema and its description."""
    properties = {key: {"description": description, **schema} for key, (schema, description) in keys.items()}
    schema = {"title": title, "type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": list(required)} if required else schema


def shorthand(key: str, schema: Schema) -> Schema:
    return {**schema, "x-shorthand": key}


def entries(schema: Schema) -> Schema:
    return {**schema, "x-entries": True}


def hinted(schema: Schema, hint: str) -> Schema:
    return {**schema, "x-hint": hint}


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema names. None at all means any value."""
    types = schema.get("type", [])
    return [types] if isinstance(types, str) else types
