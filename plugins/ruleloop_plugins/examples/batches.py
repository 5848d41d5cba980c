"""Gathers the messages that arrive while a model is busy, so that it takes them in one go."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

BATCH = 64


@dataclass(slots=True)
class _Job(Generic[T]):
    text: str
    outcome: tuple[T] | Exception | None = None
    wanted: bool = True


class Batches(Generic[T]):
    """A message that comes alone waits for no other. `worker` has one thread, and may serve several event loops."""

    def __init__(self, worker: Executor) -> None:
        self._worker = worker
        self._waiting: deque[_Job[T]] = deque()

    async def ask(self, work: Callable[[Sequence[str]], Sequence[T]], text: str) -> T:
        job = _Job[T](text)
        self._waiting.append(job)
        try:
            while job.outcome is None:
                await asyncio.get_running_loop().run_in_executor(self._worker, self._take_turn, work, job)
        finally:
            job.wanted = False
        if isinstance(job.outcome, Exception):
            raise job.outcome
        return job.outcome[0]

    def _take_turn(self, work: Callable[[Sequence[str]], Sequence[T]], mine: _Job[T]) -> None:
        batch: list[_Job[T]] = []
        while mine.outcome is None and self._waiting and len(batch) < BATCH:
            if (job := self._waiting.popleft()).wanted:
                batch.append(job)
        try:
            for job, result in zip(batch, work([job.text for job in batch]) if batch else (), strict=True):
                job.outcome = (result,)
        except Exception as error:
            for job in batch:
                job.outcome = error
