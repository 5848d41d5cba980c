"""What a lint is, and what the lints share of one ruleset."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ruleloop.authoring.witnesses import PlainFacts
from ruleloop.authoring.witnesses.tables import TableSpace
from ruleloop.diagnostics import Place
from ruleloop.files import Stored
from ruleloop.ruleset.compiling.context import index_entries, listed
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.model import Route, Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report

_WHAT_ROUTERS_READ = {"rules": "keywords", "examples": "examples", "llm": "intent"}


class Flaw(NamedTuple):
    place: Place
    message: str
    hint: str
    witness: PlainFacts | None = None


class Lint(NamedTuple):
    code: str
    find: Callable[[Review], Iterable[Flaw]]


@dataclass(frozen=True)
class Review:
    rules: Ruleset

    @cached_property
    def files(self) -> Stored:
        return Stored(self.rules.sources, self.rules.folder)

    @cached_property
    def document(self) -> Node:
        """The ruleset as written, which knows the place of every part."""
        return read_document(self.files, next(iter(self.rules.sources)), Report(self.files))

    @cached_property
    def entries(self) -> dict[str, dict[str, Node]]:
        return index_entries(self.document)

    @cached_property
    def tables(self) -> list[TableSpace]:
        return [TableSpace(self.rules, table) for table in self.rules.tables.values()]

    @cached_property
    def routers(self) -> set[str]:
        """Those that the ruleset names, installed here or not."""
        chain = [entry.plain() for entry in listed(self.document.get("routing"), "chain")] or ["rules", "examples"]
        return {name for entry in chain for name in ([entry] if isinstance(entry, str) else entry)}

    def is_picked_by_wording(self, route: Route) -> bool:
        """Whether a router may pick it for what a message says. A plugin's router may pick any."""
        reads = (_WHAT_ROUTERS_READ.get(router, "name") for router in self.routers)
        return any(getattr(route.summary, key) for key in reads)


def in_words(study: TableSpace, facts: PlainFacts) -> str:
    """Facts as `ruleloop decide` takes them."""
    clock = "" if study.table.timeless else f" (--now {study.now.isoformat()})"
    return json.dumps(facts, ensure_ascii=False) + clock
