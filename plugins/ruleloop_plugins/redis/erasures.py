"""Erasure rests on the store alone, since Redis may be down at the time and come back with all that it held.

Every copy's key is in a namespace that the store names, and an erasure names a new one. Events from before an
erasure are told by a digest of whom it was for.
"""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Iterable
from hashlib import sha256
from math import inf

from ruleloop import Belonging, Store, of_session, of_user
from ruleloop_plugins.redis import NAMESPACE

EVENT_DAYS = 7

_FRESH_SECONDS = 0.5


class Erasures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._namespace = ""
        self._read_at = -inf
        self._reading = asyncio.Lock()

    async def namespace(self) -> str:
        """Ask for it before reading what is to be copied."""
        async with self._reading:
            if (now := time.monotonic()) > self._read_at + _FRESH_SECONDS:
                self._namespace, self._read_at = await self._named() or await self._rename(), now
        return self._namespace

    async def erase(self, user: str) -> str | None:
        """Returns the old namespace, once no process reads from it."""
        for owner in (of_user(user), *(of_session(each.session) for each in await self._store.sessions(user=user))):
            await self._store.put(_key(owner), b"%f" % time.time(), EVENT_DAYS * 86_400)
        await self._store.erase(user)
        old = await self._named()
        await self._rename()
        await asyncio.sleep(_FRESH_SECONDS)
        return old

    async def since(self, moment: float, owners: Iterable[str]) -> bool:
        """Whether any of these was erased after that moment."""
        erased = [await self._store.get(_key(owner)) for owner in owners]
        return any(at and float(at) >= moment for at in erased)

    async def _named(self) -> str | None:
        return (await self._store.belongings(NAMESPACE)).get(NAMESPACE)

    async def _rename(self) -> str:
        name = f"ruleloop:copies:{secrets.token_hex(8)}:"
        await self._store.change([Belonging(NAMESPACE, NAMESPACE, name)])
        return name


def _key(owner: str) -> str:
    return "erased:" + sha256(owner.encode()).hexdigest()
