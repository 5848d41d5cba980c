"""Finds the rulesets among files and folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ruleloop import limits
from ruleloop.errors import RuleloopError
from ruleloop.files import Folder
from ruleloop.ruleset.compiling.views import Recording
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.report import Report

_YAML = (".yaml", ".yml")
_COMPANIONS = (".test", ".lock")
_OTHERS_CODE = ("node_modules", "site-packages")
# A file that is broken further down must still be found, so this is no job for a parser.
_VERSION_KEY = re.compile(r"""(?:^[\ufeff\ufffd]*|[{,]\s*)["']?ruleloop["']? *[:：] *["']?\d""", re.MULTILINE)
_TESTS_KEY = re.compile(r"""(?:^[\ufeff\ufffd]*|\{\s*)["']?tests["']? *[:：]""", re.MULTILINE)
_TEST_KIND = re.compile(r"""\b(?:decide|scan|turns)["']? *[:：]""")


def find_rulesets(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The main file of each ruleset, once. Raises RuleloopError for a path that does not exist.

    A file that is named counts whatever it holds, and one in a folder if it looks like a ruleset. Tests, locks and
    files that another of the rulesets includes never do.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise RuleloopError(f"There is no file or folder called {path}.")
        for file in filter(_looks_like_a_ruleset, _in_folder(path)) if path.is_dir() else [path]:
            if not file.stem.endswith(_COMPANIONS):
                found.setdefault(file.resolve(), file)
    parts = {real: _parts_of(file) for real, file in found.items() if len(found) > 1}
    # Files that include each other are all kept, so that the error is reported.
    included = {part for main in parts for part in parts[main] if main not in parts.get(part, ())}
    return [file for real, file in found.items() if real not in included]


def find_test_files(paths: Iterable[Path]) -> Iterator[Path]:
    """A file that is named counts by its name. Other tools use that name too, so one in a folder must hold tests."""
    for path in paths:
        for file in _in_folder(path) if path.is_dir() else [path]:
            if file.stem.endswith(".test") and (file is path or _looks_like_tests(_text(file))):
                yield file


def _looks_like_tests(text: str) -> bool:
    return bool(_TESTS_KEY.search(text) and _TEST_KIND.search(text))


def _in_folder(top: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _OTHERS_CODE)
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() in _YAML and file.is_file():
                yield file


def _looks_like_a_ruleset(file: Path) -> bool:
    return file.name == "ruleset.yaml" or bool(_VERSION_KEY.search(_text(file)))


def _parts_of(main: Path) -> set[Path]:
    if not main.is_file() or "include" not in _text(main):
        return set()
    folder = Folder(main.parent)
    files = Recording(folder)
    read_document(files, main.name, Report(folder))
    return {(main.parent / path).resolve() for path in files.contents}


def _text(file: Path) -> str:
    """Enough to know even a UTF-16 file by, so that it gets its error and is not passed over."""
    with file.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(limits.FILE_BYTES).replace("\0", "")
