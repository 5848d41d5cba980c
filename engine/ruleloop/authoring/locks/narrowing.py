"""Whether a parameter's new schema may refuse a value that its old one took. In doubt, it may."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruleloop.language import show
from ruleloop.rules.schemas import Schema, joined

_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_STRICTER = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_UNORDERED = ("pattern", "format", "multipleOf", "uniqueItems", "prefixItems", "not", "if", "then", "else")


@dataclass(frozen=True)
class Comparison:
    """`before` and `after` are the whole schemas, in which references are looked up."""

    before: Schema
    after: Schema
    _known: dict[tuple[int, int], tuple[str | None, Any, Any]] = field(default_factory=dict)

    def narrowing(self, old: Any, new: Any) -> str | None:
        """What `new` demands and `old` did not, in words that follow "it"."""
        pair = id(old), id(new)
        if pair not in self._known:
            # A recursive schema meets this pair again. The pair is kept so that its ids are not used again.
            self._known[pair] = None, old, new
            self._known[pair] = next(self._refusals(old, new), None), old, new
        return self._known[pair][0]

    def _refusals(self, old: Any, new: Any) -> Iterator[str]:
        offered = _alternatives(new, self.after)
        for was in _alternatives(old, self.before):
            alike = [now for now in offered if _takes_type(was, now)]
            faults = [next(self._demands(was, now), None) for now in alike]
            if not alike:
                yield f"takes {_types(offered)}, and no longer {was.get('type', 'any value')}"
            elif all(faults):
                yield str(faults[0])

    def _demands(self, was: Schema, now: Schema) -> Iterator[str]:
        if "enum" in now:
            if "enum" not in was:
                yield f"takes only {show(now['enum'], bare=True)}"
            elif lost := [choice for choice in was["enum"] if choice not in now["enum"]]:
                yield f"no longer takes {show(lost, bare=True)}"
        for bounds, sign in ((_FLOORS, 1), (_CEILINGS, -1)):
            for key in filter(now.__contains__, bounds):
                if not any(sign * was[old] >= sign * now[key] for old in (key, _STRICTER.get(key)) if old in was):
                    yield f'has "{key}: {now[key]}"'
        yield from (f'has "{key}: {now[key]}"' for key in _UNORDERED if now.get(key) and now[key] != was.get(key))
        yield from (f'needs the key "{key}"' for key in now.get("required", ()) if key not in was.get("required", ()))
        if "items" in now and (fault := self.narrowing(was.get("items", True), now["items"])):
            yield f"is a list of which each item {fault}"
        others = now.get("additionalProperties", True)
        for key, old in was.get("properties", {}).items():
            new = now.get("properties", {}).get(key, others)
            if new is False and old is not False:
                yield f'has no key "{key}"'
            elif fault := self.narrowing(old, new):
                yield f'has a key "{key}" that {fault}'
        if fault := self.narrowing(was.get("additionalProperties", False), others):
            yield f"has other keys of which each {fault}"


def _alternatives(schema: Any, root: Schema, parents: tuple[int, ...] = ()) -> list[Schema]:
    """A schema as flat ones, each of at most one type, of which a value must fit one."""
    if schema is False or id(schema) in parents:
        return []
    flat: Schema = {}
    for part in joined(schema, root):
        flat = _merged(flat, part)
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    if branches := [*flat.pop("anyOf", ()), *flat.pop("oneOf", ())]:
        within = (*parents, id(schema))
        return [_merged(flat, each) for branch in branches for each in _alternatives(branch, root, within)]
    return [{**flat, "type": each} for each in flat["type"]] if isinstance(flat.get("type"), list) else [flat]


def _merged(first: Schema, second: Schema) -> Schema:
    properties = {**first.get("properties", {}), **second.get("properties", {})}
    required = [*first.get("required", ()), *second.get("required", ())]
    return {**first, **second, "properties": properties, "required": required}


def _takes_type(was: Schema, now: Schema) -> bool:
    old, new = was.get("type"), now.get("type")
    return new in (None, old) or (old, new) == ("integer", "number")


def _types(alternatives: list[Schema]) -> str:
    return " or ".join(dict.fromkeys(each["type"] for each in alternatives)) or "nothing"
