"""Every place that calls a tool, checked against the tool's contract."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile
from types import MappingProxyType

from ruleloop.diagnostics import Place
from ruleloop.language import ANY, Template, Type, can_fit, compile_template
from ruleloop.rules.contracts import Contract, ContractError
from ruleloop.ruleset.compiling.context import Context, pairs
from ruleloop.ruleset.compiling.interfaces import Interface, with_fallbacks
from ruleloop.ruleset.compiling.names import RESERVED
from ruleloop.ruleset.compiling.values import compile_value, constant_of, conversion_hint
from ruleloop.ruleset.nodes import Node


@dataclass(frozen=True)
class Calls:
    """For the calls in a tool's `before`, that tool's contract is `guarded`."""

    context: Context
    interfaces: Mapping[str, Interface]
    guarded: Contract | None = None

    def arguments(self, context: Context, tool: str, node: Node) -> Mapping[str, Template]:
        """The `with` of a tool, or of a step that calls it."""
        return MappingProxyType(
            {name: self._argument(context, tool, name, value) for name, value in pairs(node, "with")}
        )

    def step_arguments(self, context: Context, tool: str, step: Node) -> Mapping[str, Template]:
        pinned = self._pinned(tool)
        for name, value in pairs(step, "with"):
            if name in pinned:
                message = f'The tool "{tool}" fixes "{name}" in its own "with", so a call cannot give it.'
                context.report.error("pinned-argument", message, "Remove one of the two.", value.key_place)
        written = self.arguments(context, tool, step)
        return MappingProxyType({**self._handed_down(context, tool, {*written, *pinned}, step), **written})

    def _handed_down(self, context: Context, tool: str, given: Collection[str], step: Node) -> dict[str, Template]:
        """A guard must look up what the call will act on, which may not be what the field of that name holds."""
        if self.guarded is None or tool not in self.interfaces:
            return {}
        certain, handed = {*self.guarded.required, *self.guarded.defaults} & self.guarded.parameters.keys(), {}
        for name in self.interfaces[tool].contract.required:
            if name in certain and name not in given:
                path = f"args[{json.dumps(name, ensure_ascii=False)}]"
                handed[name] = compile_template(f"{{{path}}}", context.scope, context.zone)
                self._check_type(tool, name, handed[name].type, f'the guarded call gives "{name}" as', step.place)
        return handed

    def check_filled(self, tool: str, arguments: Collection[str], place: Place, offered: Collection[str] = ()) -> None:
        """Every required parameter gets a value, in this tool and in each that it may fall back on."""
        given = {*arguments, *offered}
        for name in takewhile(self.interfaces.__contains__, with_fallbacks(self.context, tool)):
            contract = self.interfaces[name].contract
            given |= {*self._pinned(name), *contract.defaults}
            # A misspelt argument has been reported, and the parameter that it was meant for need not be.
            strays = {*arguments, *self._pinned(name)} - contract.parameters.keys() if name == tool else set()
            slips = {self.interfaces[name].meant_by(stray) for stray in strays}
            for parameter in set(contract.required) - given - slips:
                self._check_field_fills(name, parameter, place)
            given = {*contract.required, *(given if name == tool else given & contract.parameters.keys())}

    def check_offer(self, tool: str, offer: Mapping[str, Type], giver: str, place: Place) -> None:
        """A tool is given those of `offer` that it has parameters for: each must be of the right type."""
        parameters = self.interfaces[tool].contract.parameters if tool in self.interfaces else {}
        for name in (offer.keys() & parameters.keys()) - self._pinned(tool):
            self._check_type(tool, name, offer[name], f'{giver} gives "{name}" as', place)

    def _argument(self, context: Context, tool: str, name: str, node: Node) -> Template:
        interface = self.interfaces.get(tool)
        if interface is None:
            return compile_value(context, node)
        parameters = interface.contract.parameters
        if not interface.takes(name):
            message, meant = f'The tool "{tool}" has no parameter "{name}".', interface.meant_by(name)
            hint = f'Did you mean "{meant}"?' if meant else f"It takes: {', '.join(parameters) or 'nothing'}."
            context.report.error("unknown-argument", message, hint, node.key_place)
        errors_before = len(context.report.diagnostics)
        value = compile_value(context, node, parameters.get(name, ANY), name)
        if value.constant and len(context.report.diagnostics) == errors_before:
            try:
                interface.check_alone(name, constant_of(value))
            except ContractError as error:
                context.report.error("wrong-value", str(error), f'See the parameters of "{tool}".', node.place)
        return value

    def _check_field_fills(self, tool: str, name: str, place: Place) -> None:
        scope = self.context.scope
        if name in scope and name not in RESERVED:
            self._check_type(tool, name, scope[name], f'the field "{name}" is', place)
        else:
            message = f'The tool "{tool}" needs "{name}", and nothing here gives it.'
            hint = f'Give it in "with", declare a field called "{name}", or map another with "param_mapping".'
            self.context.report.error("missing-argument", message, hint, place)

    def _check_type(self, tool: str, name: str, given: Type, subject: str, place: Place) -> None:
        wanted = self.interfaces[tool].contract.parameters.get(name, ANY)
        if not can_fit(given, wanted):
            message = f'The tool "{tool}" takes {wanted} for "{name}", but {subject} {given}.'
            self.context.report.error("wrong-type", message, conversion_hint(given, wanted), place)

    def _pinned(self, tool: str) -> set[str]:
        return {name for name, _ in pairs(self.context.entries["tools"].get(tool), "with")}
