"""Runs each visit to a session in a task of its own, under the session's lease."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ruleloop.errors import Overtaken
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.events import Watcher
from ruleloop.runtime.messages import Message
from ruleloop.runtime.models.streaming import Stream
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.privacy.vault import Vault, refers_to_vault
from ruleloop.runtime.storing.entries import Turn
from ruleloop.runtime.visits import Visit

_CROWD = 4

T = TypeVar("T")
Act = Callable[[Visit], Awaitable[T]]


@dataclass(slots=True)
class Host:
    """`on_due` hears when, by the real clock, a turn has left its session something to do.

    Cancelling a future that it returns only stops the waiting.
    """

    rules: Ruleset
    outside: Outside
    watch: Watcher | None
    explains: bool
    on_due: Callable[[float], None]
    _loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    _running: dict[asyncio.Future[Any], asyncio.Task[None]] = field(default_factory=dict)

    @property
    def is_crowded(self) -> bool:
        """Whether enough visits are under way for `give_way` to pay."""
        return len(self._running) > _CROWD

    def answer(self, message: Message, stream: Stream | None = None, after: int | None = None) -> asyncio.Future[Turn]:
        return self.visit(message.session, lambda visit: visit.answer(message, stream, after), None, message)

    def visit(
        self, session: str, act: Act[T], signal: str | None = None, message: Message | None = None
    ) -> asyncio.Future[T]:
        done = self._loop.create_future()
        # Not by the loop's factory, since an eager one might finish the task before it is listed.
        self._running[done] = asyncio.Task(self._deliver(done, session, act, signal, message), loop=self._loop)
        return done

    async def drain(self) -> None:
        try:
            if self._running:
                await asyncio.wait(self._running.values())
        finally:
            for done, task in self._running.items():
                task.cancel()
                done.cancel()
            if self._running:
                await asyncio.wait(self._running.values())  # They give up their leases while the store is open.

    async def _deliver(self, done: asyncio.Future[Any], *visit: Any) -> None:
        """What `asyncio.shield` does, with two callbacks fewer."""
        try:
            result = await self._under_lease(*visit)
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            done.cancel()
            raise
        except BaseException as error:
            if not done.done():
                done.set_exception(error)
        else:
            if not done.done():
                done.set_result(result)
        finally:
            del self._running[done]

    async def _under_lease(self, session: str, act: Act[T], signal: str | None, message: Message | None) -> T:
        store = self.outside.store
        tentative = store.glance(session, message.id) if message else None
        lease = tentative or await store.acquire(session, signal)
        try:
            while True:
                try:
                    refers = any(map(refers_to_vault, lease.records))
                    if refers and tentative:
                        await tentative.secure()  # The vault is read apart from the records, and must match them.
                    vault = await Vault.of(store, session) if refers or self.rules.masked else Vault()
                    return await act(Visit(self, session, lease, vault, tentative))
                except Overtaken:
                    tentative = None  # The visit has left no mark, and starts again from what the other wrote.
        finally:
            await lease.release()
