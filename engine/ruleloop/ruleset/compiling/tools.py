"""`tools`: the guards around each call, and how tools may lean on each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from ruleloop.language import STRING
from ruleloop.ruleset.compiling.context import Context, duration, listed, pairs, setting
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.interfaces import with_fallbacks
from ruleloop.ruleset.compiling.routing import read_trip
from ruleloop.ruleset.compiling.scope import object_of
from ruleloop.ruleset.compiling.steps import StepCompiler
from ruleloop.ruleset.model import Requirement, Tool
from ruleloop.ruleset.nodes import Node

_NOTIFICATION = dict.fromkeys(("session", "user", "text", "reply", "route", "status", "task"), STRING)


def compile_tools(steps: StepCompiler) -> dict[str, Tool]:
    context = steps.context
    tools = {name: _tool(steps, name, node) for name, node in context.entries["tools"].items()}
    _check_cycles(context, tools)
    for name, tool in tools.items():
        _check_repeats(context, tool, context.entries["tools"][name])
        _check_before(context, tool, tools)
    for notify in listed(context.document.get("routing"), "notify"):
        _check_notify(steps, notify, tools)
    return tools


def tools_called(context: Context, name: str, tools: Mapping[str, Tool]) -> list[Tool]:
    """The tools that a call may run in the end: the one named, and its fallbacks."""
    return [tools[other] for other in with_fallbacks(context, name) if other in tools]


def _tool(steps: StepCompiler, name: str, node: Node) -> Tool:
    context, interface = steps.context, steps.calls.interfaces[name]
    contract = interface.contract
    guard = context.seeing(args=object_of(contract.parameters, open=contract.invites_others))
    guard_steps = replace(steps, context=guard, calls=replace(steps.calls, guarded=contract))
    outcome = context.seeing(result=contract.returns)
    fallback = context.refer_if_any("tools", node.get("fallback"))
    if fallback is not None:
        steps.calls.check_offer(fallback, contract.parameters, f'"{name}"', node["fallback"].place)
    return Tool(
        name=name,
        place=node.key_place,
        action_name=setting(node, "action"),
        action=interface.action,
        signature=interface.signature,
        config=MappingProxyType(interface.config),
        files=interface.files,
        contract=contract,
        parameters=interface.schema,
        description=setting(node, "description", interface.schema.get("description", "")),
        pinned=steps.calls.arguments(context, name, node),
        before=tuple(map(guard_steps.call, listed(node, "before"))),
        requires=tuple(_requirement(guard, requirement) for requirement in listed(node, "requires")),
        confirm=None if setting(node, "confirm", False) is False else guard.wording(node["confirm"]),
        states_confirm="confirm" in node,
        into=setting(node, "into"),
        repeatable=setting(node, "repeatable", interface.signature.repeatable),
        retry=setting(node, "retry", 0),
        cache=duration(node, "cache"),
        timeout=duration(node, "timeout"),
        errors=MappingProxyType({code: ours.plain() for code, ours in pairs(node, "errors")}),
        fails_when=outcome.condition(node["fails_when"]) if "fails_when" in node else None,
        breaker=read_trip(node["breaker"]) if "breaker" in node else None,
        fallback=fallback,
        queue=setting(node, "queue"),
    )


def _requirement(context: Context, node: Node) -> Requirement:
    otherwise = context.wording(node["else"]) if "else" in node else None
    return Requirement(place=node.place, condition=context.condition(node["that"]), otherwise=otherwise)


def _check_repeats(context: Context, tool: Tool, node: Node) -> None:
    for key in ("retry", "cache"):
        if setting(node, key) and not tool.repeatable:
            message = f'"{tool.name}" may have a side effect, so it cannot have "{key}".'
            hint = f'If calling it twice does no harm, add "repeatable: true". Otherwise remove "{key}".'
            context.report.error("not-repeatable", message, hint, node[key].key_place)


def _check_before(context: Context, tool: Tool, tools: Mapping[str, Tool]) -> None:
    for call in tool.before:
        for called in tools_called(context, call.tool, tools):
            if not called.repeatable:
                message = f'"{called.name}" may have a side effect, and the calls in "before" are made twice.'
                hint = 'If calling it twice does no harm, give it "repeatable: true". Otherwise call it in a step.'
                context.report.error("not-repeatable", message, hint, call.place)
            if called.confirm is not None:
                message = f'"{called.name}" asks the user to confirm, which a call in "before" cannot do.'
                context.report.error("cannot-ask", message, "Call it in a step instead.", call.place)


def _check_notify(steps: StepCompiler, node: Node, tools: Mapping[str, Tool]) -> None:
    name = node.plain()
    steps.calls.check_offer(name, _NOTIFICATION, "a notification", node.place)
    steps.calls.check_filled(name, (), node.place, offered=_NOTIFICATION)
    for called in tools_called(steps.context, name, tools):
        if called.confirm is not None:
            message = f'"{called.name}" asks the user to confirm, which a notification cannot do.'
            steps.context.report.error("cannot-ask", message, 'Write "confirm: false" on the tool.', node.place)


def _check_cycles(context: Context, tools: Mapping[str, Tool]) -> None:
    def leaned_on(name: str) -> list[str]:
        tool = tools.get(name)
        return [] if tool is None else [*(call.tool for call in tool.before), *filter(None, [tool.fallback])]

    reported: set[str] = set()
    for name, tool in tools.items():
        reached = reachable(leaned_on(name), leaned_on)
        if name in reached and name not in reported:
            circle = [name, *(other for other in reached if other != name and name in reachable([other], leaned_on))]
            reported.update(circle)
            message = f'"{name}" leads back to itself through "before" or "fallback", so a call might never end.'
            context.report.error("tool-cycle", message, f"Remove one link among: {', '.join(circle)}.", tool.place)
