"""Fills in an `http` tool's config from its OpenAPI operation, and checks that the two agree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from ruleloop import Operation, Problem, ProblemError

_SENT_ANYWAY = {"accept", "content-type", "idempotency-key", "user-agent"}
_ORIGIN = re.compile(r"^https?://[^/]*")


def follow(config: Mapping[str, Any], operation: Operation) -> tuple[Mapping[str, Any], Operation]:
    headers, query = config.get("headers", {}), config.get("query", {})
    if not (isinstance(headers, Mapping) and isinstance(query, Mapping) and isinstance(config.get("url", ""), str)):
        return config, operation  # `describe` says what is wrong.
    url, sent = _url(config, operation), {name.lower() for name in headers}
    constants = {*query, *dict(parse_qsl(url.partition("?")[2], keep_blank_values=True))} & {*operation.in_query}
    if problems := list(_disagreements(config, operation, sent, constants)):
        raise ProblemError(*problems)
    if operation.media_type and "content-type" not in sent:
        headers = {**headers, "Content-Type": operation.media_type}
    places = {"in_query": list(operation.in_query), "in_body": list(operation.in_body)}
    filled = {**places, **config, "method": operation.method, "url": url, "headers": headers}
    return filled, _without(operation, constants.union(operation.awkward))


def _url(config: Mapping[str, Any], operation: Operation) -> str:
    if "url" not in config:
        if len(operation.servers) == 1 and _ORIGIN.match(operation.servers[0]):
            return operation.servers[0] + operation.path
        message = 'The OpenAPI file does not name one server in full, so the http action needs a "url".'
        example = next(filter(_ORIGIN.match, operation.servers), "https://api.example.com")
        raise ProblemError(Problem("missing-key", message, f'Add it under "config", such as {example}.'))
    url: str = config["url"]
    address, mark, query = url.partition("?")
    # An address that is a secret, or is none at all, cannot be judged here.
    if not _ORIGIN.match(address) or address.endswith(operation.path):
        return url
    base = address.rstrip("/")
    if _ORIGIN.sub("", base) in {"", *(_ORIGIN.sub("", server) for server in operation.servers)}:
        return type(url)(base + operation.path + mark + query)  # One that names a secret stays a `Secret`.
    message = f'This URL does not end in "{operation.path}", the path of the operation.'
    hint = "End it so, or give only the server's address."
    raise ProblemError(Problem("contradicts-operation", message, hint, path=("url",)))


def _disagreements(
    config: Mapping[str, Any], operation: Operation, headers: set[str], constants: set[str]
) -> Iterator[Problem]:
    if (method := str(config.get("method", operation.method))).upper() != operation.method:
        message = f"The operation is a {operation.method}, not a {method}."
        yield Problem("contradicts-operation", message, 'Remove "method".', path=("method",))
    for name in operation.headers:
        if name.lower() not in headers | _SENT_ANYWAY:
            hint = 'Add it to "headers", under "config".'
            yield Problem("missing-key", f'The operation needs the header "{name}".', hint, path=("headers",))
    needed = set(operation.parameters["required"]) - constants
    unsendable = [f'"{name}" in the form that the query needs' for name in operation.awkward if name in needed]
    if operation.media_type and operation.method in ("GET", "HEAD", "DELETE"):
        unsendable.append(f"a body with {operation.method}")
    for what in unsendable:
        yield Problem("unsupported-operation", f"The http action cannot send {what}.", "Write an action for it.")


def _without(operation: Operation, names: set[str]) -> Operation:
    schema = operation.parameters
    properties = {name: part for name, part in schema["properties"].items() if name not in names}
    required = [name for name in schema["required"] if name not in names]
    return replace(operation, parameters={**schema, "properties": properties, "required": required})
