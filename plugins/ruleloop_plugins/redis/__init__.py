"""Redis in front of any store, where RULELOOP_REDIS names it. Its client is imported only then."""

import os
from typing import cast

import ruleloop

NAMESPACE = "redis"
"""The owner and the key of the row in which a store names its copies."""


class _Redis:
    """Caches, counters and a stream of events in front of the store, turned on by RULELOOP_REDIS."""

    name = "redis"

    def __call__(self, url: str) -> "ruleloop.Store":
        raise ruleloop.StoreError("Redis cannot be the store. Use SQLite or PostgreSQL, and set RULELOOP_REDIS.")

    async def before(self, store: "ruleloop.Store") -> "ruleloop.Store":
        setting = os.environ.get("RULELOOP_REDIS", "").strip()
        # A process that has no Redis must still be able to erase a user from those that do.
        if not setting and not await store.belongings(NAMESPACE):
            return store
        from ruleloop_plugins.redis.front import RedisFront

        if not setting:
            return cast("ruleloop.Store", RedisFront(store, {}))
        with ruleloop.needs_extra("redis"):
            from ruleloop_plugins.redis.servers import read_servers
        return cast("ruleloop.Store", RedisFront(store, read_servers(setting)))


@ruleloop.hookimpl
def ruleloop_stores() -> "list[ruleloop.StoreFactory]":
    return [_Redis()]
