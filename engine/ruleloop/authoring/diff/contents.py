"""The files that are compared by their content alone: a lookup's, those of entities, and documents."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePosixPath

from ruleloop.authoring.diff.git import Committed
from ruleloop.diagnostics import ProblemError
from ruleloop.files import Files, join
from ruleloop.ruleset.compiling.context import pairs
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node


def differing(old: Mapping[str, bytes], new: Mapping[str, bytes]) -> list[str]:
    """Line endings don't count, since git may have changed them."""
    return [path for path in {**old, **new} if old.get(path, b"").splitlines() != new.get(path, b"").splitlines()]


def entity_files(rules: Ruleset, document: Node) -> dict[str, bytes]:
    paths = (join(entry["file"].folder, entry["file"].plain()) for _, entry in pairs(document, "entities"))
    return {path: rules.sources[path] for path in paths}


def document_digests(rules: Ruleset, files: Files) -> dict[str, bytes]:
    """Documents are no part of what is compiled, and may be large."""
    patterns = [PurePosixPath(each).parts for entry in rules.documents.values() for each in entry.config["files"]]
    digests = {}
    for path in _paths(files) if patterns else ():
        if not path.endswith((".yaml", ".yml")) and any(_fits(path.split("/"), pattern) for pattern in patterns):
            with suppress(ProblemError):  # What cannot be read is not searched either.
                digests[path] = sha256(files.read(path).replace(b"\r\n", b"\n")).hexdigest().encode()
    return digests


def _paths(files: Files) -> Iterator[str]:
    if isinstance(files, Committed):
        yield from files.paths()
        return
    for folder, _, names in os.walk(files.folder):
        yield from (Path(folder, name).relative_to(files.folder).as_posix() for name in sorted(names))


def _fits(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """A folder means all that is in it. What is hidden must be asked for with a dot."""
    if not pattern:
        return not any(part.startswith(".") for part in path)
    if not path:
        return False
    is_shown = not path[0].startswith(".") or pattern[0].startswith(".")
    if pattern[0] == "**":
        return _fits(path, pattern[1:]) or (is_shown and _fits(path[1:], pattern))
    return is_shown and (path[0] == pattern[0] or fnmatchcase(path[0], pattern[0])) and _fits(path[1:], pattern[1:])
