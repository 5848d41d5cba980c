"""The draft as a whole, and its files as text."""

from __future__ import annotations

from hashlib import sha256
from typing import Any

from ruleloop.errors import RuleloopError
from ruleloop.ruleset.compiling.context import setting
from ruleloop.studio.editing.lines import for_editor, from_editor, rewritten
from ruleloop.studio.jobs.review import errors_in_tests
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import STALE, Workspace


def status(space: Workspace) -> dict[str, Any]:
    """The page asks for this every second, which is how it learns that Excel or an editor has saved."""
    with space.editing() as now:
        return {
            "revision": space.revision,
            "name": setting(now.document, "name", space.folder.resolve().name),
            "files": now.text_files,
            "tables": list(now.entries["knowledge"]),
            "routes": list(now.entries["routes"]),
            "errors": [now.told(error) for error in now.errors],
            "malformed": bool(now.malformed),
            "changed": list(space.draft),
            "conflicts": space.conflicts(),
            "canUndo": space.can_undo,
            "hasStore": space.has_store,
        }


def read_text(space: Workspace, file: str) -> dict[str, Any]:
    now = space.current()
    content = _content(now, file)
    return {"text": for_editor(now.files.text(file)), "version": _version(content)}


def write_text(space: Workspace, file: str, text: str, version: str) -> dict[str, Any]:
    with space.editing() as now:
        content = _content(now, file)
        if _version(content) != version:
            raise RuleloopError(STALE)
        edited = rewritten(content, file, lambda original: from_editor(text, original))
        space.write(file, edited)
    return {"version": _version(edited)}


def check_text(space: Workspace, file: str) -> dict[str, Any]:
    now = space.current()
    found = map(now.told, errors_in_tests(now) if file == now.tests else now.findings)
    return {"version": _version(_content(now, file)), "findings": [each for each in found if each["file"] == file]}


def undo(space: Workspace) -> None:
    space.undo()


def discard(space: Workspace, file: str | None = None) -> None:
    space.discard(file)


def save(space: Workspace, revision: int) -> None:
    """`revision` is the one that was reviewed."""
    with space.editing():
        if revision != space.revision and not space.conflicts():
            raise RuleloopError("The ruleset has changed since this review. Look at it again before you save.")
        space.save()


def _content(now: Snapshot, file: str) -> bytes:
    if file not in now.text_files:
        raise RuleloopError(f'"{file}" is not one of this ruleset\'s text files.')
    return now.files.read(file)


def _version(content: bytes) -> str:
    return sha256(content).hexdigest()
