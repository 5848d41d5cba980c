"""Which files a list of patterns means, and whether they have changed."""

from __future__ import annotations

import glob
import os
import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ruleloop import Files, Problem, ProblemError, how_to_install

Stamp = tuple[int, ...]

MARKDOWN = (".md", ".markdown", ".mdx")
_KINDS = (*MARKDOWN, ".txt", ".text", ".pdf")


def stamps(patterns: Iterable[str], folder: Path) -> dict[str, Stamp]:
    """Each file's path, with what changes whenever it is written."""
    return {_as_text(path): stamp(folder / path) for pattern in patterns for path in _matches(pattern, folder)}


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_patterns(patterns: Iterable[str], files: Files) -> None:
    """What can be told without reading the documents. Raises `ProblemError`."""
    problems = []
    for position, pattern in enumerate(patterns):
        try:
            _check_pattern(pattern, files)
        except ProblemError as error:
            problems += [replace(problem, path=("files", position)) for problem in error.problems]
    if problems:
        raise ProblemError(*problems)


def check_kind(path: str) -> None:
    if path.lower().endswith(".pdf") and not find_spec("pypdf"):
        message = f'Reading "{path}" needs the "pdf" extra, which is not installed.'
        raise ProblemError(Problem("missing-extra", message, how_to_install("pdf")))


def _check_pattern(pattern: str, files: Files) -> None:
    if _leads_out(pattern):
        message = f'"{pattern}" is outside the ruleset\'s folder.'
        raise ProblemError(Problem("outside-folder", message, "Copy the documents into the ruleset's folder."))
    paths, folder = list(_matches(pattern, files.folder)), files.folder.resolve()
    if not paths:
        hint = f'Write a file, or a pattern such as "policy/*.md". Its name must end in one of: {", ".join(_KINDS)}.'
        raise ProblemError(Problem("no-documents", f'No document matches "{pattern}".', hint))
    for path in paths:
        check_kind(path)
        if path != _as_text(path):
            message = f'The name of "{_as_text(path)}" is not UTF-8.'
            raise ProblemError(Problem("not-utf8", message, "Rename the file. Unzipping it may have garbled its name."))
        if not Path(os.path.realpath(folder / path)).is_relative_to(folder):
            files.read(path)  # Refuses it, in the usual words.


def _as_text(path: str) -> str:
    """A name that is not UTF-8 cannot be indexed. Spelt like this, it is reported as a file that cannot be read."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _leads_out(pattern: str) -> bool:
    return posixpath.normpath(pattern).partition("/")[0] in ("", "..")


def _matches(pattern: str, folder: Path) -> Iterator[str]:
    """A folder means all that is in it. `**` follows no link, so a circle of links ends."""
    pattern = posixpath.normpath(pattern)
    if _leads_out(pattern):
        return
    if os.path.exists(folder / pattern):  # noqa: PTH110 (Path.exists can raise)
        pattern = glob.escape(pattern) + ("/**" if (folder / pattern).is_dir() else "")
    parts = [part if part == "**" else part.replace("**", "*") for part in pattern.split("/") if part != "."]
    hidden_wanted = any(part.startswith(".") for part in parts)
    for file in sorted(folder.glob("/".join([*parts, "*"] if parts[-1] == "**" else parts))):
        path = file.relative_to(folder).as_posix()
        if path.lower().endswith(_KINDS) and (hidden_wanted or "/." not in f"/{path}") and not file.is_dir():
            yield path
