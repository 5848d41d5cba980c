"""Where a ruleset gives a tool its arguments, and where it reads the result."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property

from ruleloop.diagnostics import Place
from ruleloop.files import Stored
from ruleloop.language import Expression, Template
from ruleloop.ruleset.model import Field, Requirement, Route, Ruleset, Tool
from ruleloop.ruleset.steps import Call, ForEach, Step, Wording, walk

# In a path into a result, any item of a list.
ITEM = "[]"

KeyPath = tuple[str, ...]


@dataclass(frozen=True)
class Uses:
    rules: Ruleset

    def calls(self, tool: Tool) -> list[Call]:
        """The steps that call a tool. One at the tool itself stands for its use as a fallback or to notify."""
        steps = [step for step in self._steps if isinstance(step, Call) and step.tool == tool.name]
        indirect = (self.rules.routing.notify, *(other.fallback for other in self.rules.tools.values()))
        return [*steps, Call(place=tool.place, source="", tool=tool.name)] if tool.name in indirect else steps

    def reads(self, tool: Tool) -> Iterator[tuple[KeyPath, Place]]:
        """Each path into a tool's result that a condition or template reads."""
        holders = self._holders(tool)
        for place, read in self._reads:
            yield from ((path, self.pinpoint(place, read)) for path in _paths(read, holders))
        for read in _reads_of(tool.fails_when):
            yield from ((path, self.pinpoint(tool.place, read)) for path in _paths(read, [("result", ())]))

    def pinpoint(self, place: Place, word: str) -> Place:
        """Where a word is first written from `place` on. What is compiled knows only where its entry starts."""
        if place.cell:
            return place
        written = re.compile(rf"(?<![\w.]){re.escape(word)}(?!\w)")
        for number, line in enumerate(self._lines(place.file)[place.line - 1 :], place.line):
            if not line.lstrip().startswith("#") and (found := written.search(line)):
                return Place(place.file, number, found.start() + 1, len(word))
        return place

    def _lines(self, shown: str) -> list[str]:
        files = Stored(self.rules.sources, self.rules.folder)
        texts = (files.text(path) for path in self.rules.sources if files.shown(path) == shown)
        return re.split(r"\r\n?|\n", next(texts, ""))

    def _holders(self, tool: Tool) -> list[tuple[str, KeyPath]]:
        """The names that hold a tool's result, or an item of a list in it."""
        answers_for = [tool]
        for known in answers_for:
            answers_for += [t for t in self.rules.tools.values() if t.fallback == known.name and t not in answers_for]
        intos = [into for each in answers_for for into in (each.into, *(call.into for call in self.calls(each)))]
        holders: list[tuple[str, KeyPath]] = [(into, ()) for into in dict.fromkeys(intos) if into]
        for step in self._steps:
            if isinstance(step, ForEach) and len(step.items.reads) == 1:
                holders += [(step.name, (*path, ITEM)) for path in _paths(step.items.reads[0], holders)]
        return holders

    @cached_property
    def _steps(self) -> list[Step]:
        blocks = [*(tool.before for tool in self.rules.tools.values()), *(r.do for r in self.rules.routes.values())]
        return [step for block in blocks for step in walk(block)]

    @cached_property
    def _reads(self) -> list[tuple[Place, str]]:
        rules = self.rules
        entries: list[Field | Tool | Requirement | Route | Step] = [
            *rules.fields.values(),
            *rules.tools.values(),
            *(requirement for tool in rules.tools.values() for requirement in tool.requires),
            *rules.routes.values(),
            *self._steps,
        ]
        written = [(entry.place, getattr(entry, each.name)) for entry in entries for each in fields(entry)]
        for table in rules.tables.values():
            written += [(rule.place, part) for rule in table.rules for part in (rule.when, rule.then)]
            written.append((table.place, table.otherwise))
        return [(place, read) for place, value in written for read in _reads_of(value)]


def _reads_of(value: object) -> Iterator[str]:
    if isinstance(value, Expression | Template):
        yield from value.reads
    elif isinstance(value, Wording):
        yield from _reads_of(value.templates)
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from _reads_of(item)


def _paths(read: str, holders: list[tuple[str, KeyPath]]) -> list[KeyPath]:
    return [(*start, *read[len(name) :].split(".")[1:]) for name, start in holders if f"{read}.".startswith(f"{name}.")]
