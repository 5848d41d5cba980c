"""Two views of a ruleset's files."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ruleloop.files import Files, join


@dataclass(frozen=True)
class Recording(Files):
    """Keeps what is read, so that a ruleset holds exactly the bytes that it was compiled from."""

    files: Files
    contents: dict[str, bytes] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.files.folder

    def read(self, path: str) -> bytes:
        path = join("", path)
        if path not in self.contents:
            self.contents[path] = self.files.read(path)
        return self.contents[path]


@dataclass(frozen=True)
class Within(Files):
    """Paths start from a subfolder, and may still lead anywhere in the ruleset's folder."""

    files: Files
    subfolder: str

    @property
    def folder(self) -> Path:
        return self.files.folder / self.subfolder

    def read(self, path: str) -> bytes:
        return self.files.read(join(self.subfolder, path))
