"""What every stage works with: the document, the names in scope, and a way to report.

A stage never stops at an error. It reports it and goes on with a harmless stand-in, so that one load finds every
error. No stand-in ever runs, because a ruleset with an error does not load.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import did_you_mean
from ruleloop.files import Files
from ruleloop.language import Expression, Scope, Template, Type, compile_condition, compile_text
from ruleloop.ruleset.durations import seconds
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.steps import Wording

_UNKNOWN = {
    "knowledge": "unknown-table",
    "tools": "unknown-tool",
    "documents": "unknown-document",
    "routes": "unknown-route",
    "entities": "unknown-entity",
    "models": "unknown-model",
}


@dataclass(frozen=True, kw_only=True)
class Context:
    """`entries` holds each named section's well-formed entries, by name."""

    document: Node
    entries: Mapping[str, Mapping[str, Node]]
    files: Files
    report: Report
    zone: ZoneInfo
    scope: Scope

    @cached_property
    def constants(self) -> list[str]:
        return [name for name, node in self.entries["fields"].items() if "value" in node]

    def seeing(self, **names: Type) -> Context:
        """The same, with some more names in scope."""
        return replace(self, scope=ChainMap(names, self.scope))  # type: ignore[arg-type]

    def names(self, section: str) -> list[str]:
        """Every name in a section, including those whose entry is malformed."""
        return [*self.entries[section], *sorted(name for where, name in self.report.broken if where == section)]

    def refer(self, section: str, node: Node) -> str:
        """The name of an entry in a section, which must exist."""
        name: str = node.plain()
        if name not in self.entries[section] and (section, name) not in self.report.broken:
            hint = did_you_mean(name, self.names(section), f'Add it under "{section}".')
            code = _UNKNOWN[section]
            self.report.error(code, f'There is no {code.removeprefix("unknown-")} called "{name}".', hint, node.place)
        return name

    def refer_if_any(self, section: str, node: Node | None) -> str | None:
        return None if node is None else self.refer(section, node)

    def condition(self, node: Node) -> Expression:
        with self.report.at(node):
            return compile_condition(node.plain(), self.scope, self.zone)
        return compile_condition("TRUE", {}, self.zone)

    def wording(self, node: Node) -> Wording:
        texts = dict(node.items()) or {"en": node}
        return Wording(MappingProxyType({language: self.text(text) for language, text in texts.items()}))

    def text(self, node: Node) -> Template:
        with self.report.at(node):
            return compile_text(node.plain(), self.scope, self.zone)
        return compile_text("", {}, self.zone)


def index_entries(document: Node) -> dict[str, dict[str, Node]]:
    """Each section's entries by name, whether it is written as a mapping or as a list."""
    mappings = ("fields", "knowledge", "tools", "documents", "entities", "models")
    return {section: dict(pairs(document, section)) for section in mappings} | {
        section: {entry["name"].text: entry for entry in listed(document, section)}
        for section in ("filters", "routes", "breakers")
    }


def setting(node: Node | None, key: str, default: Any = None) -> Any:
    """The plain value under a key that may be absent."""
    found = None if node is None else node.get(key)
    return default if found is None else found.plain()


def duration(node: Node | None, key: str) -> float | None:
    text = setting(node, key)
    return None if text is None else seconds(text)


def listed(node: Node | None, key: str) -> list[Node]:
    """What is under a key that holds a list, one item, or nothing."""
    found = None if node is None else node.get(key)
    if found is None:
        return []
    return list(found) if isinstance(found.value, list) else [found]


def pairs(node: Node | None, key: str) -> Iterator[tuple[str, Node]]:
    """The entries of a mapping under a key that may be absent."""
    found = None if node is None else node.get(key)
    if found is not None:
        yield from found.items()
