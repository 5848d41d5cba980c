"""What each tool takes and returns. This reads no field, so it is known before the scope is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from os.path import relpath
from typing import Any

from ruleloop.actions import Action, FollowsOperations, Operation, Signature
from ruleloop.diagnostics import ProblemError, closest, did_you_mean
from ruleloop.files import Files
from ruleloop.registry import Registry
from ruleloop.rules.contracts import Contract
from ruleloop.ruleset.compiling.context import Context, listed, pairs, setting
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.views import Within
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.openapi import read_operation
from ruleloop.ruleset.served import AsksServers, Served, read_served
from ruleloop.secrets import find_secrets

_ANYTHING = Signature(parameters={"type": "object", "additionalProperties": True}, returns=None, repeatable=True)
_OF_SINGLE_PARAMETERS = ("properties", "$defs", "definitions", "$schema")

_ReadLock = Callable[[], Mapping[str, Served] | None]


@dataclass(frozen=True, kw_only=True)
class Interface:
    """`signature` is the action's own. `contract` is the tool's, and is made from `schema`."""

    action: Action | None
    signature: Signature
    config: Mapping[str, Any]
    files: Files
    schema: Mapping[str, Any]
    contract: Contract

    def takes(self, name: str) -> bool:
        contract = self.contract
        return name in contract.parameters or (contract.invites_others and name not in contract.mapping.values())

    def meant_by(self, name: str) -> str | None:
        """The parameter that a name which the tool does not take was probably meant for."""
        renamed = {theirs: ours for ours, theirs in self.contract.mapping.items()}
        return None if self.takes(name) else renamed.get(name) or closest(name, self.contract.parameters)

    def check_alone(self, name: str, value: Any) -> None:
        """Raise `ContractError` if one argument breaks its parameter's own schema, whatever the others may be."""
        if self._each_alone is not None and name in self.contract.parameters:
            self._each_alone.prepare({name: value})

    @cached_property
    def _each_alone(self) -> Contract | None:
        with suppress(ProblemError):
            return Contract(parameters_alone(self.schema), None, self.contract.mapping)
        return None


def describe_tools(
    context: Context, files: Files, registry: Registry, signatures: Mapping[str, Signature]
) -> dict[str, Interface]:
    # The lock is read only if a tool needs it, and is then one of the ruleset's sources.
    lock = cache(lambda: read_served(context.files, relpath(context.document.place.file, files.shown("."))))
    return {
        name: _describe(context, node, Within(files, node.folder), registry, signatures.get(name), lock)
        for name, node in context.entries["tools"].items()
    }


def with_fallbacks(context: Context, tool: str) -> list[str]:
    """A tool, and then each that may answer in its place."""
    tools = context.entries["tools"]
    return reachable([tool], lambda name: [node.plain() for node in listed(tools.get(name), "fallback")])


def parameters_alone(schema: Mapping[str, Any]) -> dict[str, Any]:
    """What a schema says of each parameter, less what it says of them together."""
    return {key: part for key, part in schema.items() if key in _OF_SINGLE_PARAMETERS}


def _describe(
    context: Context, node: Node, files: Files, registry: Registry, signature: Signature | None, lock: _ReadLock
) -> Interface:
    name, action = setting(node, "action"), None
    if signature is None:
        with context.report.at(node["action"]):
            action = registry.action(name)
    operation = _operation(context, node)
    config: Mapping[str, Any] = {}
    with context.report.at(node["config" if "config" in node else "action"]):
        config = find_secrets(setting(node, "config", {}))
        # Also where a recorded signature stands in for the action, since this shapes the contract.
        if (
            operation
            and name in registry.names("action")
            and isinstance(sender := registry.action(name), FollowsOperations)
        ):
            config, operation = sender.follow(config, operation)
        if action is not None and (operation or "openapi" not in node):
            signature = action.describe(config, files)
            if isinstance(action, AsksServers):
                signature = _as_locked(context, node, action.address(config), lock(), signature)
    own = signature or _ANYTHING
    interface = partial(Interface, action=action, signature=own, config=config, files=files)
    usual = operation or own
    schema = setting(node, "parameters", usual.parameters)
    with context.report.at(node):
        contract = Contract(schema, setting(node, "returns", usual.returns), setting(node, "param_mapping"))
        if "parameters" in node or operation:
            _check_override(context, node, schema, own)
        return interface(schema=schema, contract=contract)
    return interface(schema=_ANYTHING.parameters, contract=Contract(_ANYTHING.parameters))


def _as_locked(
    context: Context, node: Node, address: str, lock: Mapping[str, Served] | None, described: Signature
) -> Signature | None:
    if lock is not None and address in lock:
        return lock[address].signature
    if lock is not None and ("parameters" in node or "openapi" in node):
        return described
    cause = "the lock is damaged" if lock is None else "it is not in the lock"
    hint = 'Run "ruleloop lock" where its server can be reached, or give the tool its own "parameters".'
    context.report.error("not-locked", f'What "{address}" takes is not known: {cause}.', hint, node["config"].place)
    return None


def _operation(context: Context, node: Node) -> Operation | None:
    if (named := node.get("openapi")) is not None:
        with context.report.at(named):
            return read_operation(Within(context.files, node.folder), named["file"].text, named["operation"].text)
    return None


def _check_override(context: Context, node: Node, schema: Mapping[str, Any], signature: Signature) -> None:
    """A tool's `parameters` may say more than its action's, but the action must be able to take the call."""
    action, written = setting(node, "action"), node["parameters" if "parameters" in node else "openapi"]
    ours, theirs = Contract(schema), Contract(signature.parameters)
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
