"""OpenAPI's schemas as JSON Schemas that stand alone."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.rules.schemas import FORMATS, HOLD_NAMED_SCHEMAS, HOLD_SCHEMAS, KEYWORDS, Schema, target_of

# A default is left to the server: sent in a PATCH, it would overwrite what is there.
_DROPPED = {"default", "example", "examples", "externalDocs", "xml", "discriminator", "nullable", "definitions"}
_KEPT = {keyword for keyword in KEYWORDS - _DROPPED if not keyword.startswith("$")}
_COMPOSED = {"$ref", "allOf", "anyOf", "oneOf"}


def resolve(part: Any, document: Schema) -> Any:
    """What a part of the file stands for, through any references."""
    followed = set()
    while isinstance(part, dict) and "$ref" in part and part["$ref"] not in followed:
        followed.add(part["$ref"])
        part = _target(part["$ref"], document)
    return part


@dataclass(frozen=True)
class Translator:
    """`absent` marks the properties that do not travel in this direction."""

    document: Schema
    absent: Literal["readOnly", "writeOnly"]
    _names: dict[str, str] = field(default_factory=dict)

    def translate(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self.translate(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        written: Schema = {}
        for keyword, value in schema.items():
            if keyword == "$ref":
                written[keyword] = f"#/$defs/{self._name(value)}"
            elif keyword in _KEPT and keyword in HOLD_NAMED_SCHEMAS:
                written[keyword] = {name: self.translate(named) for name, named in value.items()}
            elif keyword in _KEPT and (value is not None or keyword == "const"):
                written[keyword] = self.translate(value) if keyword in HOLD_SCHEMAS else value
        if written.get("format") not in FORMATS:
            written.pop("format", None)
        if isinstance(required := written.pop("required", None), list):
            properties = schema.get("properties", {})
            written["required"] = [name for name in dict.fromkeys(required) if self._travels(properties.get(name))]
        if "discriminator" in schema and "oneOf" in written and "anyOf" not in written:
            written["anyOf"] = written.pop("oneOf")  # Their shapes may overlap, since a property tells them apart.
        _modernise_bounds(written)
        return _or_null(written) if schema.get("nullable") is True else written

    def definitions(self) -> Schema:
        """The `$defs` for all that has been translated."""
        defined: Schema = {}
        while waiting := [(reference, name) for reference, name in self._names.items() if name not in defined]:
            defined |= {name: self.translate(_target(reference, self.document)) for reference, name in waiting}
        return {"$defs": defined} if defined else {}

    def _name(self, reference: str) -> str:
        if reference not in self._names:
            name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2], flags=re.ASCII)
            self._names[reference] = f"{name}-{len(self._names)}"
        return self._names[reference]

    def _travels(self, schema: Any) -> bool:
        parts = (schema, resolve(schema, self.document))
        return not any(isinstance(part, dict) and part.get(self.absent) for part in parts)


def _target(reference: str, document: Schema) -> Any:
    if not reference.startswith("#"):
        message = f'This OpenAPI file refers to "{reference}", which is outside it.'
        raise ProblemError(Problem("outside-ref", message, "Bundle the API into one file."))
    if (target := target_of(reference, document)) is None:
        message = f'In this OpenAPI file, "{reference}" leads to nothing.'
        raise ProblemError(Problem("dangling-ref", message, 'Define it under "components".'))
    return target


def _modernise_bounds(schema: Schema) -> None:
    """In 3.0, `exclusiveMinimum` is a flag on `minimum`."""
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)


def _or_null(schema: Schema) -> Schema:
    if isinstance(schema.get("type"), str) and not schema.keys() & {*_COMPOSED, "enum"}:
        return {**schema, "type": [schema["type"], "null"]}
    marks: Schema = {mark: schema[mark] for mark in ("readOnly", "writeOnly") if mark in schema}
    return {"anyOf": [schema, {"type": "null"}], **marks}
