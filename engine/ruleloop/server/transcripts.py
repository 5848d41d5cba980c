"""Finds the session and the message id of a chat request, which has neither: it repeats all that was said.

Two short-lived notes in the store do it. One ties a request to the id that it was given, so that a retry gets the
same. The other lists the sessions that stand at the end of a transcript, and each is handed out once, so that people
who have said and heard the same words still have a conversation each.
"""

from __future__ import annotations

import hmac
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from msgspec import json

from ruleloop.runtime.codec import digest_value
from ruleloop.runtime.messages import Message, new_seed
from ruleloop.stores import Store, of_user

# Each try renews it. The official SDKs give up on a try after ten minutes.
_RETRY_SECONDS = 15 * 60.0
_CONVERSATION_SECONDS = 7 * 24 * 3600.0
_SAME_TRANSCRIPTS = 1000


@dataclass(frozen=True, slots=True)
class Transcript:
    """`earlier` is what was said before the `message`, and `session` the one that the caller named, if any.

    Notes are filed under keyed digests, since the words may hold what a filter masks.
    """

    store: Store
    secret: str
    ruleset: str
    earlier: tuple[tuple[str, str], ...]
    message: Message
    session: str | None

    async def place(self, is_retry: Callable[[], Awaitable[bool]]) -> tuple[str, str]:
        """The session and the id."""
        message = self.message
        if message.id and (self.session or not self.earlier):
            return message.session, message.id
        asked = self._key("asked", self.session, message.id or [self.earlier, message.text, message.fields])
        async with self._holding(asked):
            before = await self._read(asked)
            if before and (message.id or await is_retry()):
                place = before
            elif session := self.session or await self._claim():
                place = [session, message.id or new_seed()]
            else:
                # With nobody left at that point, the same words once more are a client's "regenerate".
                place = before if before and self.earlier else [new_seed(), message.id or new_seed()]
            await self._write(asked, place, _RETRY_SECONDS)
        return place[0], place[1]

    async def extend(self, session: str, reply: str) -> None:
        """Note where the session now stands: once, however many tries are given this reply."""
        if self.session:
            return
        key = self._key("after", [*self.earlier, ("user", self.message.text), ("assistant", reply.strip())])
        if await self.store.count(self._key("told", key, session), 0, -1, _RETRY_SECONDS, self._owner) == 1:
            async with self._holding(key):
                await self._write(key, [*await self._read(key), session][-_SAME_TRANSCRIPTS:], _CONVERSATION_SECONDS)

    async def _claim(self) -> str | None:
        if not self.earlier:
            return None
        key = self._key("after", self.earlier)
        async with self._holding(key):
            sessions = await self._read(key)
            if sessions:
                await self._write(key, sessions[:-1], _CONVERSATION_SECONDS if sessions[:-1] else _RETRY_SECONDS)
        return sessions[-1] if sessions else None

    @asynccontextmanager
    async def _holding(self, key: str) -> AsyncIterator[None]:
        """A lease that commits nothing is a lock across every server."""
        lease = await self.store.acquire(key)
        try:
            yield
        finally:
            await lease.release()

    async def _read(self, key: str) -> list[str]:
        return json.decode(await self.store.get(key) or b"[]", type=list[str])

    async def _write(self, key: str, names: list[str], seconds: float) -> None:
        await self.store.put(key, json.encode(names), seconds, self._owner)

    def _key(self, *parts: Any) -> str:
        content = digest_value(self.ruleset, self.message.user, *parts).encode()
        return "chat:" + hmac.digest(os.fsencode(self.secret), content, "sha256").hex()[:32]

    @property
    def _owner(self) -> str | None:
        return self.message.user and of_user(self.message.user)
