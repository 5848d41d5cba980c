"""The format of a test file. `python -m ruleloop.authoring.trials.schema` writes it to schemas/test.schema.json."""

from __future__ import annotations

import json
from pathlib import Path
from typing import get_args

from ruleloop.rules import decisions
from ruleloop.ruleset import steps
from ruleloop.ruleset.reading.vocabulary import (
    BOOLEAN,
    DURATION,
    JSON,
    SENTENCE,
    TEXT,
    VALUE,
    Schema,
    at_least,
    either,
    entries,
    hinted,
    list_of,
    map_of,
    one_of,
    record,
    shorthand,
    some,
)
from ruleloop.ruleset.schema.words import NAME, VALUES

_NAME_OR_NULL = {"title": "a name or null", "type": ["string", "number", "boolean", "null"]}
_WORDS = {**SENTENCE, "minLength": 0}
_TIME = {**TEXT, "title": "a date and time"}
_NAMED = {"name": (TEXT, "What the test shows.")}
_NOW = {"now": (_TIME, "What the clock says, such as 2027-03-02T09:00. The default is when the run began.")}


def _expectation(what: str, keys: dict[str, tuple[Schema, str]]) -> dict[str, tuple[Schema, str]]:
    return {"expect": ({**record(f"what is expected of {what}", keys), "minProperties": 1}, "What must come out.")}


_DECISION = record(
    "a decision's test",
    {
        "decide": (NAME, "The table to consult."),
        **_NAMED,
        "fields": (VALUES, "The facts."),
        **_NOW,
        **_expectation(
            "a decision",
            {
                "status": (one_of(*get_args(decisions.Status)), "How the decision ends."),
                "value": (VALUE, "The value. An object matches on the keys that it names."),
                "rules": (some(NAME), "The rules that match, in order."),
                "missing": (some(NAME), "The fields that an undecided table needs, in any order."),
            },
        ),
        "table": (TEXT, "In place of `expect`: a CSV, TSV or Excel file in which each row is a test."),
        "sheet": (NAME, "Which sheet of the Excel file to read."),
        "encoding": (NAME, "How a CSV or TSV file was saved, if not as UTF-8."),
    },
    "decide",
)

_HIT = record(
    "a hit",
    {
        "filter": (NAME, "The filter that hits."),
        "start": (at_least(0), "Where the match starts, in characters from 0."),
        "end": (at_least(0), "Where the match ends, exclusive."),
    },
    "filter",
)
_SCAN = record(
    "a scan's test",
    {
        "scan": (_WORDS, "The text to put through the input filters."),
        **_NAMED,
        **_expectation(
            "a scan",
            {
                "text": (_WORDS, "The text after masking."),
                "blocked": (BOOLEAN, "Whether a filter blocks it."),
                "tags": (some(NAME), "The filters that hit, in any order."),
                "hits": (some(either("a hit", shorthand("filter", NAME), _HIT)), "Each match, by position."),
            },
        ),
    },
    "scan",
)


def _answer(key: str, schema: Schema, description: str) -> Schema:
    only_for = (VALUES, "Answer only a call with these arguments, under the ruleset's names.")
    return record("a mock's answer", {key: (schema, description), "with": only_for}, key)


_ANSWERS = (
    _answer("returns", JSON, "The result. It must fit the tool's contract."),
    _answer("fails", NAME, "The call fails with this code, and nothing has happened."),
    _answer("error", NAME, "The same as `fails`."),
    _answer("api_error", NAME, "The other side reports this code. Unless `errors` names it, the outcome is unknown."),
    _answer("timeout", {**BOOLEAN, "title": "true", "const": True}, "No answer comes."),
)
_ANSWER_HINT = "Write one such as {returns: {ok: true}} or {fails: not_found}, or a list of them for successive calls."
_ANSWER = hinted(either("a mock's answer", *_ANSWERS), _ANSWER_HINT)
_MOCK = hinted(either("a mock", *_ANSWERS, {**list_of(_ANSWER, "a list of answers"), "minItems": 1}), _ANSWER_HINT)

_CALL = record(
    "a call",
    {"call": (NAME, "The tool."), "with": (VALUES, "Arguments that it must get, under the ruleset's names.")},
    "call",
)
_TURN = record(
    "a turn",
    {
        "say": (_WORDS, "What the user says."),
        "event": (NAME, "An event to deliver, in place of `say`."),
        "data": (VALUE, "What the event carries."),
        "fields": (VALUES, "Fields that come with this message."),
        "model": (JSON, "What remote models answer, in order: text, {call: TOOL, with: ...}, or other JSON."),
        "timezone": (NAME, "The user's time zone, from this message on."),
        "now": (_TIME, "Set the clock first. The waits that are over by then end at that time."),
        "after": (DURATION, "Let this much time pass first. Each wait ends when it is due."),
        **_expectation(
            "a turn",
            {
                "reply": (_WORDS, "All that the agent says, exactly."),
                "reply_contains": (some(SENTENCE, 1), "Text that the reply must hold."),
                "status": (one_of(*get_args(steps.Status)), "How the turn ends."),
                "reason": (_NAME_OR_NULL, "Why it ends so."),
                "route": (_NAME_OR_NULL, "The route that it takes."),
                "calls": (some(either("a call", shorthand("call", NAME), _CALL)), "This turn's calls, in order."),
            },
        ),
    },
) | {"minProperties": 1}
_CONVERSATION = record(
    "a conversation's test",
    {
        "turns": ({**list_of(_TURN, "a list of turns"), "minItems": 1}, "The conversation, in order."),
        **_NAMED,
        "user": (NAME, "Who is talking."),
        "session": (NAME, 'What `message.session` is. The default is "test".'),
        **_NOW,
        "timezone": (NAME, "The user's time zone."),
        "fields": (VALUES, "Fields that come with every message."),
        "tools": (map_of(_MOCK, "tools with their mocks"), "What each tool answers. A lookup needs no mock."),
    },
    "turns",
)

_TEST = hinted(
    either("a test", _DECISION, _SCAN, _CONVERSATION),
    'Each test starts with its own "- ", and has "decide", "scan" or "turns".',
)

TESTS: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "description": "The tests of a ruleloop ruleset.",
    **entries(record("a test file", {"tests": (entries(list_of(_TEST, "a list of tests")), "The tests.")}, "tests")),
}


def published() -> str:
    return json.dumps(TESTS, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    Path("schemas/test.schema.json").write_text(published(), encoding="utf-8")
