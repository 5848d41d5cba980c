"""The hooks that a plugin may implement. Each only offers things by name: nothing runs until a ruleset names it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from ruleloop.actions import Action
    from ruleloop.enrichers import Enricher
    from ruleloop.models import ModelProvider
    from ruleloop.routers import RouterFactory
    from ruleloop.stores import StoreFactory

PROJECT = "ruleloop"

hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def ruleloop_actions() -> Iterable[Action] | None:
    """Actions, named by a tool's `action`."""


@hookspec
def ruleloop_routers() -> Iterable[RouterFactory] | None:
    """Routers, named in `routing.chain`."""


@hookspec
def ruleloop_enrichers() -> Iterable[Enricher] | None:
    """Enrichers, read as `message.NAME`."""


@hookspec
def ruleloop_models() -> Iterable[ModelProvider] | None:
    """Providers, named by a model's `provider`."""


@hookspec
def ruleloop_stores() -> Iterable[StoreFactory] | None:
    """Stores, named by the scheme of a store's URL."""
