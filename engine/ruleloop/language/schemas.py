"""The type that a JSON Schema describes, as far as a type can say it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC
from typing import Any
from urllib.parse import unquote

from ruleloop import limits
from ruleloop.language.fitting import Misfit, fit
from ruleloop.language.types import ANY, DATE, DATETIME, PLAIN_TYPES, STRING, Type, choice_type, common_type

# References can multiply a small schema without end. Parts beyond this many are left untyped.
_TYPED_PARTS = 10_000
_FORMATS = {"date": DATE, "date-time": DATETIME}


def type_from_schema(schema: Any) -> Type:
    """An object that lists `properties` is open only if it says so, so that reading a misspelt key is an error."""
    return _Reader(schema).read(schema, ())


class _Reader:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._parts_left = _TYPED_PARTS

    def read(self, schema: Any, parents: tuple[int, ...]) -> Type:
        self._parts_left -= 1
        spent = self._parts_left < 0 or len(parents) > limits.NESTING or id(schema) in parents
        if spent or not isinstance(schema, Mapping):
            return ANY
        parents = (*parents, id(schema))
        parts = [self._own_type(schema, parents), *(self.read(part, parents) for part in schema.get("allOf", ()))]
        if "$ref" in schema:
            parts.append(self.read(self._resolve(schema["$ref"]), parents))
        for keyword in ("anyOf", "oneOf"):
            parts.append(common_type(self.read(part, parents) for part in schema.get(keyword, ()) if not _null(part)))
        return _all_of(parts)

    def _own_type(self, schema: Mapping[str, Any], parents: tuple[int, ...]) -> Type:
        if choices := _choices(schema):
            return choice_type(choices)
        kinds = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else ())
        kinds = [kinds] if isinstance(kinds, str) else kinds
        return common_type(self._of_kind(kind, schema, parents) for kind in kinds if kind != "null")

    def _of_kind(self, kind: str, schema: Mapping[str, Any], parents: tuple[int, ...]) -> Type:
        if kind == "string":
            return _FORMATS.get(schema.get("format", ""), STRING)
        if kind == "array":
            return Type("array", items=ANY if "prefixItems" in schema else self.read(schema.get("items"), parents))
        if kind == "object":
            keys = {name: self.read(part, parents) for name, part in schema.get("properties", {}).items()}
            others = schema.get("additionalProperties", not keys) is not False or "patternProperties" in schema
            return Type("object", keys=keys, open=others)
        return PLAIN_TYPES.get(kind, ANY)

    def _resolve(self, reference: str) -> Any:
        start, *steps = unquote(reference).split("/")
        found = self._root if start == "#" else None
        for step in steps:
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, Mapping) else None
        return found


def _null(schema: Any) -> bool:
    return isinstance(schema, Mapping) and schema.get("type") == "null"


def _choices(schema: Mapping[str, Any]) -> list[Any]:
    try:
        values = fit([schema["const"]] if "const" in schema else schema.get("enum", []), Type("array"), UTC)
    except Misfit:
        return []
    if any(isinstance(value, (list, dict)) for value in values):
        return []
    return [value for value in values if value is not None]


def _all_of(parts: list[Type]) -> Type:
    if objects := [part for part in parts if part.kind == "object"]:
        keys = {name: key_type for part in reversed(objects) for name, key_type in part.keys.items()}
        return Type("object", keys=keys, open=all(part.open for part in objects))
    return max(parts, key=lambda part: (bool(part.choices), part.kind != "any"))
