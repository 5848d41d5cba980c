"""What a replay cannot tell of another version."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import PurePosixPath

from ruleloop.authoring.diff.contents import differing, entity_files
from ruleloop.authoring.diff.edits import own_meaning
from ruleloop.authoring.diff.meaning import meaning
from ruleloop.authoring.diff.sides import Side
from ruleloop.authoring.replay import Replayed
from ruleloop.rules.filters import FilterSet
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.steps import Agent, Generate, Search, walk
from ruleloop.runtime.events import Called, Consulted, Noted, Reached
from ruleloop.runtime.storing.entries import Reading
from ruleloop.runtime.storing.recordings import Recording


def lack_in(replayed: Replayed) -> str | None:
    """A replay takes a missing answer or search for a failed one, so what it did next shows nothing."""
    for event in replayed.events:
        if isinstance(event, Consulted) and event.answer.error:
            return "a model's answer has no recording"
        if isinstance(event, Noted) and event.note.startswith("The recording holds no such search"):
            return "a search has no recording"
    return None


@dataclass(frozen=True, slots=True)
class BlindSpots:
    """The edits that a replay cannot put to the test, since the journal holds only what came of the old ones."""

    hearing: bool
    prompting: bool
    searching: bool
    tools: frozenset[str]
    counted: frozenset[str]

    @classmethod
    def between(cls, before: Side, after: Side) -> BlindSpots:
        old, new = before.rules, after.rules
        other_filters = _filters(old.result_filters) != _filters(new.result_filters)
        shared = old.tools.keys() & new.tools.keys()
        tools = {name for name in shared if other_filters or _answering(old.tools[name]) != _answering(new.tools[name])}
        edited_files = {PurePosixPath(path).name for path in differing(before.data, after.data)}
        tools |= {name for name in shared if not edited_files.isdisjoint(_files_named_by(new.tools[name]))}
        was, now = ({(breaker.count, meaning(breaker)) for breaker in rules.breakers} for rules in (old, new))
        counted = frozenset(count for count, _ in was ^ now)
        searching = other_filters or _searching(before) != _searching(after)
        hearing, prompting = _hearing(before) != _hearing(after), _prompting(old) != _prompting(new)
        return cls(hearing, prompting, searching, frozenset(tools), counted)

    def hides_message(self, recording: Recording) -> bool:
        heard = recording.opening.heard
        by_breaker = not heard.text and not heard.blocked_by
        return heard.withheld and (self.hearing or (by_breaker and bool(self.counted)))

    def in_turn(self, replayed: Replayed) -> str | None:
        calls = [event for event in replayed.events if isinstance(event, Called)]
        if tool := next((call.tool for call in calls if call.tool in self.tools), None):
            return f"the tool {tool} may now answer otherwise than it did"
        if self.prompting and any(isinstance(event, Consulted) for event in replayed.events):
            return "a model may now answer otherwise than it did"
        steps = (event.step for event in replayed.events if isinstance(event, Reached))
        if self.searching and any(isinstance(step, Search) for step in steps):
            return "a search may now find otherwise than it did"
        seen = {"messages", *replayed.heard.tags, *(tag for call in calls for tag in call.outcome.tags)}
        seen.update(["tool_error"] if any(call.outcome.reason for call in calls) else [])
        seen.update(["blocked"] if replayed.turn and replayed.turn.status == "blocked" else [])
        was_open = any(isinstance(entry, Reading) and entry.key == "breakers" for entry in replayed.recording.entries)
        return "a breaker that counts it has changed" if self.counted & seen or (self.counted and was_open) else None


def _hearing(side: Side) -> Hashable:
    """All that reads a user's own words."""
    rules = side.rules
    entities = [content.splitlines() for content in entity_files(rules, side.document).values()]
    keywords = {(route.name, keyword) for route in rules.routes.values() for keyword in route.summary.keywords}
    filled = (field for field in rules.fields.values() if field.extract or field.ask or field.entity)
    fields = {field.name: (field.extract, field.entity, field.type) for field in filled}
    others = meaning((fields, entities, rules.phrases.hears, rules.judges))
    return _filters(rules.input_filters), frozenset(keywords), others


def _filters(filters: FilterSet) -> Hashable:
    return tuple(
        (each.name, each.then, frozenset(each.distinct_terms), meaning(each.patterns)) for each in filters.filters
    )


def _answering(tool: Tool) -> Hashable:
    """All that stands between a call and the outcome that is recorded."""
    return meaning((tool.action_name, tool.config, tool.errors, tool.fails_when, tool.contract.returns))


def _files_named_by(tool: Tool) -> set[str]:
    return {PurePosixPath(value).name for value in tool.config.values() if isinstance(value, str)}


def _searching(side: Side) -> Hashable:
    """All that stands between a query and the passages that are recorded."""
    rules = side.rules
    sets = {name: (each.config, each.model, each.fallbacks) for name, each in rules.documents.items()}
    return meaning((side.documents, sets, rules.recall, rules.recall_model))


def _prompting(rules: Ruleset) -> Hashable:
    """All that a model is told, apart from the conversation."""
    steps = [step for route in rules.routes.values() for step in walk(route.do) if isinstance(step, Generate | Agent)]
    agents = [step for step in steps if isinstance(step, Agent)]
    tools = [rules.tools[name] for agent in agents for name in agent.tools]
    return tuple(map(own_meaning, steps)), meaning(
        [
            [(tool.description, tool.parameters, tool.pinned) for tool in tools],
            [rules.routes[name].summary for agent in agents for name in agent.routes],
            {name: (field.description, field.visible_to, field.mask) for name, field in rules.fields.items()},
            {name: (each.provider, each.model, each.budget, each.max_tokens) for name, each in rules.models.items()},
            {name: repr(model.config) for name, model in rules.models.items()},
            rules.judges,
            rules.history,
        ]
    )
