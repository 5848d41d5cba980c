"""Sliding windows, counted in one step in Redis, and in the store as well so that they outlive it.

Redis numbers the occurrences for as long as it has all that the store has. A turn does not wait for the store if the
two agreed within the last second, and the limit is still far off.
"""

from __future__ import annotations

import asyncio
import secrets
from typing import TYPE_CHECKING

from ruleloop import Store

if TYPE_CHECKING:
    from ruleloop_plugins.redis.servers import Server

_NOTE = """
local since, at, oldest, member = unpack(ARGV)
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('DEL', KEYS[2]) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', oldest)
redis.call('ZADD', KEYS[1], at, member)
redis.call('EXPIRE', KEYS[1], 300)
return {redis.call('ZCOUNT', KEYS[1], '(' .. since, at), redis.call('EXISTS', KEYS[2])}"""
_COMPARE = """
local since, at, stored = unpack(ARGV)
if redis.call('ZCOUNT', KEYS[1], '(' .. since, at) >= tonumber(stored) then
    return redis.call('SET', KEYS[2], '', 'PX', 1000)
end
redis.call('DEL', KEYS[2])"""


class Counters:
    def __init__(self, store: Store, server: Server) -> None:
        self._store = store
        self._server = server
        self._storing: set[asyncio.Task[int]] = set()

    async def count(
        self, namespace: str, limit: int, key: str, at: float, since: float, keep: float, owner: str | None
    ) -> int:
        window = (2, namespace + key, f"{namespace}{key}:agreed", since, at)
        count, agreed = await self._server.ask("EVAL", _NOTE, *window, at - keep, secrets.token_bytes(8)) or (0, False)

        async def store() -> int:
            stored = await self._store.count(key, at, since, keep, owner)
            return count if count and await self._server.ask("EVAL", _COMPARE, *window, stored) else stored

        storing = asyncio.create_task(store())
        self._storing.add(storing)
        storing.add_done_callback(self._forget)
        return count if agreed and count <= limit // 2 else await storing

    async def flush(self) -> None:
        if self._storing:
            await asyncio.wait(self._storing)

    def _forget(self, storing: asyncio.Task[int]) -> None:
        self._storing.discard(storing)
        if not storing.cancelled():
            storing.exception()  # A store that fails here fails the turn's commit too, which reports it.
