"""The files of one ruleset. Nothing outside its folder can be read."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import Protocol

from ruleloop import limits
from ruleloop.diagnostics import Problem, ProblemError


class Files(Protocol):
    """Paths lead from the ruleset's folder, with `/` between their parts. A failed read raises `ProblemError`."""

    @property
    def folder(self) -> Path: ...

    def read(self, path: str) -> bytes: ...

    def text(self, path: str) -> str:
        return decode(self.read(path), path)

    def shown(self, path: str) -> str:
        """The file's name in diagnostics."""
        return os.fsencode(os.path.normpath(self.folder / path)).decode(errors="replace")


class Folder(Files):
    """Files on disk."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._given = Path(path)
        self._real = Path(os.path.realpath(path))

    @property
    def folder(self) -> Path:
        return self._given

    def read(self, path: str) -> bytes:
        try:
            real = Path(os.path.realpath(self._real / _inside(path)))
            if not real.is_relative_to(self._real):
                raise _outside(path)
            # Opening a pipe would wait for ever.
            if not S_ISREG(real.stat().st_mode):
                hint = "Name an ordinary file, not a folder or a device."
                raise ProblemError(Problem("not-a-file", f'"{path}" is not a file.', hint))
            with real.open("rb") as file:
                return _within_limit(file.read(limits.FILE_BYTES + 1), path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            raise _missing(path) from None
        except OSError as error:
            message = f'"{path}" could not be read: {error.strerror}.'
            raise ProblemError(Problem("file-unreadable", message, "Check that you can open it.")) from None


@dataclass(frozen=True)
class Stored(Files):
    """Files in memory, such as a recorded version or a git revision."""

    contents: Mapping[str, bytes]
    folder: Path = Path()

    def read(self, path: str) -> bytes:
        content = self.contents.get(_inside(path))
        if content is None:
            raise _missing(path)
        return _within_limit(content, path)


def join(folder: str, path: str) -> str:
    """Where `path` leads when it is written in a file in `folder`."""
    return posixpath.normpath(posixpath.join(folder, path))


def decode(content: bytes, path: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f'"{path}" is not saved as UTF-8 text: line {line} cannot be read.'
        hint = 'Open it in your editor, choose "Save as", and pick the encoding UTF-8.'
        raise ProblemError(Problem("not-utf8", message, hint)) from None


def _inside(path: str) -> str:
    normal = posixpath.normpath(path)
    if normal.partition("/")[0] in ("", ".."):
        raise _outside(path)
    return normal


def _within_limit(content: bytes, path: str) -> bytes:
    if len(content) > limits.FILE_BYTES:
        message = f'"{path}" is larger than {limits.FILE_BYTES // 1_000_000} MB.'
        raise ProblemError(Problem("file-too-big", message, "Split it into smaller files."))
    return content


def _outside(path: str) -> ProblemError:
    hint = "Copy the file into the ruleset's folder, and give its path from there. A link to it is not enough."
    return ProblemError(Problem("outside-folder", f'"{path}" is outside the ruleset\'s folder.', hint))


def _missing(path: str) -> ProblemError:
    hint = "Check the spelling. A path starts from the folder of the file that it is written in."
    return ProblemError(Problem("file-not-found", f'There is no file called "{path}".', hint))
