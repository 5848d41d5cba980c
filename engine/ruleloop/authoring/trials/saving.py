"""Makes a test of a recorded conversation, and adds it to a test file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from io import StringIO
from pathlib import Path
from textwrap import dedent, indent
from typing import Any

from msgspec import convert
from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from ruleloop.authoring.trials.reading import read_trials
from ruleloop.authoring.trials.running import run_trials
from ruleloop.diagnostics import RulesetError
from ruleloop.errors import RuleloopError
from ruleloop.files import Folder, Stored
from ruleloop.files import decode as decode_file
from ruleloop.language import to_plain
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import ForEach, walk
from ruleloop.runtime.models.consulting import MODEL_KEY
from ruleloop.runtime.storing.codec import decode, digest_value
from ruleloop.runtime.storing.entries import Answer as ModelAnswer
from ruleloop.runtime.storing.entries import Intent, Outcome, Reading
from ruleloop.runtime.storing.recordings import Recording
from ruleloop.runtime.tools.outcomes import UNKNOWN

_WORD = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)
_FIRST_TEST = re.compile(r"^( *)-(?=\s)", re.MULTILINE)
_EMPTY_LIST = re.compile(r"^(tests:) *\[ *\]", re.MULTILINE)


def recorded_test(rules: Ruleset, session: str, recordings: Sequence[Recording], name: str) -> str:
    """The conversation as one item of `tests`. Raises RuleloopError unless it passes as it is written."""
    _check_whole(recordings)
    written = _yaml([{"name": name, "session": session, **_conversation(rules, recordings)}])
    if failure := _failure(rules, written):
        masked = [str(number) for number, each in enumerate(recordings, 1) if each.opening.heard.withheld]
        cause = (
            f"A filter masked part of turn {', '.join(masked)}, and that part was never stored."
            if masked
            else "The ruleset may have changed since, or the conversation depended on others, as a breaker does."
        )
        raise RuleloopError(f"This conversation goes differently as a test, so it was not saved. {cause}\n\n{failure}")
    return written


def append_test(rules: Ruleset, file: Path, test: str) -> None:
    file.write_bytes(with_test(rules, file, file.read_bytes() if file.exists() else b"", test))


def with_test(rules: Ruleset, file: Path, before: bytes, test: str) -> bytes:
    """Only adds to the end of the file, so that its comments and layout stay."""
    text = decode_file(before, str(file))
    newline = "\r\n" if "\r\n" in text else "\n"
    first = _FIRST_TEST.search(text)
    opening = "" if re.search(r"^[^#\s-]", text, re.MULTILINE) else "tests:\n"
    gap = "" if not text else "\n" * (bool(first) + (not text.endswith("\n")))
    added = (gap + opening + indent(test, first[1] if first else "  ")).replace("\n", newline)
    after = _EMPTY_LIST.sub(r"\1", before.decode()).encode() + added.encode()
    try:
        read_trials(rules, _Amended(file, after), file.name, datetime.now(rules.zone))
    except RulesetError as error:
        raise RuleloopError(f"Nothing was saved, because {file} would then have errors.\n\n{error}") from None
    return after


class _Amended(Folder):
    def __init__(self, file: Path, content: bytes) -> None:
        super().__init__(file.parent)
        self._name, self._content = file.name, content

    def read(self, path: str) -> bytes:
        return self._content if path == self._name else super().read(path)


def _check_whole(recordings: Sequence[Recording]) -> None:
    if not recordings or recordings[0].before:
        raise _impossible("Its beginning has been pruned from the store.")
    for number, recording in enumerate(recordings, 1):
        opening = recording.opening
        if recording.vault:
            raise _impossible("It holds masked values, which must not be written to a file.")
        if recording.closing is None:
            raise _impossible(f"Turn {number} is not finished.")
        if opening.cause not in ("message", "event", "timer"):
            raise _impossible(f"Turn {number} is an operator's {opening.cause}, which a test cannot do.")
        if opening.heard.withheld and not opening.heard.text:
            raise _impossible(f"Turn {number} was blocked, so its text was never stored.")


def _impossible(why: str) -> RuleloopError:
    return RuleloopError(f"This conversation cannot be saved as a test. {why}")


def _conversation(rules: Ruleset, recordings: Sequence[Recording]) -> dict[str, Any]:
    """Parallel items call in whatever order their answers came, so theirs go by their arguments and in no order."""
    every_step = (step for route in rules.routes.values() for step in walk(route.do))
    has_parallel = any(isinstance(step, ForEach) and step.parallel for step in every_step)
    mocks: dict[str, list[dict[str, Any]]] = {}
    cached: set[str] = set()
    turns = []
    for recording in recordings:
        calls = list(_calls(recording, cached))
        tools = [intent.tool for intent, _ in calls]
        racing = has_parallel and len(set(tools)) < len(tools)
        for intent, outcome in calls:
            only_for = {"with": decode(intent.arguments)} if racing else {}
            answers = [*[{"fails": "failed"}] * (outcome.attempts - 1), _answer(intent.tool, outcome)]
            mocks.setdefault(intent.tool, []).extend(only_for | answer for answer in answers)
        turns.append(_turn(rules, recording, None if racing else tools))
    return _given({"user": recordings[0].opening.user, "tools": mocks or None, "turns": turns})


def _calls(recording: Recording, cached: set[str]) -> Iterator[tuple[Intent, Outcome]]:
    """The calls that will reach a mock. A test starts with an empty cache, so the first use of each entry does."""
    outcomes = {entry.key: entry for entry in recording.entries if isinstance(entry, Outcome)}
    for intent in {entry.key: entry for entry in recording.entries if isinstance(entry, Intent)}.values():
        outcome, call = outcomes[intent.key], digest_value(intent.tool, decode(intent.arguments))
        if outcome.reason != "breaker" and not (outcome.cached and call in cached):
            yield intent, outcome
        if outcome.reason is None:
            cached.add(call)


def _answer(tool: str, outcome: Outcome) -> dict[str, Any]:
    if outcome.reason is None:
        return {"returns": outcome.value}
    if outcome.reason == "blocked":
        raise _impossible(f"A filter blocked the result of {tool}, so it was never stored.")
    if outcome.error == "contract":
        raise _impossible(f"A call of {tool} broke its contract, which no mock may do.")
    if "timeout" in (outcome.reason, outcome.error):
        return {"timeout": True}
    return {"api_error" if outcome.reason == UNKNOWN else "fails": outcome.error}


def _turn(rules: Ruleset, recording: Recording, calls: list[str] | None) -> dict[str, Any]:
    assert recording.closing
    opening, turn = recording.opening, recording.closing.turn
    happens = {
        "now": datetime.fromtimestamp(opening.now, rules.zone),
        "say": opening.heard.text if opening.cause == "message" else None,
        "event": opening.name,
        "data": decode(opening.data),
        "timezone": opening.zone,
        "fields": decode(opening.fields),
        "model": list(_model_answers(recording)) or None,
    }
    expect = {"route": turn.route, "status": turn.status, "reason": turn.reason, "calls": calls, "reply": turn.reply}
    return _given(happens) | {"expect": _given(expect)}


def _model_answers(recording: Recording) -> Iterator[Any]:
    for entry in recording.entries:
        if isinstance(entry, Reading) and entry.key.startswith(MODEL_KEY):
            answer = convert(decode(entry.json), ModelAnswer)
            if not answer.error:
                yield [{"call": name, "with": arguments} for _, name, arguments in answer.choices] or answer.text


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _failure(rules: Ruleset, test: str) -> str | None:
    path = "saved.test.yaml"
    try:
        trials = read_trials(rules, Stored({path: f"tests:\n{test}".encode()}), path, datetime.now(rules.zone))
    except RulesetError as error:
        return "\n".join(diagnostic.message for diagnostic in error.diagnostics)
    (result,) = run_trials(rules, trials)
    return result.failure.message if result.failure else None


class _Representer(SafeRepresenter):
    """Text is quoted unless it is one plain word, and numbers keep all their digits."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        if isinstance(data, datetime | timedelta):
            data = to_plain(data)
        match data:
            case str():
                return self.represent_scalar("tag:yaml.org,2002:str", data, None if _WORD.fullmatch(data) else '"')
            case Decimal():
                digits = f"{data:f}"
                return self.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in digits else 'int'}", digits)
        return super().represent_data(data)


def _yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.width = None, 1_000_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, text)
    return dedent(text.getvalue())
