"""The Agent: a ruleset, a store, and the turns under way."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from datetime import datetime
from typing import Any, Self, cast

from ruleloop.errors import MessageError, RuleloopError
from ruleloop.fronts import has_front
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.choosing.routing import prepare_routers
from ruleloop.runtime.events import Watcher
from ruleloop.runtime.hosting import Host
from ruleloop.runtime.messages import Message, check_message, read_message, read_name
from ruleloop.runtime.models.streaming import Stream
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.privacy import users
from ruleloop.runtime.queues.later import Queued
from ruleloop.runtime.stops import signal
from ruleloop.runtime.storing.audit import audit_trail
from ruleloop.runtime.storing.entries import Cause, Outcome, Turn
from ruleloop.runtime.storing.recordings import Exchange, read_feed, read_history
from ruleloop.runtime.storing.storage import DEFAULT_STORE, open_store
from ruleloop.runtime.storing.versions import keep_version
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.timers import Timers
from ruleloop.runtime.tools.runner import Request
from ruleloop.runtime.visits import Visit
from ruleloop.stores import Store, of_user


class Agent:
    """Answers messages by a ruleset, inside `async with`.

    The Agent owns each turn: cancelling `send` only stops the waiting, and leaving the block waits for the turns
    under way. Without `timers`, waits end only on `wake` or a later message, and no stream of events is read.
    `watch` hears all that turns do, and if it `explains`, why. An Agent that `borrows` its store finds it open, and
    leaves it so. Unless it `prepares` them in the background, routers are trained when first asked.
    """

    def __init__(
        self,
        rules: Ruleset,
        store: str | Store = DEFAULT_STORE,
        *,
        timers: bool = True,
        watch: Watcher | None = None,
        explains: bool = True,
        borrows: bool = False,
        prepares: bool = True,
    ) -> None:
        self.rules = rules
        self._store = store
        self._borrows = borrows
        self._prepares = prepares
        self._keeps_time = timers
        self._watch = watch
        self._explains = explains and watch is not None
        self._host: Host | None = None

    async def __aenter__(self) -> Self:
        if self._host:
            raise RuleloopError("This Agent is already open.")
        tracing.follow_application()
        async with AsyncExitStack() as exits:
            store = cast(Store, self._store)
            if not self._borrows:
                store = await exits.enter_async_context(open_store(self._store, self.rules.plugins))
            await keep_version(store, self.rules)
            outside = Outside(self.rules, store, self.settle_late)
            exits.push_async_callback(outside.toolbox.close)
            exits.push_async_callback(outside.libraries.close)
            exits.push_async_callback(outside.chats.close)
            self._timers = Timers(store, self.rules.name, lambda session: self._opened().visit(session, Visit.wake))
            self._host = Host(self.rules, outside, self._watch, self._explains, self._timers.expect)
            exits.push_async_callback(self._drain)
            if self._prepares:
                exits.callback(asyncio.create_task(prepare_routers(self.rules)).cancel)
            if self._keeps_time:
                await self._start_unprompted_work(store, exits)
            self._exits = exits.pop_all()
        return self

    async def _start_unprompted_work(self, store: Store, exits: AsyncExitStack) -> None:
        with tracing.tracer.continuing({}):  # It is no part of whichever trace opened the Agent.
            await self._timers.start()
            if has_front(store):
                exits.push_async_callback(_stop, asyncio.create_task(store.follow(self.rules.name, self.receive)))

    @property
    def store(self) -> Store:
        return self._opened().outside.store

    async def __aexit__(self, *exception: object) -> None:
        await self._exits.aclose()

    async def _drain(self) -> None:
        self._timers.stop()
        host, self._host = self._opened(), None
        await host.drain()

    async def send(
        self,
        text: str | None = None,
        *,
        session: str | None = None,
        user: str | None = None,
        id: str | None = None,
        fields: Mapping[str, Any] | None = None,
        timezone: str | None = None,
        address: str | None = None,
        now: datetime | str | None = None,
        event: str | None = None,
        data: Any = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Turn:
        """Answer a user's `text`, or deliver an `event`. The turn is on disk before it is returned."""
        name = self.rules.name
        message = check_message(name, text, event, data, session, user, id, fields, timezone, address, now)
        return await (self._stream(message, on_text) if on_text else self._opened().answer(message))

    async def receive(self, message: Mapping[str, Any], on_text: Callable[[str], None] | None = None) -> Turn:
        """`send`, for a message that came as JSON. `on_text` hears the reply grow: filtered, but provisional."""
        checked = read_message(message, self.rules.name)
        return await (self._stream(checked, on_text) if on_text else self._opened().answer(checked))

    async def _stream(self, message: Message, on_text: Callable[[str], None]) -> Turn:
        stream = Stream(self.rules, on_text)
        turn = await self._opened().answer(message, stream)
        stream.send(turn.reply)
        return turn

    async def receive_queued(self, message: Queued) -> Turn:
        """`receive`, for a message that nobody waits for."""
        with tracing.tracer.continuing(message.trace):
            answering = self._opened().answer(message, after=message.after)
        return await answering

    async def pause(self, session: str, task: str | None = None) -> Turn:
        """Hold one task, or all of a session's. One that is running stops before its next side effect."""
        return await self._request(session, "pause", task)

    async def resume(self, session: str, task: str | None = None) -> Turn:
        return await self._request(session, "resume", task)

    async def cancel(self, session: str, task: str | None = None) -> Turn:
        """End one task, or all of a session's. One that is running stops before its next side effect."""
        return await self._request(session, "cancel", task)

    async def settle(self, session: str, call: str | None = None, *, happened: bool) -> Turn:
        """Record how a call with an unknown outcome ended. `call` is its key or its tool, if there are several."""
        return await self._request(session, "settle", call, happened)

    async def wake(self, session: str, now: datetime | None = None) -> Turn | None:
        """Finish a session's interrupted work, and end the waits that are over by `now`."""
        moment = None if now is None else now.replace(tzinfo=now.tzinfo or self.rules.zone).timestamp()
        return await self._opened().visit(_named(session, "session"), lambda visit: visit.wake(moment))

    async def feed(self, session: str, after: int = 0) -> list[Turn]:
        """The replies that nobody was waiting for, such as a timer's, after the turn with that `number`."""
        return read_feed(await self.store.journal(_named(session, "session"), after))

    async def history(self, session: str) -> list[Exchange]:
        """What the user and the agent have said, since a breaker last cleared it."""
        return read_history(await self.store.journal(_named(session, "session")))

    async def audit(self, session: str) -> list[dict[str, Any]]:
        """Every change to the session's fields: who, when, and the value before and after."""
        return await audit_trail(self.store, _named(session, "session"))

    async def warm(self, user: str) -> None:
        """Load a user's memory ahead of their first message."""
        await self._opened().outside.shelf.facts(of_user(_named(user, "user")))

    async def memory(self, user: str) -> list[dict[str, Any]]:
        """What is remembered of a user, each fact with its history."""
        return await users.list_memory(self.store, _named(user, "user"))

    async def forget(self, user: str, field: str, per: object = None) -> int:
        """Remove a remembered field, or only its fact for `per`. Returns how many facts went."""
        return await users.forget(self.store, _named(user, "user"), field, per)

    async def erase(self, user: str) -> int:
        """Erase all that is kept of a user. Returns how many sessions went."""
        return await users.erase(self.store, _named(user, "user"))

    async def _request(self, session: str, cause: Cause, name: str | None, data: object = None) -> Turn:
        session, wanted = _named(session, "session"), signal(cause, name)
        return await self._opened().visit(session, lambda visit: visit.request(cause, name, data), wanted)

    def settle_late(self, request: Request, outcome: Outcome) -> None:
        """Settle a call by the outcome that came after its time-out."""
        if self._host:
            happened = outcome.reason in (None, "blocked")
            settling = self._host.visit(request.session, lambda visit: visit.request("settle", request.key, happened))
            settling.cancel()  # Nobody waits to hear how it went.

    def _opened(self) -> Host:
        if self._host is None:
            raise RuleloopError('This Agent is not open. Use it inside "async with".')
        return self._host


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


def _named(value: object, what: str) -> str:
    name = read_name(value, what)
    if name is None:
        raise MessageError(f"A {what} is needed.")
    return name
