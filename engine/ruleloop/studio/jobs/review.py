"""What `check`, `test` and `diff` say about the draft."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime
from difflib import unified_diff
from itertools import islice
from typing import Any

from ruleloop.authoring.diff import Inputs, Side, compare
from ruleloop.authoring.diff.findings import Cause, Group, Tally
from ruleloop.authoring.locks.file import lock_name
from ruleloop.authoring.trials.model import Trial
from ruleloop.authoring.trials.reading import read_trials
from ruleloop.authoring.trials.running import run_trials
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.ruleset.compiling.context import setting
from ruleloop.runtime.choosing.offline import encoder_notes
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import Workspace

_EXAMPLES = 5
_GROUPS = 30
_LINES = 400


def changes(space: Workspace) -> list[dict[str, Any]]:
    """The drafted files, line by line."""
    now = space.current()
    encodings = {setting(table, "table"): setting(table, "encoding") for table in now.entries["knowledge"].values()}
    told = []
    for path, change in space.draft.items():
        encoding = next((name for file, name in encodings.items() if name and path.endswith(file)), "utf-8-sig")
        old, new = ((content or b"").decode(encoding, "replace").splitlines() for content in change)
        lines = list(islice(unified_diff(old, new, n=2, lineterm=""), 2, None))
        told.append({"file": path, "lines": lines[:_LINES], "more": len(lines[_LINES:])})
    return told


def check(space: Workspace) -> list[dict[str, Any]]:
    now, saved = space.current(), space.saved()
    known = {(found.code, found.message) for found in saved.findings}
    return [now.told(found) | {"new": (found.code, found.message) not in known} for found in now.findings]


def tests(space: Workspace) -> dict[str, Any]:
    now = space.current()
    try:
        results = list(run_trials(now.loaded(), trials_of(now)))
    except RulesetError as error:
        return {"errors": [now.told(each) for each in error.diagnostics], "passed": 0, "failed": []}
    failed = [
        {"name": result.trial.name, "message": result.failure.message, **now.where(result.failure.place)}
        for result in results
        if result.failure
    ]
    return {"errors": [], "passed": len(results) - len(failed), "failed": failed, "notes": encoder_notes(now.loaded())}


def errors_in_tests(now: Snapshot) -> list[Diagnostic]:
    try:
        if now.rules:
            trials_of(now)
    except RulesetError as error:
        return error.diagnostics
    return []


def impact(space: Workspace) -> dict[str, Any] | None:
    """Who would be affected: in the recorded conversations, and among made-up inputs. None if nothing compares."""
    saved, now = space.saved(), space.current()
    if saved.rules is None:
        return None
    before, after = _side(saved), _side(now)

    async def recorded() -> list[Tally]:
        async with space.open_store() as store:
            names = {before.rules.name, after.rules.name}
            if not any(each.ruleset in names for each in await store.sessions()):
                return []
            return (await compare(before, after, Inputs(store=store), _EXAMPLES)).tallies

    made_up = asyncio.run(compare(before, after, Inputs(), _EXAMPLES))
    tallies = [*(asyncio.run(recorded()) if space.has_store else ()), *made_up.tallies]
    return {"runs": [_run(tally) for tally in tallies], "edits": [str(edit) for edit in made_up.edits[:_LINES]]}


def trials_of(now: Snapshot) -> list[Trial]:
    if now.tests not in now.files.contents and not (now.files.folder / now.tests).exists():
        return []
    return read_trials(now.loaded(), now.files, now.tests, datetime.now(UTC).replace(microsecond=0))


def _side(snapshot: Snapshot) -> Side:
    rules = snapshot.loaded()
    sources = {*rules.sources, lock_name(snapshot.main)}
    data = {path: content for path, content in snapshot.loaded_from.items() if path not in sources}
    return Side(rules, snapshot.document, data)


def _run(tally: Tally) -> dict[str, Any]:
    largest = sorted(tally.changes.items(), key=lambda entry: -entry[1].count)
    return {
        "on": tally.evidence,
        "total": tally.total,
        "affected": sum(group.count for group in tally.changes.values()),
        "changes": [_group(*entry) for entry in largest[:_GROUPS]],
        "doubts": [{"reason": cause.subject, "count": group.count} for cause, group in tally.doubts.items()],
    }


def _group(cause: Cause, group: Group) -> dict[str, Any]:
    examples = [
        {
            "where": each.where,
            "given": each.given.words,
            "old": each.old and each.old.words,
            "new": each.new and each.new.words,
        }
        for each in group.examples
    ]
    return {"cause": str(cause), "count": group.count, "examples": examples}
