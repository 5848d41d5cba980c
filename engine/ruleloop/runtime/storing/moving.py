"""Copies one store into another, whole or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing

from ruleloop.errors import RuleloopError
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.stores import Contents, Kept, Queues, SessionSummary, Store

_COPIED = "copied"


async def copy_store(source: Store, target: Store) -> Counter[type] | None:
    """Returns how many things of each kind were copied, or None if this copy was made before.

    The target may have been used since then, so a second run must leave it alone.
    """
    if isinstance(source, Queues) and (backlog := await source.backlog()):
        raise RuleloopError(f"Jobs are not copied, and {backlog:,} are waiting. Let a worker finish them first.")
    before = await _fingerprint(source)
    if await target.get(_COPIED) == before:
        return None
    copied: Counter[type] = Counter()

    async def contents() -> AsyncIterator[Contents]:
        async with aclosing(source.export()) as exported:
            async for item in exported:
                if not (isinstance(item, Kept) and item.key == _COPIED):
                    copied[type(item)] += 1
                    yield item
        if await _fingerprint(source) != before:
            raise RuleloopError("The store changed while it was read, so nothing was copied. Stop its servers first.")
        if copied[SessionSummary]:
            yield Kept(_COPIED, before, None, None)

    await target.restore(contents())
    return copied


async def _fingerprint(store: Store) -> bytes:
    return digest_value(sorted(await store.sessions())).encode()
