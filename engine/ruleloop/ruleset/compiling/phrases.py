"""`phrases`, laid over the defaults."""

from __future__ import annotations

from types import MappingProxyType

from ruleloop.language import compile_text
from ruleloop.ruleset.compiling.context import Context, listed
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.phrases import HEARS, SAYS, Phrases
from ruleloop.ruleset.steps import Wording
from ruleloop.text import bare


def compile_phrases(context: Context) -> Phrases:
    written = context.document.get("phrases")
    says = {name: _said(context, name, None if written is None else written.get(name)) for name in SAYS}
    hears = {name: _heard(context, name, listed(written, name)) for name in HEARS}
    _check_yes_is_not_no(context, written, hears)
    return Phrases(MappingProxyType(says), MappingProxyType(hears))


def _said(context: Context, name: str, node: Node | None) -> Wording:
    if node is not None and not isinstance(node.value, dict):
        return context.wording(node)
    defaults = {language: compile_text(text, {}, context.zone) for language, text in SAYS[name].items()}
    return Wording(MappingProxyType({**defaults, **({} if node is None else context.wording(node).templates)}))


def _heard(context: Context, name: str, words: list[Node]) -> tuple[str, ...]:
    for word in words:
        if not bare(word.plain()):
            message = "This is only punctuation or spaces, which are ignored in an answer."
            context.report.error("empty-phrase", message, "Write a word, or remove it.", word.place)
    return tuple(dict.fromkeys(map(bare, [word.plain() for word in words] or HEARS[name])))


def _check_yes_is_not_no(context: Context, written: Node | None, hears: dict[str, tuple[str, ...]]) -> None:
    both = set(hears["yes"]) & set(hears["no"])
    words = {bare(word.plain()): word for name in ("yes", "no") for word in listed(written, name)}
    for word in both - {""}:
        hint = 'Keep it in only one of "yes" and "no". A list that you leave out has its usual words.'
        context.report.error("ambiguous-phrase", f'"{word}" would mean both yes and no.', hint, words[word].place)
