"""Finds the conditions of a ruleset's routes and tools, and makes a ruleset with others in their place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ruleloop.diagnostics import Place
from ruleloop.language import Expression, Scope
from ruleloop.ruleset import steps
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.steps import Block, Step, walk

Given = tuple[tuple[Expression, bool], ...]


@dataclass(frozen=True, eq=False)
class Site:
    """A condition in its place. `given` holds those on the way to it, each as it must have come out.

    A tool's condition also sees its `arguments`.
    """

    owner: str
    place: Place
    condition: Expression
    given: Given = ()
    arguments: Scope | None = None


def find_sites(rules: Ruleset) -> Iterator[Site]:
    run_by_name = _run_by_name(rules)
    for route in rules.routes.values():
        owner = f"the route {route.name}"
        if route.when:
            yield Site(owner, route.place, route.when)
        admitted = ((route.when, True),) if route.when and route.name not in run_by_name else ()
        yield from _sites_in(route.do, owner, admitted)
    for tool in rules.tools.values():
        for position, requirement in enumerate(tool.requires):
            given = tuple((earlier.condition, True) for earlier in tool.requires[:position])
            yield Site(
                f"the tool {tool.name}", requirement.place, requirement.condition, given, tool.contract.parameters
            )


def _run_by_name(rules: Ruleset) -> set[str | None]:
    """The routes that may start without their `when` being asked."""
    runs = (step for route in rules.routes.values() for step in walk(route.do) if isinstance(step, steps.Run))
    return {rules.routing.on_escalate, *(name for run in runs for name in run.routes)}


def _sites_in(block: Block, owner: str, given: Given) -> Iterator[Site]:
    for step in block:
        afterwards = _still_standing(given, step)
        if isinstance(step, steps.If):
            yield Site(owner, step.place, step.condition, given)
            yield from _sites_in(step.then, owner, (*given, (step.condition, True)))
            yield from _sites_in(step.otherwise, owner, (*given, (step.condition, False)))
        elif isinstance(step, steps.While):
            yield Site(owner, step.place, step.condition, afterwards)
            yield from _sites_in(step.do, owner, (*afterwards, (step.condition, True)))
        else:
            for nested in step.blocks.values():
                yield from _sites_in(nested, owner, afterwards)
        given = afterwards


def _still_standing(given: Given, step: Step) -> Given:
    """Only a step that neither waits nor calls is known to leave the fields that it doesn't name as they were."""
    written: set[str] = set()
    for part in walk((step,)):
        match part:
            case steps.Set(values=values):
                written.update(values)
            case steps.Forget(field=name) | steps.Decide(into=name):
                written.add(name)
            case steps.Reply() | steps.If() | steps.While() | steps.End():
                pass
            case _:
                return ()
    names = {path.partition(".")[0] for path in written}
    return tuple(each for each in given if names.isdisjoint(path.partition(".")[0] for path in each[0].reads))


def with_conditions(rules: Ruleset, others: Mapping[Expression, Expression]) -> Ruleset:
    def changed_block(block: Block) -> Block:
        return tuple(map(changed_step, block))

    def changed_step(step: Step) -> Step:
        parts: dict[str, Any] = {key: changed_block(block) for key, block in step.blocks.items()}
        if isinstance(step, steps.If | steps.While):
            parts["condition"] = others.get(step.condition, step.condition)
        return replace(step, **parts) if parts else step

    def changed_tool(tool: Tool) -> Tool:
        requires = (replace(each, condition=others.get(each.condition, each.condition)) for each in tool.requires)
        return replace(tool, requires=tuple(requires))

    routes = {
        name: replace(route, when=route.when and others.get(route.when, route.when), do=changed_block(route.do))
        for name, route in rules.routes.items()
    }
    return replace(rules, routes=routes, tools={name: changed_tool(tool) for name, tool in rules.tools.items()})
