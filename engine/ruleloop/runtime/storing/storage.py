"""Opens the store that a URL names, behind any front that a plugin has for it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ruleloop.diagnostics import ProblemError
from ruleloop.errors import StoreError
from ruleloop.fronts import FrontFactory
from ruleloop.registry import Registry
from ruleloop.stores import Store

DEFAULT_STORE = "sqlite:///.ruleloop/store.db"
# No other process shares these, so they get no front.
_IN_MEMORY = ("memory:", "sqlite:///:memory:")


@asynccontextmanager
async def open_store(store: str | Store, plugins: Registry) -> AsyncIterator[Store]:
    fronts = []
    if isinstance(store, str):
        if store not in _IN_MEMORY:
            fronts = [offer.thing for offer in plugins.offers if offer.kind == "store"]
        scheme, colon, _ = store.partition(":")
        if not colon or len(scheme) == 1:
            raise StoreError(f'"{store}" is not a store\'s URL. Write sqlite:///{store} or memory:.')
        try:
            store = plugins.store(scheme)(store)
        except ProblemError as error:
            raise StoreError(str(error)) from None
    await store.open()
    try:
        for front in fronts:
            if isinstance(front, FrontFactory):
                store = await front.before(store)
        yield store
    finally:
        await store.close()
