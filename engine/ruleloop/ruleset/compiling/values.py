"""Values written in a ruleset, checked against the field or parameter that they go to."""

from __future__ import annotations

from typing import Any

from ruleloop.diagnostics import did_you_mean
from ruleloop.language import (
    ANY,
    EvaluationError,
    Misfit,
    Template,
    Type,
    can_fit,
    compile_template,
    fit,
    type_at,
)
from ruleloop.language.values import TIMELESS
from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.nodes import Node


def compile_value(context: Context, node: Node, target: Type = ANY, name: str = "") -> Template:
    """A value of `with`, `set`, `collect` or `for_each`. Its constant parts are fitted to `target` now."""
    return compile_template(_checked(context, node, target, name, computed=True), context.scope, context.zone)


def read_constant(context: Context, node: Node, target: Type, name: str) -> Any:
    """A field's `default` or `value`."""
    data = _checked(context, node, target, name, computed=False)
    return constant_of(compile_template(data, {}, context.zone))


def constant_of(template: Template) -> Any:
    return template.evaluate({}, TIMELESS)


def _checked(context: Context, node: Node, target: Type, name: str, *, computed: bool) -> Any:
    """The data of a template that is sure to compile: each faulty part is reported and left out."""
    if isinstance(node.value, list) and target.kind in ("array", "any"):
        return [_checked(context, item, target.items or ANY, name, computed=computed) for item in node]
    if isinstance(node.value, dict) and target.kind in ("object", "any"):
        return {
            key: _checked(
                context, child, _key_type(context, child, target, name, key), f"{name}.{key}", computed=computed
            )
            for key, child in node.items()
        }
    if isinstance(node.value, list | dict):
        written = "a list" if isinstance(node.value, list) else "a set of keys"
        message = f'"{name}" takes {target}, but this is {written}.'
        context.report.error("wrong-type", message, f"Write {target} here.", node.place)
        return None
    data = node.text if target.kind == "string" and node.value is not None else node.plain()
    if computed and _is_bare_name(context, data):
        context.report.error(
            "missing-braces",
            f'"{data}" is the name of a field, but without braces it is only a word.',
            f"""Write "{{{data}}}" for the field's value, or "{{'{data}'}}" for the word itself.""",
            node.place,
        )
        return None
    with context.report.at(node):
        template = compile_template(data, context.scope, context.zone)
        if template.constant:
            return _escaped(_fitted(context, node, template, target, name))
        if not computed:
            hint = 'Write the value itself, or work it out in a "set" step. For a brace, write two.'
            context.report.error("not-constant", f'The value of "{name}" cannot be computed here.', hint, node.place)
        elif can_fit(template.type, target):
            return data
        else:
            message = f'"{name}" takes {target}, but this is {template.type}.'
            context.report.error("wrong-type", message, conversion_hint(template.type, target), node.place)
    return None


def conversion_hint(source: Type, target: Type) -> str:
    if target.kind == "string" and source.kind in ("number", "integer"):
        return 'If it is a code and not an amount, declare it with "type: string".'
    return "Change the value, or the type of one of the two."


def _key_type(context: Context, node: Node, target: Type, name: str, key: str) -> Type:
    if target.kind == "object" and not target.open and key not in target.keys:
        hint = did_you_mean(key, target.keys, f"Its keys are: {', '.join(target.keys)}.")
        context.report.error("unknown-key", f'"{name}" has no key "{key}".', hint, node.key_place)
    return target.keys.get(key, ANY)


def _is_bare_name(context: Context, data: Any) -> bool:
    return (
        isinstance(data, str)
        and all(part.isidentifier() for part in data.split("."))
        and type_at(context.scope, data) is not None
    )


def _fitted(context: Context, node: Node, template: Template, target: Type, name: str) -> Any:
    try:
        return fit(constant_of(template), target, context.zone, name)
    except (Misfit, EvaluationError) as error:
        context.report.error("wrong-value", str(error), f'Change the value, or the type of "{name}".', node.place)
        return None


def _escaped(value: Any) -> Any:
    """The data of a template whose value is `value`."""
    if isinstance(value, str):
        return value.replace("{", "{{").replace("}", "}}")
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    return value
