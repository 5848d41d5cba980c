"""`filters`: one set for each direction of travel, and the replies of those that block."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from ruleloop.files import join
from ruleloop.rules.filters import Filter, FilterSet
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.compiling.models import chat_model
from ruleloop.ruleset.model import Judge, Model
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.steps import Wording
from ruleloop.text import Pattern, fold


def compile_filters(context: Context) -> dict[str, FilterSet]:
    """The filters for `input`, `output` and `results`. Directions with the same filters share one matcher."""
    entries = {name: node for name, node in context.entries["filters"].items() if not _is_judged(node)}
    filters = {name: _filter(context, name, node) for name, node in entries.items()}

    @cache
    def set_of(*names: str) -> FilterSet:
        return FilterSet([filters[name] for name in names])

    return {
        direction: set_of(*(name for name, node in entries.items() if direction in _directions(node)))
        for direction in ("input", "output", "results")
    }


def compile_judges(context: Context, models: Mapping[str, Model]) -> tuple[Judge, ...]:
    entries = context.entries["filters"]
    return tuple(_judge(context, models, name, node) for name, node in entries.items() if _is_judged(node))


def _is_judged(node: Node) -> bool:
    return "intent" in node or "model" in node


def _judge(context: Context, models: Mapping[str, Model], name: str, node: Node) -> Judge:
    model, then = chat_model(context, models, node.get("model")), setting(node, "then")
    if "intent" not in node:
        message = f'The filter "{name}" has a model, but no "intent" for it to judge.'
        context.report.error("empty-filter", message, "Say in a sentence which texts it is for.", node.place)
    elif model is None:
        message = f'The filter "{name}" needs a model that can write, and this ruleset has none.'
        context.report.error("no-model", message, 'Add one under "models".', node["intent"].key_place)
    for key in ("terms", "file", "patterns", *(("then",) if then == "mask" else ())):
        if key in node:
            message = f'A model judges a whole text, so the filter "{name}" cannot also find or mask words in it.'
            context.report.error("conflicting-keys", message, "Make that a filter of its own.", node[key].key_place)
    intent = setting(node, "intent", "")
    return Judge(name=name, model=model or "", intent=intent, scans=tuple(_directions(node)), blocks=then == "block")


def compile_block_replies(context: Context) -> dict[str, Wording]:
    replies = {}
    for name, node in context.entries["filters"].items():
        if "reply" in node:
            replies[name] = context.wording(node["reply"])
            if setting(node, "then") != "block":
                hint = 'Write "then: block", or remove the reply.'
                message = f'The filter "{name}" does not block, so it would never say its reply.'
                context.report.error("reply-without-block", message, hint, node["reply"].key_place)
    return replies


def _directions(node: Node) -> list[str]:
    return [direction.plain() for direction in listed(node, "scan")] or ["input"]


def _filter(context: Context, name: str, node: Node) -> Filter:
    if not any(listed(node, key) for key in ("terms", "file", "patterns")):
        message = f'The filter "{name}" has nothing to look for.'
        context.report.error("empty-filter", message, 'Give it "terms", "patterns" or a "file".', node.place)
    terms = [term.plain() for term in listed(node, "terms")]
    for file in listed(node, "file"):
        with context.report.at(file):
            lines = context.files.text(join(file.folder, file.plain())).splitlines()
            found = [term for term in map(str.strip, lines) if _shows(term)]
            if not (found or terms or "patterns" in node):
                message = f'{file.plain()} holds no term, so the filter "{name}" would guard nothing.'
                context.report.error("empty-filter", message, "Write a term on each line.", file.place)
            terms += found
    patterns = []
    for pattern in listed(node, "patterns"):
        with context.report.at(pattern):
            patterns.append(Pattern(pattern.plain(), fold_case=True))
    with context.report.at(node):
        return Filter(name, node.place, tuple(terms), tuple(patterns), setting(node, "then"))
    return Filter(name, node.place, (), (), "tag")


def _shows(line: str) -> bool:
    """A line of invisible characters is as blank as it looks."""
    return bool(line if line.isprintable() else fold(line).strip())
