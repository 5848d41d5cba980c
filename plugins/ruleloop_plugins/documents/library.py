"""One set of documents, whose index is kept up to date in a thread while conversations go on."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

import ruleloop
from ruleloop import Archive, Files, StoreError, ToolError
from ruleloop_plugins.documents.finding import stamps
from ruleloop_plugins.documents.index import Progress, Snapshot, update
from ruleloop_plugins.documents.ranking import all_passages, best_passages
from ruleloop_plugins.documents.reading import cut_document
from ruleloop_plugins.documents.sharing import Shared, method

if TYPE_CHECKING:
    from ruleloop_plugins.documents.blending import Embedded, Patience

T = TypeVar("T")

# Up to this many files are looked at before every search. More are looked at behind the searches, now and then.
_FEW_FILES = 100
_LOOK_SECONDS = 2.0
# How often the store is told that these documents are still searched, and is given again any that it has lost.
_HOLD_SECONDS = 60.0


class Library:
    def __init__(
        self, patterns: Sequence[str], files: Files, patience: Patience | None = None, archive: Archive | None = None
    ) -> None:
        self._shared = Shared(archive, files) if archive else None
        self._holding: asyncio.Task[object] | None = None
        self._held = time.monotonic()
        self._patience = patience
        self._embedding: tuple[Snapshot, asyncio.Task[Embedded]] | None = None
        self._lost_vectors = False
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
        self._hold_if_due(snapshot)
        hits = await asyncio.to_thread(best_passages, snapshot.searcher, query)

        async def blend() -> list[dict[str, Any]]:
            embedded = await self._embedded(snapshot, _unheard)
            try:
                return await asyncio.to_thread(embedded.blend, query, hits)
            except StoreError:
                self._lost_vectors = True
                raise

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
            "changed": self._shared.cut if self._shared else snapshot.changed,
            "problems": [file.problem for file in snapshot.files.values() if file.problem],
        }

    async def aclose(self) -> None:
        """What has been indexed so far is kept."""
        self._stop.set()
        for task in (self._refreshing, self._holding, self._embedding[1] if self._embedding else None):
            if task:
                await asyncio.wait([task])
        self._exits.close()

    async def _embedded(self, snapshot: Snapshot, progress: Progress) -> Embedded:
        """The work goes on when a search stops waiting for it, and an earlier snapshot's is finished first."""
        while self._embedding and not self._embedding[1].done():
            await asyncio.wait([self._embedding[1]])
        last, self._lost_vectors = None if self._lost_vectors else self._embedding, False
        if not last or last[0] is not snapshot or last[1].exception():
            last = self._embedding = snapshot, _in_thread(partial(self._embed, snapshot, progress))
        return await asyncio.shield(last[1])

    def _embed(self, snapshot: Snapshot, progress: Progress) -> Embedded:
        from ruleloop_plugins.documents.vectors import embed_beside_index, embed_in_store
        from ruleloop_plugins.meaning import unrelated

        assert self._patience
        encoder, passages = self._patience.model.encoder(), all_passages(snapshot.searcher)
        if not self._shared:
            return embed_beside_index(encoder, passages, self._home, self._stop, progress)
        names = self._shared.hold(snapshot.files, self._stop, progress)
        embeddings = self._shared.archive.embeddings(names, encoder.identity, unrelated(encoder).shape[1])
        return embed_in_store(encoder, passages, embeddings, self._stop, progress)

    def _hold_if_due(self, snapshot: Snapshot) -> None:
        if (
            self._shared
            and time.monotonic() - self._held > _HOLD_SECONDS
            and (not self._holding or self._holding.done())
        ):
            self._held = time.monotonic()
            self._holding = _in_thread(partial(self._shared.hold, snapshot.files, self._stop, _unheard))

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
            cut, heard = self._shared.read if self._shared else cut_document, progress or _unheard
            try:
                last = update(self._home, self._files, cut, seen, self._stop, heard, existed=bool(last))
                if self._shared and not self._stop.is_set():
                    self._shared.hold(last.files, self._stop, heard)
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
        name = sha256(repr((self._folder, sorted(self._patterns), version("tantivy"), method())).encode()).hexdigest()
        with suppress(OSError):
            indexes = ruleloop.cache_folder() / "documents"
            indexes.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(indexes, os.W_OK):
                return indexes / name[:32]
        return Path(self._exits.enter_context(TemporaryDirectory(prefix="ruleloop-")), "index")


def _in_thread(work: Callable[[], T]) -> asyncio.Task[T]:
    task = asyncio.create_task(asyncio.to_thread(work))
    task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Unread, asyncio would log it.
    return task


def _unheard(done: int, total: int) -> None:
    """Nobody watches an index being built for a conversation."""
