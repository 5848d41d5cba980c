"""One set of documents, whose index is kept up to date in a thread while conversations go on."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING, Any

import ruleloop
from ruleloop import Files, ToolError
from ruleloop_plugins.documents.finding import stamps
from ruleloop_plugins.documents.index import Progress, Snapshot, update
from ruleloop_plugins.documents.ranking import all_passages, best_passages

if TYPE_CHECKING:
    from ruleloop_plugins.documents.blending import Embedded, Patience

# Up to this many files are looked at before every search. More are looked at behind the searches, now and then.
_FEW_FILES = 100
_LOOK_SECONDS = 2.0


class Library:
    def __init__(self, patterns: Sequence[str], files: Files, patience: Patience | None = None) -> None:
        self._patience = patience
        self._embedding: tuple[Snapshot, asyncio.Task[Embedded]] | None = None
        self._patterns = patterns
        self._files = files
        self._folder = files.folder.resolve()
        self._snapshot: Snapshot | None = None
        self._refreshing: asyncio.Task[Snapshot] | None = None
        self._looked = 0.0
        self._stop = Event()
        self._exits = ExitStack()

    async def search(self, query: str) -> list[dict[str, Any]]:
        snapshot = self._snapshot
        if snapshot is None or len(snapshot.files) <= _FEW_FILES or not snapshot.is_untouched:
            # A search that runs out of time leaves the indexing to go on.
            snapshot = await asyncio.shield(self._refresh())
        elif time.monotonic() - self._looked > _LOOK_SECONDS:
            self._refresh()
        if all(file.problem for file in snapshot.files.values()):
            problem = next((file.problem for file in snapshot.files.values()), None)
            raise ToolError("no_documents", problem or f"No document matches {', '.join(self._patterns)}.")
        hits = await asyncio.to_thread(best_passages, snapshot.searcher, query)

        async def blend() -> list[dict[str, Any]]:
            return await asyncio.to_thread((await self._embedded(snapshot, _unheard)).blend, query, hits)

        return await self._patience.blended(blend, hits) if self._patience else hits

    async def index(self, progress: Progress) -> dict[str, Any]:
        """Bring the index up to date now, and say what it holds."""
        try:
            snapshot = await self._refresh(progress)
        except ToolError:
            snapshot = await self._refresh(progress)
        if self._patience:
            await self._embedded(snapshot, progress)
        return {
            "files": sum(not file.problem for file in snapshot.files.values()),
            "passages": sum(file.passages for file in snapshot.files.values()),
            "changed": snapshot.changed,
            "problems": [file.problem for file in snapshot.files.values() if file.problem],
        }

    async def aclose(self) -> None:
        """What has been indexed so far is kept."""
        self._stop.set()
        if self._refreshing:
            await asyncio.wait([self._refreshing])
        if self._embedding:
            await asyncio.wait([self._embedding[1]])
        self._exits.close()

    async def _embedded(self, snapshot: Snapshot, progress: Progress) -> Embedded:
        """The work goes on when a search stops waiting for it, and an earlier snapshot's is finished first."""
        while self._embedding and not self._embedding[1].done():
            await asyncio.wait([self._embedding[1]])
        if not self._embedding or self._embedding[0] is not snapshot or self._embedding[1].exception():
            task = asyncio.create_task(asyncio.to_thread(self._embed, snapshot, progress))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Unread, asyncio would log it.
            self._embedding = snapshot, task
        return await asyncio.shield(self._embedding[1])

    def _embed(self, snapshot: Snapshot, progress: Progress) -> Embedded:
        from ruleloop_plugins.documents.vectors import embed_documents

        assert self._patience
        return embed_documents(self._patience.model, all_passages(snapshot.searcher), self._home, self._stop, progress)

    def _refresh(self, progress: Progress | None = None) -> asyncio.Task[Snapshot]:
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(asyncio.to_thread(self._current, progress))
            self._refreshing.add_done_callback(partial(self._rebuild_if_damaged, progress))
        return self._refreshing

    def _rebuild_if_damaged(self, progress: Progress | None, task: asyncio.Task[Snapshot]) -> None:
        error = None if task.cancelled() else task.exception()
        if isinstance(error, ToolError) and not self._stop.is_set():
            self._refresh(progress)

    def _current(self, progress: Progress | None) -> Snapshot:
        last, seen = self._snapshot, stamps(self._patterns, self._folder)
        if not (last and last.is_untouched and seen == {path: file.stamp for path, file in last.files.items()}):
            try:
                last = update(self._home, self._files, seen, self._stop, progress or _unheard, existed=bool(last))
            except BaseException:
                self._snapshot = None
                raise
            for path, file in last.files.items():
                if file.problem and not progress:
                    ruleloop.warn("document left out", component="documents", file=path, why=file.problem)
        self._snapshot, self._looked = last, time.monotonic()
        return last

    @cached_property
    def _home(self) -> Path:
        """In the cache, or else somewhere for this run. Another way of cutting or indexing gives another name."""
        code = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
        name = sha256(repr((self._folder, sorted(self._patterns), version("tantivy"), code)).encode()).hexdigest()
        with suppress(OSError):
            indexes = ruleloop.cache_folder() / "documents"
            indexes.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(indexes, os.W_OK):
                return indexes / name[:32]
        return Path(self._exits.enter_context(TemporaryDirectory(prefix="ruleloop-")), "index")


def _unheard(done: int, total: int) -> None:
    """Nobody watches an index being built for a conversation."""
