"""The `postgresql://` store, for many servers and workers. psycopg is imported only when one is opened."""

from dataclasses import dataclass

import ruleloop


@dataclass(frozen=True)
class _Scheme:
    """Conversations in PostgreSQL, shared by servers and workers."""

    name: str

    def __call__(self, url: str) -> "ruleloop.Store":
        with ruleloop.needs_extra("postgres"):
            from ruleloop_plugins.postgres.store import PostgresStore
        return PostgresStore(url)


@ruleloop.hookimpl
def ruleloop_stores() -> "list[ruleloop.StoreFactory]":
    return [_Scheme("postgresql"), _Scheme("postgres")]
