"""A ruleset's files at one moment, on disk or as drafted, with all that is worked out from them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ruleloop.authoring.checks import find_warnings
from ruleloop.authoring.locks import compile_for_review
from ruleloop.diagnostics import Diagnostic, Place, ProblemError, RulesetError
from ruleloop.errors import RuleloopError
from ruleloop.files import Files, Folder, join
from ruleloop.language import Scope
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.context import index_entries
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.report import Report

Stamp = tuple[int, int, int] | None

_TEXT_SUFFIXES = (".yaml", ".yml", ".txt", ".csv", ".tsv", ".tab")


class Overlay(Files):
    """A draft laid over a folder. A file is read once, and `stamps` tell when the disk has moved on."""

    def __init__(self, folder: Path, draft: Mapping[str, bytes]) -> None:
        self.contents: dict[str, bytes] = {}
        self.stamps: dict[str, Stamp] = {}
        self._disk = Folder(folder)
        self._draft = draft

    @property
    def folder(self) -> Path:
        return self._disk.folder

    @property
    def is_stale(self) -> bool:
        return any(self._stamp(path) != stamp for path, stamp in list(self.stamps.items()))

    def read(self, path: str) -> bytes:
        path = join("", path)
        if path not in self.contents:
            self.stamps.setdefault(path, self._stamp(path))
            self.contents[path] = self._draft[path] if path in self._draft else self._disk.read(path)
        return self.contents[path]

    def _stamp(self, path: str) -> Stamp:
        try:
            status = (self.folder / path).stat()
        except (OSError, ValueError):
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


class Snapshot:
    """With `errors` there are no `rules`. With `malformed` YAML, `document` lacks parts too, so no form may use it.

    `latest` are the rules, or else the last that loaded: their types still serve to check a cell.
    """

    def __init__(self, files: Overlay, main: str, registry: Registry, earlier: Ruleset | None) -> None:
        self.files, self.main = files, main
        self.rules: Ruleset | None = None
        self.errors: list[Diagnostic] = []
        try:
            self.rules = compile_for_review(files, main, registry)
        except RulesetError as error:
            self.errors = error.diagnostics
        self.latest = self.rules or earlier
        self.loaded_from = dict(files.contents)
        report = Report(files)
        self.document = read_document(files, main, report)
        self.malformed = report.diagnostics
        self.entries = index_entries(self.document)
        self._paths: dict[str, str] = {}

    @cached_property
    def findings(self) -> list[Diagnostic]:
        """What `ruleloop check` says."""
        return list(find_warnings(self.rules)) if self.rules else self.errors

    @cached_property
    def text_files(self) -> list[str]:
        """Those that the editor can hold. A table in another encoding is edited in its grid."""
        files = {self.main}
        for path in (self.tests, *(path for path in self.loaded_from if path.lower().endswith(_TEXT_SUFFIXES))):
            with suppress(ProblemError):
                self.files.text(path)
                files.add(path)
        return sorted(files, key=lambda path: (path != self.main, path != self.tests, path))

    @property
    def scope(self) -> Scope:
        return self.latest.types if self.latest else {}

    @property
    def tests(self) -> str:
        main = Path(self.main)
        return f"{main.stem}.test{main.suffix}"

    def loaded(self) -> Ruleset:
        if self.rules is None:
            raise RuleloopError("The ruleset has errors. Mend them first.")
        return self.rules

    def well_formed(self) -> Snapshot:
        if self.malformed:
            raise RuleloopError("The YAML has errors. Mend them first.")
        return self

    def path_of(self, file: str) -> str:
        """The path from the ruleset's folder of a file that a `Place` names."""
        if file not in self._paths:
            self._paths[file] = Path(os.path.relpath(file, self.files.shown("."))).as_posix()
        return self._paths[file]

    def where(self, place: Place) -> dict[str, Any]:
        return {"file": self.path_of(place.file), "line": place.line, "cell": place.cell}

    def told(self, found: Diagnostic) -> dict[str, Any]:
        return found.to_json() | self.where(found.place) | {"length": found.place.length}
