"""A store with Redis in front of it. The store still holds everything, and Redis only short-lived copies."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ruleloop import Lease, Store, TentativeLease
from ruleloop_plugins.redis.counters import Counters
from ruleloop_plugins.redis.erasures import Erasures

if TYPE_CHECKING:
    from ruleloop_plugins.redis.servers import Server

_ANSWERS = ("cache:", "route:")
_COPY_SECONDS = 300

# A turn runs in the task that took its session's lease.
_session: ContextVar[str] = ContextVar("session", default="")


class RedisFront:
    """Counts and memory can span sessions, so they go to the server without a prefix."""

    def __init__(self, store: Store, servers: Mapping[str, Server]) -> None:
        self._store = store
        self._servers = servers
        self._common = servers.get("")
        self._erasures = Erasures(store)
        self._counters = self._common and Counters(store, self._common)
        # Not `__getattr__`, which `isinstance` ignores when it asks whether a store has queues.
        for name in dir(type(store)):
            if not name.startswith("_") and not hasattr(self, name):
                setattr(self, name, getattr(store, name))

    async def close(self) -> None:
        if self._counters:
            await self._counters.flush()
        for server in set(self._servers.values()):
            await server.close()
        await self._store.close()

    async def acquire(self, session: str, signal: str | None = None) -> Lease:
        _session.set(session)
        return await self._store.acquire(session, signal)

    def glance(self, session: str, message_id: str | None) -> TentativeLease | None:
        _session.set(session)
        return self._store.glance(session, message_id)

    async def get(self, key: str) -> bytes | None:
        if not (key.startswith(_ANSWERS) and (server := self._server_of(_session.get()))):
            return await self._store.get(key)
        name = await self._erasures.namespace() + key
        value: bytes | None = await server.ask("GET", name)
        if value is None and (value := await self._store.get(key)):
            await server.ask("SET", name, value, "EX", _COPY_SECONDS)
        return value

    async def put(self, key: str, value: bytes, keep: float | None = None, owner: str | None = None) -> None:
        if key.startswith(_ANSWERS) and (server := self._server_of(_session.get())):
            await server.ask("SET", await self._erasures.namespace() + key, value, "EX", _COPY_SECONDS)
        await self._store.put(key, value, keep, owner)

    async def copy(self, key: str) -> bytes | None:
        return await self._common.ask("GET", await self._erasures.namespace() + key) if self._common else None

    async def keep_copy(self, key: str, value: bytes) -> None:
        if self._common:
            await self._common.ask("SET", await self._erasures.namespace() + key, value, "EX", _COPY_SECONDS)

    async def count_towards(self, limit: int, key: str, at: float, since: float, keep: float, owner: str | None) -> int:
        if not self._counters:
            return await self._store.count(key, at, since, keep, owner)
        return await self._counters.count(await self._erasures.namespace(), limit, key, at, since, keep, owner)

    async def erase(self, user: str) -> None:
        if self._counters:
            await self._counters.flush()
        namespace = await self._erasures.erase(user)
        for server in set(self._servers.values()):
            for prefix in filter(None, (namespace, "ruleloop:refused:")):
                await server.delete_all(prefix)

    async def follow(self, ruleset: str, receive: Callable[[Mapping[str, Any]], Awaitable[object]]) -> None:
        async with asyncio.TaskGroup() as feeds:
            for server in set(self._servers.values()):
                from ruleloop_plugins.redis.events import Feed  # Without servers, the client may not be installed.

                feeds.create_task(Feed(server, ruleset, receive, self._erasures, self._server_of).follow())

    def _server_of(self, session: str) -> Server | None:
        prefix, colon, _ = session.partition(":")
        return self._servers.get(prefix if colon else "", self._common)
