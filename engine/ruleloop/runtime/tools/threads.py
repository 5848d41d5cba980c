"""A bounded pool for one tool's blocking action."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

THREADS = 64


class Pool:
    """Unlike the standard pool's, these threads are daemons: an action that hangs cannot keep the process alive.

    Take one of the `slots` before `start`. The caller gives it back,
    and so knows the outcome before the next call can start.
    """

    def __init__(self, name: str) -> None:
        self.slots = asyncio.Semaphore(THREADS)
        self._name = name
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()
        self._threads = 0
        self._running: dict[asyncio.Future[Any], bool] = {}
        self._results: deque[tuple[asyncio.Future[Any], Any]] = deque()
        self._is_reported = False

    def start(self, job: Callable[[], Any]) -> asyncio.Future[Any]:
        if len(self._running) == self._threads:
            Thread(target=self._work, name=f"ruleloop {self._name}", daemon=True).start()
            self._threads += 1
        done = self._loop.create_future()
        self._running[done] = False
        self._jobs.put((partial(copy_context().run, job), done))
        return done

    def give_back(self, done: asyncio.Future[Any] | None) -> None:
        """An action that is still running keeps its slot until it returns."""
        if done in self._running:
            self._running[done] = True
        else:
            self.slots.release()

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        for job, done in iter(self._jobs.get, None):
            self._results.append((done, job()))
            if not self._is_reported:  # Waking the loop costs more than a quick action, so results share a wake.
                self._is_reported = True
                with suppress(RuntimeError):  # The loop closed while the action ran.
                    self._loop.call_soon_threadsafe(self._finish)

    def _finish(self) -> None:
        self._is_reported = False
        while self._results:
            done, result = self._results.popleft()
            if self._running.pop(done):
                self.slots.release()
            if not done.cancelled():
                done.set_result(result)
