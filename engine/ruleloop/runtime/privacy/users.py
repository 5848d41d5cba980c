"""What is kept of a user: listing it, removing a fact, and erasing it all."""

from __future__ import annotations

import asyncio
import time
from contextlib import AsyncExitStack
from typing import Any

from ruleloop.language import to_text
from ruleloop.runtime.knowing.facts import earlier_values, read_facts, removing
from ruleloop.runtime.privacy.vault import drop_from_memory
from ruleloop.runtime.stops import signal
from ruleloop.runtime.storing.codec import decode
from ruleloop.stores import Store, of_user


async def list_memory(store: Store, user: str) -> list[dict[str, Any]]:
    """Each fact that is held, with its earlier values. One that has `expired` is no longer recalled."""
    listed = []
    for fact in await read_facts(store, of_user(user)):
        history = [old.to_json(masked=fact.masked) for old in await earlier_values(store, of_user(user), fact)]
        expired = bool(fact.expires and fact.expires <= time.time())
        listed.append(fact.to_json() | {"expired": expired, "history": history})
    return listed


async def forget(store: Store, user: str, field: str, per: object = None) -> int:
    """Remove a field's facts with their history, or only the one for `per`. Returns how many there were."""
    facts = await read_facts(store, of_user(user))
    meant = [
        fact for fact in facts if fact.field == field and (per is None or to_text(decode(fact.per)) == to_text(per))
    ]
    await store.change([change for fact in meant for change in removing(of_user(user), fact.ruleset, fact.slot)])
    return len(meant)


async def erase(store: Store, user: str) -> int:
    """Returns how many sessions went. A turn that is under way is cancelled, and ends first."""
    async with AsyncExitStack() as leases:

        async def hold(session: str) -> None:
            leases.push_async_callback((await store.acquire(session, signal("cancel", None))).release)

        held: set[str] = set()
        while more := {summary.session for summary in await store.sessions(user=user)} - held:
            held |= more
            await asyncio.gather(*map(hold, sorted(more)))
        await store.erase(user)
        drop_from_memory(held)
    await store.compact()
    return len(held)
