"""Puts a draft on disk."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from ruleloop.diagnostics import ProblemError
from ruleloop.errors import RuleloopError
from ruleloop.files import Folder


class Change(NamedTuple):
    """`before` is what the file held when the change began, or None if it did not exist."""

    before: bytes | None
    after: bytes


def on_disk(folder: Path, path: str) -> bytes | None:
    try:
        return Folder(folder).read(path)
    except ProblemError as error:
        if error.problems[0].code == "file-not-found":
            return None
        raise


def write_changes(folder: Path, changes: Mapping[str, Change]) -> None:
    """No file is replaced until all are written out and none has changed meanwhile. Each is replaced in one step."""
    with ExitStack() as exits:
        staged = {}
        for path, change in changes.items():
            on_disk(folder, path)  # Refuses a link that leads out of the folder.
            target = (folder / path).resolve()
            if target.exists() and not os.access(target, os.W_OK):
                raise RuleloopError(f"Nothing was saved, because {path} is read-only.")
            staged[target] = target.with_name(f".{token_hex(8)}.saving")
            exits.callback(staged[target].unlink, missing_ok=True)
            _write(staged[target], change.after, like=target)
        if changed := [path for path, change in changes.items() if on_disk(folder, path) != change.before]:
            raise RuleloopError(f"Nothing was saved, because {', '.join(changed)} changed on disk meanwhile.")
        for target, temporary in staged.items():
            temporary.replace(target)


def _write(path: Path, content: bytes, like: Path) -> None:
    with path.open("xb") as file:
        if like.exists():
            shutil.copymode(like, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
