"""Reads a test file, and checks every name in it against the ruleset."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.authoring.trials.model import Answer, Conversation, DecisionTrial, Mock, Move, ScanTrial, Trial
from ruleloop.authoring.trials.rows import read_rows
from ruleloop.authoring.trials.schema import TESTS
from ruleloop.authoring.trials.scripts import read_answers
from ruleloop.diagnostics import Place, did_you_mean
from ruleloop.files import Files
from ruleloop.language import DATETIME, Misfit, Type, fit, show, type_at
from ruleloop.language.values import composed
from ruleloop.ruleset.durations import seconds
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.reading import read_yaml
from ruleloop.ruleset.report import Report
from ruleloop.sheets.fields import field_names

_YEARS = range(1901, 9000)
_NAMES_IN_A_HINT = 12


def read_trials(rules: Ruleset, files: Files, path: str, now: datetime) -> list[Trial]:
    """`now` is the clock of a trial that states none. Raises `RulesetError`, with every error."""
    report = Report(files)
    root = read_yaml(files, path, TESTS, report)
    reader = _Reader(rules, files, report, now)
    trials = [trial for node in _items(root, "tests") for trial in reader.trials(node)]
    report.raise_errors()
    return trials


@dataclass(frozen=True)
class _Reader:
    """What is wrong is reported, and reading goes on to find the rest."""

    rules: Ruleset
    files: Files
    report: Report
    now: datetime

    def trials(self, node: Node) -> Iterable[Trial]:
        if "decide" in node:
            return self._decisions(node)
        return [self._scan(node) if "scan" in node else self._conversation(node)]

    def _decisions(self, node: Node) -> Iterable[Trial]:
        table = self.rules.tables.get(self._known("table", node["decide"], self.rules.tables))
        self._apart(node, "table", "expect")
        self._only_with(node, "table", "sheet", "encoding")
        expect = {} if "table" in node else self._expected(node)
        if table:
            for rule in _items(node.get("expect"), "rules"):
                self._known("rule", rule, table.rules.names)
            if "value" in expect:
                self._check_absent_keys(node["expect"]["value"], table.type)
        for field in _items(node.get("expect"), "missing"):
            self._check_field(field.text, field.place)
        trial = DecisionTrial(
            name=_text(node, "name") or f"decide {node['decide'].text}",
            place=node.place,
            table=node["decide"].text,
            fields=self._fields(node),
            now=self._time(node, self.rules.zone) or self.now,
            expect=expect,
        )
        if table and "table" in node and "expect" not in node:
            return read_rows(trial, node, self.rules, self.files, self.report)
        return [trial]

    def _check_absent_keys(self, value: Node, gives: Type) -> None:
        """A misspelt key is always absent, so to expect null of it could never fail."""
        for key, part in value.items() if value.kind == "map" and gives.keys and not gives.open else ():
            if known := gives.keys.get(composed(key)):
                self._check_absent_keys(part, known)
            elif part.kind == "null":
                self._check_name("key", key, gives.keys, part.key_place)

    def _scan(self, node: Node) -> ScanTrial:
        expect, text = node.get("expect"), node["scan"].text
        filters = [each.name for each in self.rules.input_filters.filters]
        for named in (*_items(expect, "tags"), *(hit["filter"] for hit in _items(expect, "hits"))):
            self._known("input filter", named, filters)
        name = _text(node, "name") or f"scan {show(text)}"
        return ScanTrial(name=name, place=node.place, text=text, expect=self._expected(node))

    def _conversation(self, node: Node) -> Conversation:
        if not any("expect" in turn for turn in node["turns"]):
            self._expects_nothing(node)
        mocks = {}
        for tool, mock in node["tools"].items() if "tools" in node else ():
            self._check_name("tool", tool, self.rules.tools, mock.key_place)
            mocks[tool] = Mock(
                tuple(self._answer(tool, each) for each in list(mock) or [mock]), repeats=mock.kind != "list"
            )
        opening = next((turn["say"].text for turn in node["turns"] if "say" in turn), "")
        name = _text(node, "name") or f"say {show(opening)}"
        session, moves = _text(node, "session") or "test", tuple(self._moves(node))
        return Conversation(name=name, place=node.place, session=session, mocks=mocks, moves=moves)

    def _answer(self, tool: str, node: Node) -> Answer:
        kind: Any = next(key for key, _ in node.items() if key != "with")
        arguments = self._arguments(tool, node)
        return Answer("fails" if kind == "error" else kind, node[kind].plain(), arguments, node[kind].key_place)

    def _arguments(self, name: str, node: Node) -> dict[str, Any]:
        if "with" not in node:
            return {}
        if (tool := self.rules.tools.get(name)) and not tool.contract.invites_others:
            for parameter, value in node["with"].items():
                self._check_name("parameter", parameter, tool.contract.parameters, value.key_place)
        return dict(node["with"].plain())

    def _moves(self, node: Node) -> Iterator[Move]:
        zone, fields = self._zone(node), self._fields(node)
        now = self._time(node, zone or self.rules.zone) or self.now
        for position, turn in enumerate(node["turns"]):
            self._check_turn(turn)
            zone = self._zone(turn) or zone
            stated = self._time(turn, zone or self.rules.zone)
            if stated and position and stated < now:
                message = f"This is earlier than the turn before, at {show(now, stated.tzinfo)}."
                hint = 'Give the test its own "now", or write "after: 2h" to let time pass.'
                self.report.error("clock-goes-back", message, hint, turn["now"].place)
            now = stated or self._later(now, turn)
            sent = {
                "text": _text(turn, "say"),
                "event": _text(turn, "event"),
                "data": turn["data"].plain() if "data" in turn else None,
                "user": _text(node, "user"),
                "timezone": zone and zone.key,
                "fields": fields | self._fields(turn),
            }
            yield Move(
                place=turn.place,
                now=now,
                gradually="after" in turn,
                message=sent if "say" in turn or "event" in turn else None,
                answers=read_answers(turn),
                expect=self._expected_of_turn(turn["expect"]) if "expect" in turn else {},
            )

    def _check_turn(self, turn: Node) -> None:
        self._apart(turn, "say", "event")
        self._apart(turn, "now", "after")
        self._only_with(turn, "event", "data")
        if not any(key in turn for key in ("say", "event", "now", "after")):
            hint = 'Add "say", "event", "now" or "after". The "expect" of a turn goes under the same "- " as its "say".'
            self.report.error("missing-key", "Nothing happens in this turn.", hint, turn.place)
        elif "event" not in turn:
            self._only_with(turn, "say", "fields", "timezone")

    def _expected_of_turn(self, expect: Node) -> dict[str, Any]:
        names = {key: None if node.kind == "null" else node.text for key, node in expect.items()}
        if names.get("route"):
            self._known("route", expect["route"], self.rules.routes)
        for call in _items(expect, "calls"):
            self._arguments(self._known("tool", call["call"], self.rules.tools), call)
        return dict(expect.plain()) | {key: names[key] for key in ("route", "reason") if key in names}

    def _expected(self, node: Node) -> dict[str, Any]:
        if "expect" not in node:
            self._expects_nothing(node)
            return {}
        return dict(node["expect"].plain())

    def _expects_nothing(self, node: Node) -> None:
        message = "This test expects nothing, so it could never fail."
        self.report.error("expects-nothing", message, 'Add "expect", with what must come out.', node.place)

    def _fields(self, node: Node) -> dict[str, Any]:
        """A caller's undeclared key is ignored, but in a test it can only be a slip."""
        if "fields" not in node:
            return {}
        self._check_fields(node["fields"], "")
        return dict(node["fields"].plain())

    def _check_fields(self, values: Node, prefix: str) -> None:
        for key, value in values.items():
            if self._check_field(prefix + key, value.key_place):
                self._check_fields(value, f"{prefix}{key}.")

    def _check_field(self, name: str, place: Place) -> bool:
        """Whether it is an object with declared keys."""
        declared = type_at(self.rules.types, composed(name))
        if declared is None:
            self._check_name("field", name, list(field_names(self.rules.types)), place)
        return bool(declared and declared.keys)

    def _time(self, node: Node, zone: ZoneInfo) -> datetime | None:
        if "now" not in node:
            return None
        try:
            return self._within_years(fit(node["now"].text, DATETIME, zone, "now"), node["now"])
        except Misfit as misfit:
            self.report.error("bad-time", str(misfit), "Write a time like 2027-03-02T09:00.", node["now"].place)
            return None

    def _later(self, now: datetime, turn: Node) -> datetime:
        """Counted in UTC, so that a change to summer time takes no hour away."""
        if "after" not in turn:
            return now
        later = now.astimezone(UTC) + timedelta(seconds=seconds(turn["after"].text))
        return self._within_years(later, turn["after"]) or now

    def _within_years(self, moment: datetime | None, node: Node) -> datetime | None:
        if moment and moment.year in _YEARS:
            return moment
        message = f"The clock must stay between the years {_YEARS[0]} and {_YEARS[-1]}."
        self.report.error("bad-time", message, "Write a time like 2027-03-02T09:00.", node.place)
        return None

    def _zone(self, node: Node) -> ZoneInfo | None:
        if "timezone" not in node:
            return None
        try:
            return ZoneInfo(node["timezone"].text)
        except (LookupError, ValueError, OSError):
            message = f"There is no time zone called {show(node['timezone'].text)}."
            self.report.error("unknown-timezone", message, "Write one like Asia/Shanghai.", node["timezone"].place)
            return None

    def _known(self, what: str, node: Node, known: Collection[str]) -> str:
        self._check_name(what, node.text, known, node.place)
        return node.text

    def _check_name(self, what: str, name: str, known: Collection[str], place: Place) -> None:
        if name not in known:
            few = len(known) <= _NAMES_IN_A_HINT
            hint = did_you_mean(name, known, f"There are: {', '.join(known) or 'none'}." if few else "Check its name.")
            self.report.error(f"unknown-{what.split()[-1]}", f"There is no {what} called {show(name)}.", hint, place)

    def _apart(self, node: Node, first: str, second: str) -> None:
        if first in node and second in node:
            message = f'"{first}" and "{second}" cannot go together.'
            self.report.error("conflicting-keys", message, "Remove one.", node[second].key_place)

    def _only_with(self, node: Node, needed: str, *keys: str) -> None:
        for key in keys:
            if key in node and needed not in node:
                hint = f'Add "{needed}", or remove "{key}".'
                self.report.error("missing-key", f'"{key}" needs "{needed}".', hint, node[key].key_place)


def _items(node: Node | None, key: str) -> Iterable[Node]:
    return node[key] if node and key in node else ()


def _text(node: Node, key: str) -> str | None:
    return node[key].text if key in node else None
