"""Wakes the sessions that are due, for as long as an Agent runs. A store leaves out those that workers have in hand."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ruleloop.errors import StoreError
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.stores import Store

# Another process's timers are found this soon. The Agent's own wake it on time.
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5.0
_AT_ONCE = 256


class Timers:
    def __init__(self, store: Store, ruleset: str, wake: Callable[[str], asyncio.Future[Any]]) -> None:
        self._store = store
        self._ruleset = ruleset
        self._wake = wake
        self._waking: set[str] = set()
        self._next_sweep = 0.0
        self._nudge = asyncio.Event()
        self._loop: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """What fell due while no Agent ran is under way when this returns."""
        await self._sweep()
        self._loop = asyncio.create_task(self._run())

    def stop(self) -> None:
        if self._loop:
            self._loop.cancel()

    def expect(self, due: float) -> None:
        if due < self._next_sweep:
            self._nudge.set()

    async def _run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._next_sweep - time.time()):
                    await self._nudge.wait()
            self._nudge.clear()
            try:
                await self._sweep()
            except StoreError as error:
                warn("timers cannot be read", component="timers", error=str(error))
                self._next_sweep = time.time() + _RETRY_SECONDS

    async def _sweep(self) -> None:
        now = time.time()
        self._next_sweep = now + _POLL_SECONDS
        limit = len(self._waking) + _AT_ONCE
        due = await self._store.due(self._ruleset, self._next_sweep, limit)
        for summary in due:
            assert summary.due is not None
            if summary.due > now:
                self._next_sweep = summary.due
                return
            if summary.session not in self._waking:
                self._waking.add(summary.session)
                self._wake(summary.session).add_done_callback(partial(self._woken, summary.session))
        if len(due) >= _AT_ONCE:
            self._next_sweep = now + _POLL_SECONDS / 25

    def _woken(self, session: str, visit: asyncio.Future[Any]) -> None:
        if visit.cancelled() or visit.exception() is None:
            self._waking.discard(session)
        else:
            warn("timer failed", component="timers", session=session, error=type(visit.exception()).__name__)
            asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._waking.discard, session)
