"""Where a server's ruleset comes from, and how it learns that there is another."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Protocol

from ruleloop.errors import RuleloopError
from ruleloop.files import Folder
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset, locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing.publishing import load_published, published_digest
from ruleloop.stores import Store

Stamp = tuple[int, int, int, int] | None


class Source(Protocol):
    @property
    def plugins(self) -> Registry: ...

    async def load(self, store: Store) -> Ruleset: ...

    async def changed(self, store: Store) -> bool:
        """Whether there is something other than what `load` last read, whether or not that loaded."""


class FromFiles:
    """Looks at files instead of listening to their folder, which misses swapped links and many mounted volumes."""

    def __init__(self, path: Path, plugins: Registry) -> None:
        self.plugins = plugins
        self._path = path
        self._read: dict[Path, Stamp] = {}
        self._seen: dict[Path, Stamp] = {}

    async def load(self, store: Store) -> Ruleset:
        folder, main = locate(self._path)
        files = _Stamping(folder.folder)
        try:
            return await asyncio.to_thread(compile_ruleset, files, main, self.plugins)
        finally:
            self._read = dict(files.stamps)

    async def changed(self, store: Store) -> bool:
        """Only once the files have stood still between two looks, since half a file may well load."""
        before, self._seen = self._seen, {path: _stamp(path) for path in self._read}
        return self._read != self._seen == before


class Published:
    def __init__(self, name: str, plugins: Registry) -> None:
        self.plugins = plugins
        self._name = name
        self._read: str | None = None

    async def load(self, store: Store) -> Ruleset:
        self._read = await published_digest(store, self._name)
        return await load_published(store, self._name, self.plugins)

    async def changed(self, store: Store) -> bool:
        return await published_digest(store, self._name) != self._read


def either(ruleset: Path | None, published: str | None) -> Path | str:
    if (chosen := ruleset or published) is None or (ruleset and published):
        raise RuleloopError("Give either a RULESET or --published NAME.")
    return chosen


def source_of(ruleset: Path | str, plugins: Registry) -> Source:
    """`ruleset` is a path, or the name of a published one."""
    return FromFiles(ruleset, plugins) if isinstance(ruleset, Path) else Published(ruleset, plugins)


class _Stamping(Folder):
    """Notes each file that is asked for, missing ones too, as it was before it was read."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.stamps: dict[Path, Stamp] = {}

    def read(self, path: str) -> bytes:
        self.stamps.setdefault(self.folder / path, _stamp(self.folder / path))
        return super().read(path)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
