"""A lock across every process on a store."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ruleloop.stores import Store


@asynccontextmanager
async def holding(store: Store, name: str) -> AsyncIterator[None]:
    """It is a lease that commits nothing, so a dead holder loses it."""
    lease = await store.acquire(name)
    try:
        yield
    finally:
        await lease.release()
