"""The types of fields, and of what conditions and templates compute."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ruleloop.language.values import KIND_WORDS, Kind, kind_of, show

NUMERIC: frozenset[Kind] = frozenset({"number", "integer"})
MOMENTS: frozenset[Kind] = frozenset({"date", "datetime"})


@dataclass(frozen=True, slots=True)
class Type:
    """`keys` and `open` describe an object: if it is open, keys other than those may be read too, untyped."""

    kind: Kind
    choices: tuple[Any, ...] = ()
    keys: Mapping[str, Type] = field(default_factory=dict, hash=False)
    open: bool = False
    items: Type | None = None

    def key(self, name: str) -> Type | None:
        """The type of one key, or None if there can be no such key."""
        return self.keys.get(name) or (ANY if self.open or self.kind == "any" else None)

    def allows(self, value: Any) -> bool:
        """Whether a value is among the choices, if there are any."""
        return not self.choices or any(
            choice == value and isinstance(choice, bool) == isinstance(value, bool) for choice in self.choices
        )

    def __str__(self) -> str:
        if self.choices:
            return f"one of {show(list(self.choices), bare=True)}"
        if self.items and self.items.kind != "any":
            return f"a list (each item {self.items})"
        return KIND_WORDS[self.kind]


Scope = Mapping[str, Type]

ANY = Type("any")
STRING = Type("string")
NUMBER = Type("number")
INTEGER = Type("integer")
BOOLEAN = Type("boolean")
DATE = Type("date")
DATETIME = Type("datetime")
DURATION = Type("duration")
ARRAY = Type("array")
OBJECT = Type("object", open=True)

PLAIN_TYPES: Mapping[str, Type] = {
    plain.kind: plain for plain in (ANY, STRING, NUMBER, INTEGER, BOOLEAN, DATE, DATETIME, DURATION, ARRAY, OBJECT)
}


def choice_type(choices: Iterable[Any]) -> Type:
    """The type whose values are these."""
    distinct = tuple(value for _, value in dict.fromkeys((isinstance(value, bool), value) for value in choices))
    return Type(common_type(PLAIN_TYPES[kind_of(value)] for value in distinct).kind, distinct)


def list_type(items: Iterable[Type]) -> Type:
    """The type of a list that holds items of these types."""
    return Type("array", items=common_type(items))


def common_type(types: Iterable[Type]) -> Type:
    """The narrowest type that covers all of these."""
    members = list(types)
    if not members:
        return ANY
    if all(member is members[0] for member in members):
        return members[0]
    if all(member.choices for member in members):
        return choice_type(choice for member in members for choice in member.choices)
    kinds = {member.kind for member in members}
    if len(kinds) > 1:
        return NUMBER if kinds == NUMERIC else ANY
    if kinds == {"array"}:
        return list_type(member.items or ANY for member in members)
    if kinds == {"object"}:
        return _common_object(members)
    return PLAIN_TYPES[kinds.pop()]


def _common_object(members: list[Type]) -> Type:
    by_key: dict[str, list[Type]] = {}
    for member in members:
        for name, key_type in member.keys.items():
            by_key.setdefault(name, []).append(key_type)
    keys = {name: common_type(types) for name, types in by_key.items()}
    return replace(OBJECT, keys=keys, open=any(member.open for member in members))


def can_fit(source: Type, target: Type) -> bool:
    """Whether values of `source` may be meant for `target`. Dates travel as text, so those two pass for each other."""
    if source.choices and target.choices:
        return any(map(target.allows, source.choices))
    kinds = {source.kind, target.kind}
    if kinds == {"array"}:
        return can_fit(source.items or ANY, target.items or ANY)
    if kinds == {"object"}:
        return all(can_fit(key_type, target.keys.get(name, ANY)) for name, key_type in source.keys.items())
    return len(kinds) == 1 or "any" in kinds or kinds == NUMERIC or kinds <= MOMENTS | {"string"}


def type_at(scope: Scope, path: str) -> Type | None:
    """The type of a dotted name, or None if nothing declares it."""
    name, *keys = path.split(".")
    found = scope.get(name)
    for key in keys:
        found = found and found.key(key)
    return found
