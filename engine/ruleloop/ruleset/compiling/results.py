"""The names that `into` and `as` declare, and the tables, which are compiled as their types are needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ruleloop.diagnostics import ProblemError
from ruleloop.language import ANY, INTEGER, NUMBER, Type, can_fit, compile_template, type_at
from ruleloop.rules.tables import Table
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.compiling.documents import found_type
from ruleloop.ruleset.compiling.interfaces import Interface, with_fallbacks
from ruleloop.ruleset.compiling.names import check_new_name, check_not_constant
from ruleloop.ruleset.compiling.scope import InferredScope, Source
from ruleloop.ruleset.compiling.steps import NESTED
from ruleloop.ruleset.knowledge import compile_table
from ruleloop.ruleset.nodes import Node


def infer_results(context: Context, scope: InferredScope, interfaces: Mapping[str, Interface]) -> dict[str, Table]:
    """Give `scope` every name that a step or tool writes, and return the compiled tables."""
    tables: dict[str, Table | None] = {}

    def table_type(name: str, node: Node) -> Type:
        table = tables[name] = compile_table(name, node, scope, context.zone, context.files, context.report)
        return ANY if table is None else _widened(table.type)

    decisions = {name: Source(partial(table_type, name, node)) for name, node in context.entries["knowledge"].items()}
    writes = [
        (target, source) for target, source in _writes(context, interfaces, decisions) if _check_target(context, target)
    ]
    for target, source in writes:
        scope.add_source(target.plain(), source)
    for target, source in writes:
        _check_result_fits(context, target, scope.type_of(source))
    for source in decisions.values():
        scope.type_of(source)
    return {name: table for name in decisions if (table := tables[name]) is not None}


def _writes(
    context: Context, interfaces: Mapping[str, Interface], decisions: Mapping[str, Source]
) -> Iterator[tuple[Node, Source]]:
    def results_of(tool: str) -> list[Source]:
        chain = (interfaces.get(name) for name in with_fallbacks(context, tool))
        return [_known(ANY if interface is None else interface.contract.returns) for interface in chain]

    def sources(step: Node) -> list[Source]:
        if "call" in step:
            return results_of(setting(step, "call"))
        if "decide" in step:
            return [decisions.get(setting(step, "decide"), _known(ANY))]
        if "search" in step:
            return [_known(found_type(setting(step, "search")))]
        if "collect" not in step:
            return [_known(ANY)]
        collected = partial(_template_type, context, step["collect"])
        return [Source(lambda: Type("array", items=collected())) if "for_each" in step else Source(collected)]

    tools, routes = context.entries["tools"], context.entries["routes"]
    for name, tool in tools.items():
        yield from ((into, source) for into in listed(tool, "into") for source in results_of(name))
    blocks = [*(listed(tool, "before") for tool in tools.values()), *(listed(route, "do") for route in routes.values())]
    for step in _steps(step for block in blocks for step in block):
        if "as" in step:
            yield step["as"], Source(partial(_item_type, context, step["for_each"]))
        yield from ((into, source) for into in listed(step, "into") for source in sources(step))


def _steps(block: Iterable[Node]) -> Iterator[Node]:
    for step in block:
        yield step
        for key in NESTED:
            yield from _steps(listed(step, key))


def _widened(type_: Type) -> Type:
    """A fee whose rules happen to give whole numbers is still an amount, which a later step may halve."""
    if type_ == INTEGER:
        return NUMBER
    keys = {name: _widened(key) for name, key in type_.keys.items()}
    return replace(type_, keys=keys, items=type_.items and _widened(type_.items))


def _known(type_: Type) -> Source:
    return Source(lambda: type_)


def _template_type(context: Context, node: Node) -> Type:
    # Its errors are reported when its step is compiled.
    with suppress(ProblemError):
        template = compile_template(node.plain(), context.scope, context.zone)
        return ANY if isinstance(node.value, str) and template.constant else template.type
    return ANY


def _item_type(context: Context, node: Node) -> Type:
    return _template_type(context, node).items or ANY


def _check_target(context: Context, target: Node) -> bool:
    check_not_constant(context, target.plain(), target.place)
    return check_new_name(context, target.plain(), target.place)


def _check_result_fits(context: Context, target: Node, result: Type) -> None:
    name = target.plain()
    for path, given, declared in _clashes(name, result, type_at(context.scope, name) or ANY):
        message = f'"{path}" is declared as {declared}, but this writes {given} to it.'
        context.report.error("wrong-type", message, "Change the field's type, or use another name.", target.place)


def _clashes(path: str, given: Type, declared: Type) -> Iterator[tuple[str, Type, Type]]:
    """A result is fitted as it arrives, so text may yet turn out to be a number or a date, and the other way round."""
    kinds = {given.kind, declared.kind}
    if kinds == {"object"}:
        for key in given.keys.keys() & declared.keys.keys():
            yield from _clashes(f"{path}.{key}", given.keys[key], declared.keys[key])
    elif not can_fit(given, declared) and ("string" not in kinds or kinds & {"array", "object"}):
        yield path, given, declared
