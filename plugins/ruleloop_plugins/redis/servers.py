"""The servers that RULELOOP_REDIS names. One that fails is left alone until it answers again."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from ruleloop import RuleloopError, warn

FAULTS = (RedisError, OSError)

_PATIENCE_SECONDS = 0.25
_LONG_PATIENCE_SECONDS = 5.0
_REST_SECONDS = 5.0
_ENTRY = re.compile(r"(?:([^:=]+):?=)?(.*)", re.DOTALL)
_EXAMPLE = "Write redis://HOST:6379/0, or several such as trade:=redis://HOST,redis://OTHER."


class Server:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.name = parts.netloc.rpartition("@")[2] + parts.path
        # The client takes a database that is no number for 0, and meets an unknown option only as it connects.
        if parts.scheme != "unix" and not (parts.hostname and re.fullmatch(r"/?\d*", parts.path)):
            raise ValueError
        pool = BlockingConnectionPool.from_url(url)
        # The client's own time-out rests on `wait_for`, which in Python 3.11 can swallow a cancellation.
        pool.connection_kwargs["socket_timeout"] = None
        pool.connection_class(**pool.connection_kwargs)
        self.client = Redis.from_pool(pool)
        self._resting: asyncio.Task[None] | None = None

    async def ask(self, *command: str | bytes | float) -> Any:
        """None, if there is no answer at once."""
        if self._resting:
            return None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await self.client.execute_command(*command)  # type: ignore[no-untyped-call]
        except FAULTS as error:
            self.rest(error)
            return None

    async def delete_all(self, prefix: str) -> None:
        cursor = None
        while cursor != 0:
            cursor, keys = await self.ask("SCAN", cursor or 0, "MATCH", f"{prefix}*", "COUNT", 1000) or (0, ())
            if keys:
                await self.ask("UNLINK", *keys)

    def rest(self, error: Exception) -> None:
        if not self._resting:
            warn("Redis is left out until it answers", component="redis", server=self.name, error=type(error).__name__)
            self._resting = asyncio.create_task(self._await_return())

    async def rested(self) -> None:
        if self._resting:
            await asyncio.wait([self._resting])

    async def close(self) -> None:
        if self._resting:
            self._resting.cancel()
            await self.rested()
        with suppress(*FAULTS):
            await self.client.aclose()

    async def _await_return(self) -> None:
        """It tries a write, since a Redis that is full or a replica still answers PING."""
        while self._resting:
            await asyncio.sleep(_REST_SECONDS)
            with suppress(*FAULTS):
                await patiently(self.client.set("ruleloop:probe", "", ex=1))
                warn("Redis answers again", component="redis", server=self.name)
                self._resting = None


async def patiently(command: Awaitable[Any]) -> Any:
    """For a command that no turn waits for."""
    async with asyncio.timeout(_LONG_PATIENCE_SECONDS):
        return await command


def read_servers(setting: str) -> dict[str, Server]:
    """By session prefix, less its colon. The one for all other sessions is under "". An error quotes no URL."""
    by_url: dict[str, Server] = {}
    by_prefix: dict[str, Server] = {}
    for position, entry in enumerate(setting.split(","), 1):
        prefix, url = _ENTRY.findall(entry.strip())[0]
        if prefix in by_prefix:
            sessions = f'the prefix "{prefix}:"' if prefix else "sessions without a listed prefix"
            raise RuleloopError(f"RULELOOP_REDIS names two servers for {sessions}.")
        try:
            by_prefix[prefix] = by_url[url] = by_url.get(url) or Server(url)
        except (ValueError, TypeError, RedisError):
            raise RuleloopError(f"Entry {position} of RULELOOP_REDIS is not a Redis URL. {_EXAMPLE}") from None
    return by_prefix
