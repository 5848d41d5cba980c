"""Opens the store that a URL names."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ruleloop.diagnostics import ProblemError
from ruleloop.errors import StoreError
from ruleloop.registry import Registry
from ruleloop.stores import Store

DEFAULT_STORE = "sqlite:///.ruleloop/store.db"


@asynccontextmanager
async def open_store(store: str | Store, plugins: Registry) -> AsyncIterator[Store]:
    if isinstance(store, str):
        scheme, colon, _ = store.partition(":")
        if not colon or len(scheme) == 1:
            raise StoreError(f'"{store}" is not a store\'s URL. Write sqlite:///{store} or memory:.')
        try:
            store = plugins.store(scheme)(store)
        except ProblemError as error:
            raise StoreError(str(error)) from None
    await store.open()
    try:
        yield store
    finally:
        await store.close()
