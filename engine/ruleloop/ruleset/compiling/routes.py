"""`routes`, and the two places where nothing can be asked: a lone `when`, and parallel items."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ruleloop.diagnostics import Problem
from ruleloop.language import Expression
from ruleloop.routers import RouteSummary
from ruleloop.rules.facts import FactReader
from ruleloop.ruleset.compiling.agents import check_agent
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.steps import StepCompiler
from ruleloop.ruleset.compiling.tools import tools_called
from ruleloop.ruleset.model import Route, Tool
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.steps import Agent, Ask, Block, Call, Confirm, ForEach, Reroute, Run, Step, walk


def compile_routes(steps: StepCompiler, tools: Mapping[str, Tool], facts: FactReader) -> dict[str, Route]:
    """The routes by priority, and then in the order written."""
    context, nodes = steps.context, steps.context.entries["routes"]
    written = [_route(steps, name, node) for name, node in nodes.items()]
    routes = {route.name: route for route in sorted(written, key=lambda route: -route.priority)}
    for route in written:
        if route.when is not None and route.summary.has_only_when:
            _check_needs_nothing(context, route.when, nodes[route.name]["when"], facts)
        for step in walk(route.do):
            if isinstance(step, ForEach) and step.parallel is not None:
                _check_parallel(context, step.do, routes, tools)
            elif isinstance(step, Agent):
                check_agent(context, step, tools)
    return routes


def _route(steps: StepCompiler, name: str, node: Node) -> Route:
    return Route(
        name=name,
        place=node.place,
        summary=RouteSummary(
            name=name,
            keywords=tuple(keyword.plain() for keyword in listed(node, "keywords")),
            examples=tuple(example.plain() for example in listed(node, "examples")),
            intent=setting(node, "intent"),
            group=setting(node, "group"),
            has_when="when" in node,
        ),
        when=steps.context.condition(node["when"]) if "when" in node else None,
        priority=setting(node, "priority", 0),
        interrupt=setting(node, "interrupt", False),
        do=steps.block(node, "do"),
    )


def _check_needs_nothing(context: Context, when: Expression, node: Node, facts: FactReader) -> None:
    for name in dict.fromkeys(when.reads):
        if name not in when.null_tested and not _is_always_present(name) and not _has_default(context, name, facts):
            start = max(0, when.text.find(name))
            problem = Problem(
                "route-cannot-ask",
                f'"{name}" may be missing, and a route with only "when" cannot ask for it.',
                f'Give the field a "default", or add "{name} IS NOT NULL" to the condition.',
                start,
                start + len(name),
            )
            context.report.problem(problem, node.place_of(problem))


def _is_always_present(name: str) -> bool:
    return name == "task.text" or (name.startswith("message.") and name != "message.user")


def _has_default(context: Context, name: str, facts: FactReader) -> bool:
    root, *keys = name.split(".")
    value: Any = facts.complete(root, None)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value is not None or ("fields", name) in context.report.broken


def _check_parallel(context: Context, block: Block, routes: Mapping[str, Route], tools: Mapping[str, Tool]) -> None:
    def steps_of(route: str) -> Iterator[Step]:
        return walk(routes[route].do if route in routes else ())

    def run_by(route: str) -> Iterator[str]:
        return (name for step in steps_of(route) if isinstance(step, Run) for name in step.routes)

    def waits(step: Step) -> Iterator[str]:
        if isinstance(step, Ask | Confirm | Agent):
            yield "asks the user"
        elif isinstance(step, Reroute):
            yield "routes the task again"
        elif isinstance(step, Call):
            asking = (tool for tool in tools_called(context, step.tool, tools) if tool.confirm is not None)
            yield from (f'calls "{tool.name}", which asks the user to confirm' for tool in asking)

    for step in walk(block):
        reasons = [f"This step {reason}" for reason in waits(step)]
        for route in reachable(step.routes if isinstance(step, Run) else (), run_by):
            reasons += (f'The route "{route}" {reason}' for inner in steps_of(route) for reason in waits(inner))
        if reasons:
            hint = 'Do that before or after the loop, or remove "parallel".'
            context.report.error("cannot-ask", f"{reasons[0]}, and parallel items cannot.", hint, step.place)
