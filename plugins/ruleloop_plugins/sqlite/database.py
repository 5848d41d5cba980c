"""One connection, shared by every session of an event loop: writes that come together commit together."""

from __future__ import annotations

import asyncio
import random
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from ruleloop import StoreError

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
_Write = tuple[Work[Any], bool, asyncio.Future[Any]]

BUSY_SECONDS = 20.0
_PATIENCE_TICKS = 10


class Database:
    """Runs on the loop's own thread, since a hop to another costs as much as a commit, and never waits there.

    A transaction is put off for a few turns of the loop while writers are `expected`, so that they share its sync.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        try:
            self._db = sqlite3.connect(path, timeout=0, isolation_level=None)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        self.expected: set[object] = set()
        self._is_peeking = False
        self._synced: bool | None = None
        self._queue: list[_Write] = []
        self._flusher: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        self._stop_peeking()
        self._db.close()

    async def run(self, work: Work[T]) -> T:
        """Run `work` now, and again for as long as another process has the file locked."""
        give_up = None
        while True:
            try:
                if self._is_peeking:
                    self._stop_peeking()
                return work(self._db)
            except sqlite3.Error as error:
                give_up = give_up or time.monotonic() + BUSY_SECONDS
                if not _is_busy(error) or time.monotonic() > give_up:
                    raise self._failure(error) from error
            await asyncio.sleep(random.uniform(0.0005, 0.003))

    def peek(self, query: str, parameters: Sequence[object]) -> Any:
        """A row as it was at some moment of this turn of the loop. Raises `sqlite3.Error`.

        Those who peek together share a transaction, and so the cost of its locks.
        """
        db = self._db
        if self.expected and not db.in_transaction:
            db.execute("BEGIN")
            self._is_peeking = True
            asyncio.get_running_loop().call_soon(self._stop_peeking)
        return db.execute(query, parameters).fetchone()

    def _stop_peeking(self) -> None:
        if self._is_peeking:
            self._is_peeking = False
            self._db.rollback()

    @property
    def is_idle(self) -> bool:
        return self._flusher is None

    def write(self, work: Work[T], *, synced: bool = False) -> Awaitable[T]:
        """Run `work` in a transaction, shared with all that is written in the same turn of the loop."""
        done: asyncio.Future[T] = asyncio.Future()
        self._queue.append((work, synced, done))
        self._flusher = self._flusher or asyncio.Task(self._flush())  # Never eager, whatever the loop's factory.
        return done

    def write_alone(self, work: Work[T], *, one_statement: bool) -> Awaitable[T]:
        """A synced write that has nobody to wait for. One statement is a transaction by itself."""

        def write(db: sqlite3.Connection) -> T:
            self._sync(True)
            return work(db) if one_statement else self._transact([work])[0]

        return self.run(write)

    @asynccontextmanager
    async def transaction(self, *, writes: bool) -> AsyncIterator[sqlite3.Connection]:
        """A synced transaction that may wait between its statements."""
        try:
            await self.run(lambda _: self._sync(True))
            await self.run(lambda db: db.execute("BEGIN IMMEDIATE" if writes else "BEGIN"))
            with self._db as db:
                yield db
        except sqlite3.Error as error:
            raise self._failure(error) from error

    async def _flush(self) -> None:
        try:
            while self._queue:
                for _ in range(_PATIENCE_TICKS):
                    if not self.expected:
                        break
                    await asyncio.sleep(0)
                batch, self._queue = self._queue, []
                await self._commit(batch)
        finally:
            self._flusher = None

    async def _commit(self, batch: Sequence[_Write]) -> None:
        works, synced, futures = zip(*batch, strict=True)

        def write(_: sqlite3.Connection) -> list[Any]:
            self._sync(any(synced))
            return self._transact(works)

        try:
            results = await self.run(write)
        except Exception as error:
            if len(batch) > 1 and not _is_busy(error.__cause__):
                for each in batch:  # One writer's fault must not fail the others.
                    await self._commit([each])
                return
            for done in futures:
                if not done.cancelled():
                    done.set_exception(error)
        else:
            for done, result in zip(futures, results, strict=True):
                if not done.cancelled():
                    done.set_result(result)

    def _sync(self, synced: bool) -> None:
        """An unsynced transaction still survives the process, and reaches the disk with the next synced one."""
        if synced != self._synced:
            self._db.execute("PRAGMA synchronous = FULL" if synced else "PRAGMA synchronous = NORMAL")
            self._synced = synced

    def _transact(self, works: Sequence[Work[T]]) -> list[T]:
        db = self._db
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
