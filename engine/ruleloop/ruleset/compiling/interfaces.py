"""What each tool takes and returns. This reads no field, so it is known before the scope is."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ruleloop.actions import Action, Signature
from ruleloop.diagnostics import ProblemError, closest, did_you_mean
from ruleloop.files import Files
from ruleloop.registry import Registry
from ruleloop.rules.contracts import Contract
from ruleloop.ruleset.compiling.context import Context, listed, pairs, setting
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.views import Within
from ruleloop.ruleset.nodes import Node
from ruleloop.secrets import find_secrets

_ANYTHING = Signature(parameters={"type": "object", "additionalProperties": True}, returns=None, repeatable=True)
_OF_SINGLE_PARAMETERS = ("properties", "$defs", "definitions", "$schema")


@dataclass(frozen=True, kw_only=True)
class Interface:
    """`signature` is the action's own. `contract` is the tool's, and is made from `schema` and `mapping`."""

    action: Action | None
    signature: Signature
    config: Mapping[str, Any]
    files: Files
    schema: Mapping[str, Any]
    mapping: Mapping[str, str]
    contract: Contract

    @property
    def takes_others(self) -> bool:
        """A schema that lists its parameters and is silent on others allows them, but such a name is surely a slip."""
        invited = "additionalProperties" in self.schema or "patternProperties" in self.schema
        return self.contract.open and (invited or not self.schema.get("properties"))

    def takes(self, name: str) -> bool:
        return name in self.contract.parameters or (self.takes_others and name not in self.mapping.values())

    def meant_by(self, name: str) -> str | None:
        """The parameter that a name which the tool does not take was probably meant for."""
        renamed = {theirs: ours for ours, theirs in self.mapping.items()}
        return None if self.takes(name) else renamed.get(name) or closest(name, self.contract.parameters)

    def check_alone(self, name: str, value: Any) -> None:
        """Raise `ContractError` if one argument breaks its parameter's own schema, whatever the others may be."""
        if self._each_alone is not None and name in self.contract.parameters:
            self._each_alone.prepare({name: value})

    @cached_property
    def _each_alone(self) -> Contract | None:
        schema = {key: part for key, part in self.schema.items() if key in _OF_SINGLE_PARAMETERS}
        with suppress(ProblemError):
            return Contract(schema, None, self.mapping)
        return None


def describe_tools(
    context: Context, files: Files, registry: Registry, signatures: Mapping[str, Signature]
) -> dict[str, Interface]:
    return {
        name: _describe(context, node, Within(files, node.folder), registry, signatures.get(name))
        for name, node in context.entries["tools"].items()
    }


def with_fallbacks(context: Context, tool: str) -> list[str]:
    """A tool, and then each that may answer in its place."""
    tools = context.entries["tools"]
    return reachable([tool], lambda name: [node.plain() for node in listed(tools.get(name), "fallback")])


def _describe(context: Context, node: Node, files: Files, registry: Registry, signature: Signature | None) -> Interface:
    action = None
    if signature is None:
        with context.report.at(node["action"]):
            action = registry.action(setting(node, "action"))
    config: Mapping[str, Any] = {}
    with context.report.at(node["config" if "config" in node else "action"]):
        config = find_secrets(setting(node, "config", {}))
        if action is not None:
            signature = action.describe(config, files)
    own = signature or _ANYTHING
    interface = partial(Interface, action=action, signature=own, config=config, files=files)
    schema, mapping = setting(node, "parameters", own.parameters), setting(node, "param_mapping", {})
    with context.report.at(node):
        contract = Contract(schema, setting(node, "returns", own.returns), mapping)
        if "parameters" in node:
            _check_override(context, node, own)
        return interface(schema=schema, mapping=mapping, contract=contract)
    return interface(schema=_ANYTHING.parameters, mapping={}, contract=Contract(_ANYTHING.parameters))


def _check_override(context: Context, node: Node, signature: Signature) -> None:
    """A tool's `parameters` may say more than its action's, but the action must be able to take the call."""
    action, written = setting(node, "action"), node["parameters"]
    ours, theirs = Contract(written.plain()), Contract(signature.parameters)
    for name in theirs.required:
        if name not in ours.parameters:
            message = f'The action "{action}" needs "{name}", which these parameters leave out.'
            context.report.error("contradicts-action", message, f'Add "{name}" to "properties".', written.key_place)
    if not theirs.open:
        places = {name: entry.key_place for name, entry in pairs(written, "properties")}
        for name in ours.parameters.keys() - theirs.parameters.keys():
            message = f'The action "{action}" has no parameter "{name}".'
            hint = did_you_mean(name, theirs.parameters, 'Remove it, or rename it and list it in "param_mapping".')
            context.report.error("contradicts-action", message, hint, places.get(name, written.key_place))
