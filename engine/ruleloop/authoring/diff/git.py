"""Reads files from a git revision. Nothing is checked out or fetched."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ruleloop import limits
from ruleloop.errors import RuleloopError
from ruleloop.files import Files, Stored, join


@dataclass(frozen=True)
class Revision:
    """The whole tree of one revision. `root` is the top of the working copy."""

    root: Path
    tree: str

    @classmethod
    def find(cls, name: str, near: Path) -> Revision | None:
        """The revision of that name in the repository that holds `near`, which need not exist any more."""
        folder = next(path for path in (near.absolute(), *near.absolute().parents) if os.path.isdir(path))  # noqa: PTH112
        top = _git(folder, "rev-parse", "--show-toplevel")
        if top.returncode:
            said = top.stderr.decode(errors="replace").strip()
            raise RuleloopError(f'There is no file or folder called "{name}", and git has no such revision: {said}')
        root = Path(os.fsdecode(top.stdout.removesuffix(b"\n")))
        tree = _look_up(root, f"{name}^{{tree}}")
        return cls(root, tree.id) if tree.kind == "tree" else None

    def folder_at(self, path: Path) -> str | None:
        """The id of the tree at a path of the working copy."""
        inside = Path(os.path.relpath(os.path.realpath(path), self.root)).as_posix()
        if inside.partition("/")[0] == "..":
            raise RuleloopError(f"{path} is outside the git repository at {self.root}.")
        found = _look_up(self.root, f"{self.tree}:{'' if inside == '.' else inside}")
        return found.id if found.kind == "tree" else None


@dataclass(frozen=True)
class Committed(Files):
    """One folder of a revision. A link is followed only as far as it stays inside."""

    root: Path
    tree: str
    folder: Path = Path()

    def has(self, path: str) -> bool:
        return self._blob(path) is not None

    def paths(self) -> list[str]:
        listed = _git(self.root, "ls-tree", "-r", "-z", "--name-only", self.tree).stdout
        return [os.fsdecode(path) for path in listed.split(b"\0") if path]

    def read(self, path: str) -> bytes:
        blob, contents = self._blob(path), {}
        if blob and blob.size > limits.FILE_BYTES:
            contents[join("", path)] = bytes(limits.FILE_BYTES + 1)  # Enough to be refused as a file on disk is.
        elif blob:
            shown = _git(self.root, "cat-file", "blob", blob.id)
            if shown.returncode:
                raise RuleloopError(f"git could not read {path}: {shown.stderr.decode(errors='replace').strip()}")
            contents[join("", path)] = shown.stdout
        return Stored(contents).read(path)

    def _blob(self, path: str) -> _Object | None:
        found = _look_up(self.root, f"{self.tree}:{join('', path)}")
        return found if found.kind == "blob" else None


@dataclass(frozen=True)
class _Object:
    id: str = ""
    kind: str = "missing"
    size: int = 0


def _look_up(root: Path, name: str) -> _Object:
    """The name goes to standard input, where it cannot be taken for an option."""
    if "\n" in name or "\0" in name:
        return _Object()
    answer = _git(root, "cat-file", "--batch-check", "--follow-symlinks", sent=os.fsencode(name) + b"\n").stdout
    match answer.partition(b"\n")[0].decode(errors="replace").split(" "):
        case [id, "blob" | "tree" as kind, size] if size.isdecimal():
            return _Object(id, kind, int(size))
    return _Object()


def _git(folder: Path, *arguments: str, sent: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # With no protocol allowed, a partial clone cannot fetch the files that it lacks.
    offline = {**os.environ, "GIT_ALLOW_PROTOCOL": ""}
    try:
        return subprocess.run(["git", *arguments], cwd=folder, env=offline, input=sent, capture_output=True)
    except FileNotFoundError:
        raise RuleloopError(
            "What is not a file or folder is read as a git revision, but git is not installed."
        ) from None
