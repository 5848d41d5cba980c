"""The lines of a ruleset that a change in an action's API breaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ruleloop.actions import Signature
from ruleloop.authoring.locks.narrowing import Comparison
from ruleloop.authoring.locks.uses import ITEM, KeyPath, Uses
from ruleloop.diagnostics import Place, closest
from ruleloop.language import ANY, INTEGER, NUMBER, Template, Type, type_at
from ruleloop.rules.contracts import Contract, ContractError
from ruleloop.rules.schemas import Schema, joined
from ruleloop.ruleset.compiling.interfaces import parameters_alone
from ruleloop.ruleset.compiling.values import constant_of
from ruleloop.ruleset.model import Tool
from ruleloop.ruleset.steps import Call

# What has changed, in words that follow the action's name; how to mend it; and where.
Break = tuple[str, str, Place]

_JSON_TYPES = ("string", "number", "integer", "boolean")


@dataclass(frozen=True)
class Change:
    """Parameters go by the API's names here."""

    tool: Tool
    before: Signature
    after: Signature
    uses: Uses

    def breaks(self) -> Iterator[Break]:
        for name, value in self.tool.pinned.items():
            yield from self._given(name, value, self.tool.place)
        for call in self.uses.calls(self.tool):
            for name, value in call.arguments.items():
                yield from self._given(name, value, call.place)
            yield from self._left_to_fields(call)
        for path, place in self.uses.reads(self.tool):
            yield from self._read(path, place)
        if self.before.repeatable and not self.after.repeatable:
            yield from self._repeated()

    @cached_property
    def _old(self) -> Contract:
        return Contract(self.before.parameters, self.before.returns)

    @cached_property
    def _new(self) -> Contract:
        return Contract(self.after.parameters, self.after.returns)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """Each lost parameter that a new one seems to replace."""
        lost = [name for name in self._old.parameters if name not in self._new.parameters]
        gained = [name for name in self._new.parameters if name not in self._old.parameters]
        if len(lost) == len(gained) == 1 and self._old.parameters[lost[0]] == self._new.parameters[gained[0]]:
            return {lost[0]: gained[0]}
        return {name: successor for name in lost if (successor := closest(name, gained))}

    def _given(self, ours: str, value: Template, place: Place) -> Iterator[Break]:
        name, place = self.tool.contract.mapping.get(ours, ours), self.uses.pinpoint(place, ours)
        if name in self._new.parameters or self._new.invites_others:
            values = [constant_of(value)] if value.constant else value.type.choices
            yield from self._refused(name, value.type, values, place)
        elif name in self._old.parameters or self._old.invites_others:
            yield self._removed(name, ours, place)

    def _left_to_fields(self, call: Call) -> Iterator[Break]:
        """A required parameter that no `with` gives is read from the field of that name."""
        mapping = self.tool.contract.mapping
        given = {mapping.get(ours, ours) for ours in (*self.tool.pinned, *call.arguments)}
        our_names = {theirs: ours for ours, theirs in mapping.items()}
        was, now = (set(each.required) - each.defaults.keys() - given for each in (self._old, self._new))
        for name in sorted(was | now):
            ours = our_names.get(name, name)
            field = type_at(self.uses.rules.types, ours) if mapping.get(ours, name) == name else None
            replaces = [old for old, new in self._renamed.items() if new == name and (old in given or old in was)]
            if name not in was:
                if not replaces and not (field and name in our_names):
                    yield f'now needs "{name}"', 'Give it in "with".', call.place
            elif field is None or self._renamed.get(name) in given:
                continue  # The ruleset has been mended.
            elif name in now:
                yield from self._refused(name, field, field.choices, call.place)
            elif name in self._new.parameters:
                cause = f'no longer needs "{name}", so the field "{ours}" would not be passed'
                yield cause, 'Give it in "with".', call.place
            else:
                yield self._removed(name, ours, call.place)

    def _removed(self, name: str, ours: str, place: Place) -> Break:
        if successor := self._renamed.get(name):
            hint = f'If it was only renamed, give the tool "param_mapping: {{{ours}: {successor}}}".'
            return f'no longer takes "{name}", and now takes "{successor}"', hint, place
        return f'no longer takes "{name}"', "Do without it.", place

    def _refused(self, name: str, given: Type, values: Any, place: Place) -> Iterator[Break]:
        """`values` lists all that the argument may be, if that is known."""
        before, after = dict(self.before.parameters), dict(self.after.parameters)
        comparison, new = Comparison(before, after), _parameter(after, name)
        cause = comparison.narrowing(_parameter(before, name), new)
        if cause is None or (given.kind in _JSON_TYPES and not comparison.narrowing({"type": given.kind}, new)):
            return
        if not values or not self._takes(name, values):
            yield f'has changed "{name}": it {cause}', "Make sure that the value fits.", place

    def _takes(self, name: str, values: Any) -> bool:
        alone = Contract(parameters_alone(self.after.parameters))
        try:
            return all(alone.prepare({name: value}) for value in values)
        except ContractError:
            return False

    def _read(self, path: KeyPath, place: Place) -> Iterator[Break]:
        old, new = _type_at(self._old.returns, path), _type_at(self._new.returns, path)
        key = '"' + ".".join(path).replace(f".{ITEM}", ITEM) + '"' if path else "a result"
        if old is not None and new is None:
            yield f"no longer returns {key}", "Read what it returns now.", place
        elif old is not None and new is not None and _is_retyped(old, new):
            yield f"now returns {key} as {new}, and not as {old}", "Make sure that this still works.", place

    def _repeated(self) -> Iterator[Break]:
        tool, uses = self.tool, self.uses
        places = [uses.pinpoint(tool.place, key) for key in ("retry", "cache") if getattr(tool, key)]
        places += [call.place for other in uses.rules.tools.values() for call in other.before if call.tool == tool.name]
        hint = "Calling it twice may do harm, and a failure may leave its outcome unknown."
        yield from (("is no longer repeatable", hint, place) for place in places or [tool.place])


def _parameter(schema: Schema, name: str) -> Any:
    parts = joined(schema, schema)
    return {"allOf": [part["properties"][name] for part in parts if name in part.get("properties", ())]}


def _type_at(result: Type, path: KeyPath) -> Type | None:
    found: Type | None = result
    for key in path:
        found = found and (found.items or ANY if key == ITEM else found.key(key))
    return found


def _is_retyped(old: Type, new: Type) -> bool:
    if old.kind == new.kind == "array":
        return _is_retyped(old.items or ANY, new.items or ANY)
    return old.kind not in ("any", new.kind) and (old.kind, new.kind) != (NUMBER.kind, INTEGER.kind)
