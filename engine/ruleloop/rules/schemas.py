"""A JSON Schema, checked more strictly than its meta-schema does, and compiled for jsonschema-rs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ruleloop.actions import ResultError, plain_result
from ruleloop.diagnostics import Problem, ProblemError, closest, did_you_mean

if TYPE_CHECKING:
    from jsonschema_rs import Validator

Schema = dict[str, Any]
Path = tuple[str | int, ...]

HOLD_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}
_OTHERS = {
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"),
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "dependentRequired", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
}
_OPENAPI = {"nullable", "example", "discriminator", "externalDocs", "xml"}
KEYWORDS = HOLD_SCHEMAS | HOLD_NAMED_SCHEMAS | _REFERENCES | _OTHERS | _OPENAPI
TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
# Any other format, such as OpenAPI's `int32`, is only a note, unless it looks like a slip for one of these.
FORMATS = {
    *("date", "time", "date-time", "duration", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6"),
    *("uri", "uri-reference", "iri", "iri-reference", "uri-template", "json-pointer", "relative-json-pointer"),
    *("regex", "uuid", *(f"uuid{version}" for version in range(1, 9))),
}

# Stands for the value in the validator's messages, which would otherwise quote all of it.
VALUE = "\0"


def compile_schema(
    written: Mapping[str, Any], key: str, formats: dict[str, Callable[..., bool]] | None = None
) -> tuple[Schema, Validator]:
    """The schema as plain JSON, and its validator. The paths of its problems start with `key`."""
    import jsonschema_rs

    try:
        schema: Schema = plain_result(written)
    except ResultError:
        message = "This schema is nested too deeply, or holds something that is not JSON."
        raise ProblemError(Problem("bad-schema", message, "Simplify it.", path=(key,))) from None
    parts = list(_parts(schema, (key,)))
    if problems := [problem for path, part in parts for problem in _slips(part, path, schema)]:
        raise ProblemError(*problems)
    for _, part in parts:
        if part.get("nullable") is True and isinstance(part.get("type"), str) and part["type"] != "null":
            part["type"] = [part["type"], "null"]
    try:
        return schema, jsonschema_rs.validator_for(
            schema, formats=formats, validate_formats=True, offline=True, mask=VALUE
        )
    except ValueError as error:
        path = (key, *getattr(error, "instance_path", ()))
        cause = str(error).partition("\n")[0].replace(VALUE, "the value")
        hint = "Check it against the JSON Schema reference."
        if path[-1] == "required":
            hint = 'List the names beside "properties", as in required: [order_id].'
        raise ProblemError(Problem("bad-schema", f'"{path[-1]}" is not valid here: {cause}', hint, path=path)) from None


def joined(schema: Any, root: Schema, keywords: tuple[str, ...] = ("allOf",)) -> list[Schema]:
    """A schema, with all that `$ref` and the given keywords apply to the same value."""
    found: dict[int, Schema] = {}
    waiting = [schema]
    for part in waiting:
        if isinstance(part, list):
            waiting.extend(part)
        elif isinstance(part, dict) and id(part) not in found:
            found[id(part)] = part
            waiting.extend(part.get(keyword) for keyword in keywords)
            waiting.append(target_of(part["$ref"], root) if "$ref" in part else None)
    return list(found.values())


def target_of(reference: str, root: Schema) -> Any:
    """What a reference within the schema leads to, or None."""
    fragment = unquote(reference.removeprefix("#"))
    if fragment and not fragment.startswith("/"):
        anchored = (part for _, part in _parts(root, ()) if fragment in map(part.get, ("$anchor", "$dynamicAnchor")))
        return next(anchored, None)
    target: Any = root
    try:
        for step in fragment.split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        return None
    return target


def _parts(schema: Any, path: Path) -> Iterator[tuple[Path, Schema]]:
    """Every schema within a schema. The keys of `properties` are names, and a `default` is data."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _parts(item, (*path, index))
    elif isinstance(schema, dict):
        yield path, schema
        for keyword, value in schema.items():
            if keyword in HOLD_SCHEMAS:
                yield from _parts(value, (*path, keyword))
            elif keyword in HOLD_NAMED_SCHEMAS and isinstance(value, dict):
                for name, named in value.items():
                    yield from _parts(named, (*path, keyword, name))


def _slips(part: Schema, path: Path, root: Schema) -> Iterator[Problem]:
    for keyword, value in part.items():
        if slip := _slip(keyword, value, root):
            yield Problem(*slip, path=(*path, keyword))


def _slip(keyword: str, value: Any, root: Schema) -> tuple[str, str, str] | None:
    if keyword not in KEYWORDS and not keyword.startswith("x-"):
        otherwise = 'A parameter goes under "properties". A note of your own starts with "x-".'
        hint = (
            otherwise
            if value in TYPES and not closest(keyword, ["type"])
            else did_you_mean(keyword, KEYWORDS, otherwise)
        )
        return "unknown-keyword", f'A schema has no keyword "{keyword}".', hint
    if not isinstance(value, str):
        return None
    if keyword in _REFERENCES and not value.startswith("#"):
        return "outside-ref", f'A schema cannot read "{value}" from elsewhere.', 'Copy that schema under "$defs".'
    if keyword in _REFERENCES and target_of(value, root) is None:
        known = [f"#/{key}/{name}" for key, names in _definitions(root).items() for name in names]
        return "dangling-ref", f'"{value}" leads to nothing.', did_you_mean(value, known, 'Define it under "$defs".')
    if keyword == "type" and value not in TYPES:
        otherwise = f'Use one of: {", ".join(TYPES)}. A date is a string with "format: date".'
        return "bad-schema", f'A schema has no type "{value}".', did_you_mean(value, TYPES, otherwise)
    if keyword == "format" and value not in FORMATS and closest(value, FORMATS, cutoff=0.8):
        return "bad-schema", f'A schema has no format "{value}".', did_you_mean(value, FORMATS)
    return None


def _definitions(root: Schema) -> Schema:
    return {key: root[key] for key in ("$defs", "definitions") if isinstance(root.get(key), dict)}
