"""An OpenAPI file as plain JSON. These run to megabytes, so libyaml reads them, and not the ruleset's own parser."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import yaml

from ruleloop import limits
from ruleloop.diagnostics import Problem, ProblemError

# YAML 1.2's, which OpenAPI asks for: `NO`, `on` and `2027-01-02` are text.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"[-+]?(?:(0|[1-9]\d{0,40})|(?:\d+\.\d*|\.\d+|0|[1-9]\d*)(?:[eE][-+]?\d+)?)", re.ASCII)


@lru_cache(maxsize=2)
def parse(text: str) -> dict[str, Any]:
    try:
        document = msgspec.json.decode(text) if re.match(r'\s*\{\s*"', text) else _read_yaml(text)
    except (msgspec.DecodeError, yaml.YAMLError, RecursionError) as error:
        raise malformed(" ".join(str(error).replace('in "<unicode string>", ', "at ").split())) from None
    if not isinstance(document, dict) or not re.match(r"3\.[01]\b", str(document.get("openapi"))):
        hint = 'Such a file says "openapi: 3.1.0" or the like. Convert a Swagger 2.0 file first.'
        raise ProblemError(Problem("bad-openapi", "This file is not OpenAPI 3.0 or 3.1.", hint))
    return document


def malformed(cause: str) -> ProblemError:
    message = f"This OpenAPI file cannot be read: {cause.rstrip('.')}."
    return ProblemError(Problem("bad-openapi", message, "Check it with an OpenAPI validator."))


@dataclass(slots=True)
class _Open:
    """A list or map that is being read. A map's `items` are its keys and values in turn."""

    items: list[Any]
    is_map: bool
    anchor: str | None
    nodes_before: int


def _read_yaml(text: str) -> Any:
    """Built from events, since PyYAML's own builder knows only YAML 1.1 and has no bound on depth or aliases."""
    stack, nodes = [_Open([], False, None, 0)], 0
    anchors: dict[str | None, tuple[Any, int]] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        top, nodes = stack[-1], nodes + 1
        if isinstance(event, yaml.ScalarEvent):
            is_key = top.is_map and len(top.items) % 2 == 0
            top.items.append(event.value if is_key or not event.implicit[0] else _scalar(event.value))
            anchors[event.anchor] = top.items[-1], 1
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Open([], isinstance(event, yaml.MappingStartEvent), event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            value = _map(stack.pop().items) if top.is_map else stack.pop().items
            anchors[top.anchor] = value, nodes - top.nodes_before
            stack[-1].items.append(value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise malformed(f"nothing complete comes before *{event.anchor} under that name")
            value, size = anchors[event.anchor]
            top.items.append(value)
            nodes += size
        if nodes > limits.YAML_NODES or len(stack) > limits.NESTING:
            raise malformed("it holds too many values, or is nested too deeply")
    return next(iter(stack[0].items), None)


def _scalar(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return int(text) if number[1] else float(text)
    return _WORDS.get(text, text)


def _map(items: list[Any]) -> dict[str, Any]:
    entries = dict(zip(map(str, items[::2]), items[1::2], strict=True))
    merged = entries.pop("<<", [])
    for inherited in merged if isinstance(merged, list) else [merged]:
        entries = {**inherited, **entries} if isinstance(inherited, dict) else entries
    return entries
