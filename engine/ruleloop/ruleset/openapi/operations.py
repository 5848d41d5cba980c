"""Finds an operation, and gathers its path, query and body into one schema."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ruleloop.actions import Operation
from ruleloop.diagnostics import Problem, ProblemError, did_you_mean
from ruleloop.rules.contracts import Contract
from ruleloop.rules.schemas import Schema, joined
from ruleloop.ruleset.openapi.parsing import malformed
from ruleloop.ruleset.openapi.schemas import Translator, resolve

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.IGNORECASE)
_CHOICES = ("anyOf", "oneOf")


def find_operation(document: Schema, name: str) -> Operation:
    """`name` is an operationId, or a method and a path."""
    try:
        operation = _read(document, *_find(document, name))
    except (AttributeError, LookupError, TypeError, RecursionError):
        raise malformed(f'what it says of "{name}" is not laid out as OpenAPI asks') from None
    try:
        Contract(operation.parameters, operation.returns)
    except ProblemError as error:
        first = error.problems[0]
        raise malformed(f"in {'.'.join(map(str, first.path))} of this operation, {first.message}") from None
    return operation


def _find(document: Schema, name: str) -> tuple[str, str, Schema]:
    found: dict[str, list[tuple[str, str, Schema]]] = {}
    for path, written in document.get("paths", {}).items():
        # A path kept in another file is an error only if it turns out to be wanted.
        item = resolve(written, document) if path.startswith("/") and written.get("$ref", "#")[0] == "#" else {}
        for method in filter(item.__contains__, _METHODS):
            for known in filter(None, (item[method].get("operationId"), f"{method.upper()} {path}")):
                found.setdefault(str(known), []).append((method, path, item))
    if name not in found:
        hint = did_you_mean(name, found, 'Give an operationId, or a method and path such as "POST /pickups".')
        message = f'This OpenAPI file has no operation called "{name}".'
        raise ProblemError(Problem("unknown-operation", message, hint, path=("operation",)))
    if len(found[name]) > 1:
        rivals = " or ".join(f'"{method.upper()} {path}"' for method, path, _ in found[name])
        message = f'More than one operation is called "{name}".'
        raise ProblemError(Problem("unknown-operation", message, f"Write {rivals}.", path=("operation",)))
    return found[name][0]


def _read(document: Schema, method: str, path: str, item: Schema) -> Operation:
    operation, request = item[method], Translator(document, "readOnly")
    listed = (resolve(each, document) for each in (*item.get("parameters", ()), *operation.get("parameters", ())))
    parameters = {(each["in"], str(each["name"])): each for each in listed}
    in_url = {name: each for (where, name), each in parameters.items() if where in ("path", "query")}
    properties = {name: request.translate(each.get("schema", {})) for name, each in in_url.items()}
    media_type, written_body = _body(resolve(operation.get("requestBody", {}), document), method)
    translated_body = request.translate(written_body)
    root = request.definitions()
    body: Schema = _flattened(translated_body, root) if media_type else {"additionalProperties": False}

    in_body = body.get("properties", {})
    for name, part in in_body.items():
        properties[name] = {"allOf": [properties[name], part]} if name in properties else part
    required = [name for name, each in in_url.items() if each.get("required") or each["in"] == "path"]
    required = list(dict.fromkeys([*required, *body.get("required", ())]))
    in_query = {name: each for name, each in in_url.items() if each["in"] == "query"}
    return Operation(
        method=method.upper(),
        path=path,
        servers=tuple(map(_address, operation.get("servers") or item.get("servers") or document.get("servers", ()))),
        parameters={**body, "type": "object", "properties": properties, "required": required, **root},
        returns=_returns(document, operation),
        in_query=tuple(in_query),
        in_body=tuple(in_body),
        awkward=tuple(name for name, each in in_query.items() if _is_awkward(each, joined(properties[name], root))),
        headers=tuple(name for (where, name), each in parameters.items() if where == "header" and each.get("required")),
        media_type=media_type,
    )


def _body(body: Schema, method: str) -> tuple[str | None, Any]:
    content = body.get("content", {})
    if not content or (method in ("get", "head", "delete") and not body.get("required")):
        return None, {}
    for media_type in filter(_JSON.match, content):
        return media_type, content[media_type].get("schema", {})
    raise _unsupported(f"Its body is {' or '.join(content)}, and a tool's arguments are JSON.")


def _flattened(body: Any, root: Schema) -> Schema:
    """A body's schema with its properties at the top, where those of the URL can join them."""
    parts = joined(body, root)
    if any("object" not in part.get("type", "object") for part in parts):
        raise _unsupported("Its body is not an object, so it has no named arguments.")
    declared: dict[str, list[Any]] = {}
    for part in parts:
        for name, schema in part.get("properties", {}).items():
            declared.setdefault(name, []).append(schema)
    properties = {name: each[0] if len(each) == 1 else {"allOf": each} for name, each in declared.items()}
    read_only = {name for name, schema in properties.items() if any(p.get("readOnly") for p in joined(schema, root))}
    flat: Schema = {
        "properties": {name: schema for name, schema in properties.items() if name not in read_only},
        "required": [name for part in parts for name in part.get("required", ()) if name not in read_only],
    }
    others = [part["additionalProperties"] for part in parts if "additionalProperties" in part]
    if choices := [list(_branches(part[key], root)) for part in parts for key in _CHOICES if key in part]:
        # With their `additionalProperties` gone, the branches of a `oneOf` may overlap.
        flat["allOf"] = [{"anyOf": branches} for branches in choices]
    elif others or not properties:
        flat["additionalProperties"] = others[0] if others else True
    return flat


def _branches(branches: list[Any], root: Schema) -> Iterator[Schema]:
    """A branch cannot refuse other names, since those of the URL are among them."""
    for branch in branches:
        if branch != {"type": "null"}:
            yield {key: part for key, part in _flattened(branch, root).items() if key != "additionalProperties"}


def _returns(document: Schema, operation: Schema) -> Schema | None:
    response, nothing = Translator(document, "writeOnly"), {"type": "null"}
    schemas = []
    for status, written in operation.get("responses", {}).items():
        if status.startswith("2"):
            content = resolve(written, document).get("content") or {}
            as_json = [content[media_type].get("schema") for media_type in filter(_JSON.match, content)]
            schema = response.translate(next(iter(as_json), None)) if content else nothing
            if schema not in schemas:
                schemas.append(schema)
    if schemas in ([], [nothing]) or not all(isinstance(schema, dict) for schema in schemas):
        return None
    return {**(schemas[0] if len(schemas) == 1 else {"anyOf": schemas}), **response.definitions()}


def _is_awkward(parameter: Schema, parts: list[Schema]) -> bool:
    types = str([part.get("type") for part in parts])
    repeats = parameter.get("explode", parameter.get("style", "form") == "form")
    return "object" in types or parameter.get("style") == "deepObject" or ("array" in types and not repeats)


def _address(server: Schema) -> str:
    address = str(server["url"])
    for name, variable in server.get("variables", {}).items():
        address = address.replace(f"{{{name}}}", str(variable["default"]))
    return address.rstrip("/")


def _unsupported(cause: str) -> ProblemError:
    message, hint = f"A tool cannot be made from this operation. {cause}", "Write an action for it in a plugin."
    return ProblemError(Problem("unsupported-operation", message, hint, path=("operation",)))
