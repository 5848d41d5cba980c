"""One connection, shared by every session of an event loop: writes that come together commit together."""

from __future__ import annotations

import asyncio
import random
import sqlite3
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ruleloop import StoreError

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

BUSY_SECONDS = 20.0


class _Write(NamedTuple):
    work: Work[Any]
    synced: bool
    done: asyncio.Future[Any]


class Database:
    """Runs on the loop's own thread, since a hop to another costs as much as a commit, and never waits there."""

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._db = sqlite3.connect(path, timeout=0, isolation_level=None)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        self._synced: bool | None = None
        self._queue: list[_Write] = []
        self._flusher: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        self._db.close()

    async def run(self, work: Work[T]) -> T:
        """Run `work` now, and again for as long as another process has the file locked."""
        give_up = None
        while True:
            try:
                return work(self._db)
            except sqlite3.Error as error:
                give_up = give_up or time.monotonic() + BUSY_SECONDS
                if not _is_busy(error) or time.monotonic() > give_up:
                    raise self._failure(error) from error
            await asyncio.sleep(random.uniform(0.0005, 0.003))

    async def write(self, work: Work[T], *, synced: bool = False, alone: bool = False) -> T:
        """Run `work` in a transaction. Unless `alone`, wait one turn of the loop for others to share it."""
        if alone and not self._flusher:
            result: T = (await self.run(lambda _: self._transact([work], synced)))[0]
            return result
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Write(work, synced, done))
        self._flusher = self._flusher or asyncio.create_task(self._flush())
        return await done

    async def _flush(self) -> None:
        try:
            while self._queue:
                batch, self._queue = self._queue, []
                await self._commit(batch)
        finally:
            self._flusher = None

    async def _commit(self, batch: list[_Write]) -> None:
        works, synced = [write.work for write in batch], any(write.synced for write in batch)
        try:
            results = await self.run(lambda _: self._transact(works, synced))
        except Exception as error:
            if len(batch) > 1 and not _is_busy(error.__cause__):
                for write in batch:  # One writer's fault must not fail the others.
                    await self._commit([write])
                return
            for write in batch:
                if not write.done.cancelled():
                    write.done.set_exception(error)
        else:
            for write, result in zip(batch, results, strict=True):
                if not write.done.cancelled():
                    write.done.set_result(result)

    def _transact(self, works: list[Work[Any]], synced: bool) -> list[Any]:
        db = self._db
        if synced != self._synced:
            # An unsynced transaction still survives the process, and reaches the disk with the next synced one.
            db.execute("PRAGMA synchronous = FULL" if synced else "PRAGMA synchronous = NORMAL")
            self._synced = synced
        db.execute("BEGIN IMMEDIATE")
        try:
            results = [work(db) for work in works]
            db.execute("COMMIT")
        except BaseException:
            db.rollback()
            raise
        return results

    def _failure(self, error: sqlite3.Error) -> StoreError:
        return StoreError(f"The store at {self._path} failed: {error}.")


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
