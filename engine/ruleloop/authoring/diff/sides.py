"""Finds and loads the two rulesets that are compared."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from os.path import exists
from pathlib import Path

from ruleloop.authoring.diff.contents import document_digests
from ruleloop.authoring.diff.git import Committed, Revision
from ruleloop.authoring.locks import compile_for_review
from ruleloop.authoring.locks.file import lock_name
from ruleloop.diagnostics import RulesetError
from ruleloop.errors import RuleloopError
from ruleloop.files import Files, Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.views import Recording
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.load import locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.report import Report

_MAIN = "ruleset.yaml"


@dataclass(frozen=True, eq=False)
class Side:
    """A ruleset, compiled and as written.

    `data` holds the other files that its tools read, such as a lookup's, and `documents` a digest of each document.
    """

    rules: Ruleset
    document: Node
    data: Mapping[str, bytes]
    documents: Mapping[str, bytes] = field(default_factory=dict)


def load_sides(old: str, new: str, registry: Registry) -> tuple[Side | None, Side | None]:
    """Each is a file, a folder, `REVISION:PATH` or a revision alone. A side is None if its revision lacks it."""
    named = [_split(old), _split(new)]
    found = {at: _locate(revision, path) for at, (revision, path) in enumerate(named) if path is not None}
    shared = next(iter(found.values())).path if found else Path()
    locations = [found.get(at) or _in_revision(revision, shared) for at, (revision, _) in enumerate(named)]
    if not any(location.files for location in locations):
        raise RuleloopError(f"Neither {old} nor {new} has a ruleset at {shared}.")
    return _load(old, locations[0], registry), _load(new, locations[1], registry)


@dataclass(frozen=True)
class _Location:
    """`path` is the main file's place in the working copy."""

    path: Path
    files: Files | None


def _split(name: str) -> tuple[str, str | None]:
    if exists(name):  # noqa: PTH110 (Path.exists can raise)
        return "", name
    revision, colon, path = name.partition(":")
    if not revision or (not colon and name.endswith((".yaml", ".yml", "/"))):
        raise RuleloopError(f'There is no file or folder called "{name}".')
    return revision, path if colon else None


def _locate(revision: str, path: str) -> _Location:
    if not revision:
        files, main = locate(path)
        return _Location(files.folder / main, files)
    # As in git, a path starts from the top of the repository. Where only one from here leads to a file, that is meant.
    from_here = _in_revision(revision, Path(path), Path())
    if path.startswith(("./", "../")):
        return from_here
    from_top = _in_revision(revision, Path(os.path.relpath(_revision(revision, Path()).root / path)), Path())
    return from_here if from_here.files and not from_top.files else from_top


def _in_revision(name: str, path: Path, near: Path | None = None) -> _Location:
    revision = _revision(name, near or path)
    main = path / _MAIN if revision.folder_at(path) else path
    tree = revision.folder_at(main.parent)
    files = Committed(revision.root, tree, main.parent) if tree else None
    return _Location(main, files if files and files.has(main.name) else None)


def _revision(name: str, near: Path) -> Revision:
    revision = Revision.find(name, near)
    if revision is None:
        hint = "In CI, fetch it first: a shallow clone lacks other branches and earlier commits."
        raise RuleloopError(f'There is no file, folder or git revision called "{name}". {hint}')
    return revision


def _load(name: str, location: _Location, registry: Registry) -> Side | None:
    if location.files is None:
        return None
    files, main = Recording(location.files), location.path.name
    try:
        rules = compile_for_review(files, main, registry)
    except RulesetError as error:
        raise RuleloopError(f"{name} has errors, so it cannot be compared.\n\n{error}") from None
    sources = Stored(rules.sources, rules.folder)
    data = {path: content for path, content in files.contents.items() if path not in (*rules.sources, lock_name(main))}
    return Side(rules, read_document(sources, main, Report(sources)), data, document_digests(rules, location.files))
