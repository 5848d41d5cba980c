"""`fields`: first their types, which the scope is made from, and then the rest, which may read the scope."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ruleloop.language import ANY, Template, Type, choice_type, type_at
from ruleloop.ruleset.compiling.context import Context, duration, listed, setting
from ruleloop.ruleset.compiling.names import RESERVED, check_new_name, parents_of, report_unknown_field, root_of
from ruleloop.ruleset.compiling.values import compile_value, read_constant
from ruleloop.ruleset.model import Field, Keep, Memory
from ruleloop.ruleset.nodes import Node
from ruleloop.text import Pattern

_TYPE_OF_SAMPLE = {
    "integer": "number",
    "decimal": "number",
    "boolean": "boolean",
    "date": "date",
    "list": "array",
    "map": "object",
}


def declare_fields(context: Context) -> dict[str, Type]:
    """Each field's own type. A malformed field takes any value, so that its uses raise no more errors."""
    entries = context.entries["fields"]
    types = {
        name: _declared_type(node) for name, node in entries.items() if check_new_name(context, name, node.key_place)
    }
    for name in list(types):
        if clash := next((up for up in parents_of(name) if up in types and types[up].kind != "object"), None):
            message = f'"{clash}" is {types[clash]}, so it cannot have a key such as "{name}".'
            hint = f'Declare "{clash}" as an object, or rename one of the two.'
            context.report.error("field-clash", message, hint, entries[name].key_place)
            del types[name]
    broken = (name for section, name in context.report.broken if section == "fields")
    return {name: ANY for name in broken if root_of(name) not in RESERVED} | types


def _declared_type(node: Node) -> Type:
    """Without a `type`, a field is like its default, or else text. A chosen one is whatever was listed."""
    if "choose" in node and "type" not in node:
        return ANY
    sample = node.get("default") or node.get("value")
    written = setting(node, "type", _TYPE_OF_SAMPLE.get(sample.kind if sample else "", "string"))
    if isinstance(written, list):
        return choice_type(written)
    return Type(written, open=written == "object")


def compile_fields(context: Context, declared: Mapping[str, Type]) -> dict[str, Field]:
    nodes = {name: node for name, node in context.entries["fields"].items() if name in declared}
    keeps = _keeps(context, nodes)
    return {name: _field(context, name, node, keeps.get(root_of(name), "task")) for name, node in nodes.items()}


def _keeps(context: Context, nodes: Mapping[str, Node]) -> dict[str, Keep]:
    """An object is kept and forgotten whole, so a `keep` on one of its keys holds for them all."""
    keeps: dict[str, Keep] = {}
    for name, node in nodes.items():
        keep, root = node.get("keep"), root_of(name)
        if keep is not None and keeps.setdefault(root, keep.plain()) != keep.plain():
            message = f'Another part of "{root}" has "keep: {keeps[root]}", and an object is kept whole.'
            context.report.error("keep-clash", message, 'Give them one "keep", or make separate fields.', keep.place)
    return keeps


def _field(context: Context, name: str, node: Node, keep: Keep) -> Field:
    options = dict(node.items())
    type_ = type_at(context.scope, name) or ANY
    _check_options(context, name, options, type_)
    default: Any = None
    for key in options.keys() & {"default", "value"}:
        default = read_constant(context, options[key], type_, name)
    extract = None
    if "extract" in options:
        with context.report.at(options["extract"]):
            extract = Pattern(options["extract"].plain(), fold_case=False)
    choose, show = _choices(context, options, type_, name)
    return Field(
        name=name,
        place=node.key_place,
        type=type_,
        default=default,
        constant="value" in options,
        ask=context.wording(options["ask"]) if "ask" in options else None,
        extract=extract,
        entity=context.refer_if_any("entities", node.get("entity")),
        keep=keep,
        memory=_memory(context, name, node, keep),
        choose=choose,
        show=show,
        visible_to=tuple(context.refer("routes", route) for route in listed(node, "visible_to")) or None,
        mask=setting(node, "mask", False),
        description=setting(node, "description", ""),
    )


def _choices(
    context: Context, options: Mapping[str, Node], type_: Type, name: str
) -> tuple[Template | None, Template | None]:
    if "choose" not in options:
        if "show" in options:
            message, hint = f'"{name}" has "show", but no list to show.', 'Add "choose", or remove "show".'
            context.report.error("conflicting-keys", message, hint, options["show"].key_place)
        return None, None
    choose = compile_value(context, options["choose"], Type("array", items=type_), "choose")
    return choose, context.seeing(it=choose.type.items or ANY).text(options["show"]) if "show" in options else None


def _memory(context: Context, name: str, node: Node, keep: Keep) -> Memory | None:
    """None where the field says nothing of how it is remembered."""
    stated = [key for key in ("confirm", "expires", "min_confidence", "per") if key in node]
    if keep != "user":
        for key in stated:
            message = f'"{key}" is for a field that is remembered, and "{name}" is kept only for the {keep}.'
            context.report.error("conflicting-keys", message, 'Add "keep: user", or remove it.', node[key].key_place)
    if keep != "user" or not stated:
        return None
    per, asks = setting(node, "per"), setting(node, "confirm") is not False
    if per and type_at(context.scope, per) is None:
        report_unknown_field(context, per, context.names("fields"), node["per"].place)
    elif per and (root_of(per) == root_of(name) or "per" in context.entries["fields"].get(root_of(per), ())):
        message, hint = f'"{per}" is itself remembered for each of something.', "Name a plain field, such as an id."
        context.report.error("conflicting-keys", message, hint, node["per"].place)
    return Memory(
        asks=asks,
        confirm=context.wording(node["confirm"]) if asks and "confirm" in node else None,
        expires=duration(node, "expires"),
        min_confidence=float(setting(node, "min_confidence", 0)),
        per=per,
    )


def _check_options(context: Context, name: str, options: Mapping[str, Node], type_: Type) -> None:
    for first, second, why in (
        ("default", "ask", "A field with a default is never missing, so the question would never be put."),
        ("value", "default", "A constant always has its value."),
        ("value", "ask", "A constant is never asked for."),
        ("default", "choose", "A field with a default is never missing, so the list would never be shown."),
        ("value", "choose", "A constant is never asked for."),
        ("value", "extract", "A message cannot change a constant."),
        ("value", "entity", "A message cannot change a constant."),
        ("extract", "entity", "A field is filled from a message in one way."),
    ):
        if first in options and second in options:
            message = f'"{name}" cannot have both "{first}" and "{second}".'
            context.report.error("conflicting-keys", message, f"{why} Remove one.", options[second].key_place)
    if type_.kind in ("array", "object"):
        for key in options.keys() & {"extract", "entity", *(() if "choose" in options else ("ask",))}:
            message = f'"{name}" is {type_}, and "{key}" can fill only a single value.'
            hint = f'Put "{key}" on a field that holds text, a number, a date or a choice.'
            context.report.error("not-a-single-value", message, hint, options[key].key_place)
