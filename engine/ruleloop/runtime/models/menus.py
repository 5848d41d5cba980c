"""What an `agent` step offers its model, and how the model's arguments are read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import DecodeError

from ruleloop.language import ANY, Misfit, fit, overlaps
from ruleloop.models import ToolOffer
from ruleloop.rules.contracts import ContractError
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.steps import Agent
from ruleloop.ruleset.usage import reads_of
from ruleloop.runtime.choosing.routing import guard
from ruleloop.runtime.context import Context
from ruleloop.runtime.storing.codec import decode_foreign

_NO_PARAMETERS = {"type": "object", "properties": {}}
_FINISH = "End this conversation, once the user needs nothing more."
_NAME_CHARACTERS = 60
_NOT_FIELDS = {"message", "task"}


@dataclass(frozen=True, slots=True)
class Item:
    kind: Literal["tool", "route", "finish"]
    name: str
    offer: ToolOffer


def menu(step: Agent, context: Context) -> dict[str, Item]:
    """By the names that the model uses. A route whose `when` is false is left out."""
    rules = context.scene.rules
    items: dict[str, Item] = {}

    def add(kind: Literal["tool", "route", "finish"], name: str, wish: str, about: str, parameters: Any) -> None:
        exported = re.sub(r"[^A-Za-z0-9_-]+", "_", wish)[:_NAME_CHARACTERS]
        if exported != wish or exported in items:
            exported, about = f"{exported}_{len(items)}", f"{name}: {about}"
        items[exported] = Item(kind, name, ToolOffer(exported, about, parameters))

    for tool in map(rules.tools.__getitem__, step.tools):
        add("tool", tool.name, tool.name, tool.description, _parameters(tool, _withheld(rules, tool)))
    for name in step.routes:
        summary = rules.routes[name].summary
        about = f"Hand the conversation off. {summary.intent or ', '.join(summary.keywords or summary.examples)}"
        add("route", name, f"go_to_{name}", about.strip(), _NO_PARAMETERS)
    add("finish", "finish", "finish", _FINISH, _NO_PARAMETERS)
    allows = guard(context)
    return {exported: item for exported, item in items.items() if item.kind != "route" or allows(item.name)}


def read_arguments(tool: Tool, text: str, context: Context) -> dict[str, Any]:
    """Raises `ContractError`, in words for the model. A null stands for an argument that is left out."""
    try:
        given = decode_foreign(text.strip() or "{}")
    except DecodeError:
        raise ContractError("The arguments are not valid JSON, or were cut off.") from None
    if not isinstance(given, dict):
        raise ContractError("The arguments must be a JSON object.")
    contract, withheld = tool.contract, _withheld(context.scene.rules, tool)
    for name in given:
        if name in withheld or not (name in contract.parameters or contract.invites_others):
            raise ContractError(f'There is no parameter "{name}".')
    try:
        arguments = {
            name: fit(value, contract.parameters.get(name, ANY), context.scene.zone, name)
            for name, value in given.items()
            if value is not None
        }
    except Misfit as error:
        raise ContractError(str(error)) from None
    for name in _judged_by_field(context.scene.rules, tool):
        if name in arguments and context.at(name) not in (None, arguments[name]):
            raise ContractError(f'"{name}" is already settled as something else. Leave it out to use that.')
    return arguments


def _judged_by_field(rules: Ruleset, tool: Tool) -> Iterator[str]:
    """The names that a guard reads as a field, and not under `args`: it would judge one value and let another go."""
    for part in (*tool.before, *(each.condition for each in tool.requires), tool.confirm):
        paths = tuple(reads_of(part))
        names = {path.partition(".")[0] for path in paths} & rules.types.keys() - _NOT_FIELDS
        yield from (name for name in sorted(names) if not overlaps((f"args.{name}",), paths))
    if tool.fallback:
        yield from _judged_by_field(rules, rules.tools[tool.fallback])


def _withheld(rules: Ruleset, tool: Tool) -> set[str]:
    """Pinned arguments, and masked ones, which the engine reads from their fields."""
    return {*tool.pinned, *(name for name in tool.contract.required if overlaps((name,), rules.masked))}


def _parameters(tool: Tool, withheld: Iterable[str]) -> dict[str, Any]:
    """The tool's schema, under our names."""
    contract, schema = tool.contract, dict(tool.parameters)
    written = schema.get("properties", {})
    shown = [name for name in contract.parameters if name not in withheld]
    properties = {name: written.get(contract.mapping.get(name, name), {}) for name in shown}
    required = [name for name in contract.required if name in shown and name not in contract.defaults]
    definitions: dict[str, Any] = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    return {"type": "object", "properties": properties, "required": required, **definitions}
