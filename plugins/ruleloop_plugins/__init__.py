"""The built-in plugins. They use the same API and entry point as any other plugin."""

import ruleloop
from ruleloop_plugins.documents import Documents, Rank
from ruleloop_plugins.http import Http
from ruleloop_plugins.lookup import Lookup
from ruleloop_plugins.rules_router import RulesRouter
from ruleloop_plugins.sqlite.store import MemoryStore, SqliteStore
from ruleloop_plugins.times import Times


@ruleloop.hookimpl
def ruleloop_actions() -> list[ruleloop.Action]:
    return [Http(), Lookup(), Documents(), Rank()]


@ruleloop.hookimpl
def ruleloop_routers() -> list[ruleloop.RouterFactory]:
    return [RulesRouter]


@ruleloop.hookimpl
def ruleloop_enrichers() -> list[ruleloop.Enricher]:
    return [Times()]


@ruleloop.hookimpl
def ruleloop_stores() -> list[ruleloop.StoreFactory]:
    return [SqliteStore, MemoryStore]
