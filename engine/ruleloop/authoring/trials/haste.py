"""An event loop that never waits, so that time-outs and back-off run as they really do, in no time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from selectors import DefaultSelector, SelectorKey
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class HastyLoop(asyncio.SelectorEventLoop):
    """With nothing else to do, it skips to its next timer."""

    def __init__(self) -> None:
        self._skipper = _Skipper()
        super().__init__(self._skipper)

    def time(self) -> float:
        return super().time() + self._skipper.skipped

    def run_in_executor(self, executor: Any, func: Callable[[*Ts], T], *args: *Ts) -> asyncio.Future[T]:
        """A thread at work would look like nothing to do, and be timed out."""

        async def here() -> T:
            return func(*args)

        return self.create_task(here())


class _Skipper(DefaultSelector):
    skipped = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[SelectorKey, int]]:
        self.skipped += timeout or 0
        return super().select(timeout and 0)
