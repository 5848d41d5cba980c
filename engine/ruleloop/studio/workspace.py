"""One ruleset under edit: what is saved, the draft over it, and the way back."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path

from ruleloop.diagnostics import ProblemError
from ruleloop.errors import RuleloopError
from ruleloop.registry import Registry
from ruleloop.ruleset.load import locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing.storage import open_store
from ruleloop.stores import Store
from ruleloop.studio.editing.disk import Change, on_disk, write_changes
from ruleloop.studio.editing.lines import rewritten
from ruleloop.studio.snapshot import Overlay, Snapshot

STALE = "This has changed since the page showed it. Look at it again, and then repeat your edit."

_UNDO_STEPS = 50


class Workspace:
    """Safe to share among threads. `revision` grows whenever the draft, or a file that it rests on, changes."""

    def __init__(self, path: Path, registry: Registry, store: str) -> None:
        files, self.main = locate(path)
        files.read(self.main)
        self.folder, self.registry, self.store = files.folder, registry, store
        self.draft: dict[str, Change] = {}
        self.revision = 0
        self._earlier: deque[dict[str, Change]] = deque(maxlen=_UNDO_STEPS)
        self._lock = threading.RLock()
        self._saved = self._current = self._compiled({}, None)

    @property
    def has_store(self) -> bool:
        path = self.store.removeprefix("sqlite:///")
        return self.store != "memory:" and (path == self.store or Path(path).expanduser().exists())

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def open_store(self) -> AbstractAsyncContextManager[Store]:
        if not self.has_store:
            raise RuleloopError("There is no store of conversations. Name one with --store.")
        return open_store(self.store, self.registry)

    def current(self) -> Snapshot:
        with self._lock:
            if self._current.files.is_stale:
                self._adopt(self.draft, self._compiled(self.draft, self._current.latest))
            return self._current

    def saved(self) -> Snapshot:
        with self._lock:
            if self._saved.files.is_stale:
                self._saved = self._compiled({}, None)
            return self._saved

    @contextmanager
    def editing(self) -> Iterator[Snapshot]:
        """No other edit comes between looking at this snapshot and changing it."""
        with self._lock:
            yield self.current()

    def write(self, path: str, content: bytes, *, must_parse: bool = False) -> None:
        """Change a file in the draft, inside `editing`."""
        before = self.draft[path].before if path in self.draft else self._current.files.contents.get(path)
        draft = self.draft | {path: Change(before, content)}
        if content == before:
            del draft[path]
        if draft != self.draft:
            snapshot = self._compiled(draft, self._current.latest)
            if must_parse and snapshot.malformed:
                raise RuleloopError(f"{snapshot.malformed[0].message} {snapshot.malformed[0].hint}")
            self._earlier.append(self.draft)
            self._adopt(draft, snapshot)

    def splice(self, file: str, change: Callable[[str], str]) -> None:
        """Change the YAML file that a node came from, inside `editing`."""
        path = self._current.well_formed().path_of(file)
        self.write(path, rewritten(self._current.files.read(path), path, change), must_parse=True)

    def undo(self) -> None:
        with self._lock:
            if self._earlier:
                draft = self._earlier.pop()
                self._adopt(draft, self._compiled(draft, self._current.latest))

    def discard(self, path: str | None = None) -> None:
        with self._lock:
            self._earlier.append(self.draft)
            draft = {other: change for other, change in self.draft.items() if path not in (None, other)}
            self._adopt(draft, self._compiled(draft, self._current.latest))

    def conflicts(self) -> list[str]:
        """The drafted files that something else has changed since."""

        def differs(path: str, change: Change) -> bool:
            try:
                return on_disk(self.folder, path) != change.before
            except ProblemError:
                return True

        return [path for path, change in self.draft.items() if differs(path, change)]

    def save(self) -> None:
        with self.editing() as snapshot:
            snapshot.loaded()
            write_changes(self.folder, self.draft)
            self._earlier.clear()
            self._adopt({}, self._compiled({}, snapshot.latest))

    def _compiled(self, draft: dict[str, Change], earlier: Ruleset | None) -> Snapshot:
        files = Overlay(self.folder, {path: change.after for path, change in draft.items()})
        return Snapshot(files, self.main, self.registry, earlier)

    def _adopt(self, draft: dict[str, Change], snapshot: Snapshot) -> None:
        self.draft, self._current = draft, snapshot
        self.revision += 1
        if not draft:
            self._saved = snapshot
