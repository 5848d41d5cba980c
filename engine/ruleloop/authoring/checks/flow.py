"""What routes, steps and tools read, write and lead to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields

from ruleloop.language import Expression, Template
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.model import Documents, Field, Memory, Requirement, Ruleset, Tool
from ruleloop.ruleset.steps import Agent, Ask, Block, Call, ForEach, Forget, Generate, Run, Set, Step, Wording, walk


def expressions_in(part: object) -> Iterator[Expression]:
    """Those of a field, tool, step or wording, or a collection of them. A step's nested steps don't count."""
    match part:
        case Expression():
            yield part
        case Template():
            yield from part.expressions
        case Mapping():
            yield from expressions_in(tuple(part.values()))
        case tuple() | list():
            for item in part:
                yield from expressions_in(item)
        case Step() | Tool() | Field() | Memory() | Documents() | Requirement() | Wording():
            nested = part.blocks if isinstance(part, Step) else {}
            yield from expressions_in([getattr(part, key.name) for key in fields(part) if key.name not in nested])


def routes_run(block: Block) -> list[str]:
    return [name for step in walk(block) if isinstance(step, Run) for name in step.routes]


def routes_handed_to(block: Block) -> list[str]:
    return [name for step in walk(block) if isinstance(step, Agent) for name in step.routes]


def routes_named_in(block: Block) -> list[str]:
    return [*routes_run(block), *routes_handed_to(block)]


def steps_under(rules: Ruleset, block: Block) -> list[Step]:
    """Every step that running a block may come to, in its sub-tasks too."""
    sub_tasks = reachable(routes_run(block), lambda name: routes_run(rules.routes[name].do))
    blocks = [block, *(rules.routes[name].do for name in sub_tasks)]
    return [step for each in blocks for step in walk(each)]


def routes_named_by_settings(rules: Ruleset) -> list[str]:
    named = (rules.routing.fallback, rules.routing.on_escalate, *(breaker.route for breaker in rules.breakers))
    return [name for name in named if name]


def written_by(rules: Ruleset, step: Step) -> Iterator[str]:
    """The dotted names that a step itself may set or clear."""
    yield from filter(None, [getattr(step, "into", None)])
    match step:
        case Set() | Run():
            yield from step.values
        case Ask() | Forget():
            yield step.field
        case ForEach():
            yield step.name
        case Generate():
            yield from step.fills
        case Call() | Agent():
            called = [step.tool] if isinstance(step, Call) else step.tools
            for name in reachable(called, lambda name: _leaned_on(rules.tools[name])):
                tool = rules.tools[name]
                yield from filter(None, [tool.into, *(call.into for call in tool.before)])


def users_can_fill(field: Field) -> bool:
    return bool(field.ask or field.extract or field.entity)


def _leaned_on(tool: Tool) -> list[str]:
    return [*(call.tool for call in tool.before), *filter(None, [tool.fallback])]
