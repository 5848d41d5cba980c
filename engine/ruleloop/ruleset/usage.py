"""Which fields a step reads, itself or through the tools and tables that it uses."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields

from ruleloop.language import Expression, Template
from ruleloop.rules.tables import Table
from ruleloop.ruleset.model import Documents, Requirement, Tool
from ruleloop.ruleset.steps import Agent, Ask, Call, Decide, Search, Step, Wording


def reads_of(part: object) -> Iterator[str]:
    """The dotted names in every condition, template and wording that a part holds. Nested steps are left out."""
    match part:
        case Expression() | Template():
            yield from part.reads
        case Wording():
            yield from reads_of(part.templates)
        case Requirement():
            yield from reads_of((part.condition, part.otherwise))
        case Mapping():
            yield from reads_of(tuple(part.values()))
        case tuple():
            yield from (path for item in part if not isinstance(item, Step) for path in reads_of(item))
        case Step():
            yield from reads_of(tuple(getattr(part, each.name) for each in fields(part)))


@dataclass(frozen=True)
class Usage:
    tools: Mapping[str, Tool]
    tables: Mapping[str, Table]
    documents: Mapping[str, Documents] = field(default_factory=dict)

    def reads(self, step: Step, seen: frozenset[str] = frozenset()) -> Iterator[str]:
        yield from reads_of(step)
        if isinstance(step, Ask):
            yield step.field
        elif isinstance(step, Decide) and step.table in self.tables:
            yield from self.tables[step.table].reads
        elif isinstance(step, Search) and (documents := self.documents.get(step.documents)):
            searched = (documents, *filter(None, map(self.documents.get, documents.fallbacks)))
            yield from reads_of(tuple(each.requires for each in searched))
        elif isinstance(step, Call):
            yield from self._reads_of_call(step.tool, step.arguments, seen)
        elif isinstance(step, Agent):
            for name in filter(self.tools.__contains__, step.tools):
                yield from self._reads_of_call(name, (), seen)

    def _reads_of_call(self, name: str | None, given: Collection[str], seen: frozenset[str]) -> Iterator[str]:
        while name and name in self.tools and name not in seen:
            tool, seen = self.tools[name], seen | {name}
            yield from reads_of((tool.pinned, tool.requires, tool.confirm))
            yield from (each for each in tool.contract.required if each not in (*given, *tool.pinned))
            yield from (path for before in tool.before for path in self.reads(before, seen))
            name = tool.fallback
