"""The keys of `message` that are worked out only when read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ruleloop.diagnostics import Problem, ProblemError
from ruleloop.enrichers import Enricher
from ruleloop.language import INTEGER, STRING, Type, choice_type, type_from_schema
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import Context, setting
from ruleloop.ruleset.compiling.scope import object_of
from ruleloop.ruleset.nodes import Node


@dataclass(frozen=True)
class _Unusable:
    """Stands in for an enricher that clashes or is malformed, so that only a ruleset which needs it fails."""

    name: str
    problems: tuple[Problem, ...]
    returns: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, text: str, now: datetime) -> Any:
        raise ProblemError(*self.problems)


def find_enrichers(registry: Registry) -> Iterator[tuple[str, Enricher]]:
    for name in registry.names("enricher"):
        try:
            enricher = registry.enricher(name)
            type_from_schema({**enricher.returns})
        except ProblemError as error:
            enricher = _Unusable(name, tuple(error.problems))
        except Exception as error:
            message = f'The enricher "{name}" has no JSON Schema in "returns" ({type(error).__name__}: {error}).'
            enricher = _Unusable(name, (Problem("broken-plugin", message, "Mend or reinstall its plugin."),))
        yield name, enricher


def enriched_types(context: Context, enrichers: dict[str, Enricher]) -> dict[str, Type]:
    for enricher in enrichers.values():
        if isinstance(enricher, _Unusable) and (node := next(_uses(context, enricher.name), None)):
            context.report.problems(ProblemError(*enricher.problems), node)
    kinds = context.names("entities")
    mention = {"entity": choice_type(kinds) if kinds else STRING, "candidates": Type("array", items=STRING)}
    mention |= {"id": STRING, "text": STRING, "start": INTEGER, "end": INTEGER}
    types = {f"message.{name}": type_from_schema(enricher.returns) for name, enricher in enrichers.items()}
    return types | {"message.entities": Type("array", items=object_of(mention))}


def _uses(context: Context, name: str) -> Iterator[Node]:
    """Where a ruleset reads an enricher. A date that users give is read by `times`."""
    yield from _holding(context.document, re.compile(rf"\bmessage\.{re.escape(name)}\b"))
    for node in context.entries["fields"].values() if name == "times" else ():
        if setting(node, "type") in ("date", "datetime") and ("ask" in node or "extract" in node):
            yield node["type"]


def _holding(node: Node, words: re.Pattern[str]) -> Iterator[Node]:
    if words.search(node.text):
        yield node
    for child in (*node, *(value for _, value in node.items())):
        yield from _holding(child, words)
