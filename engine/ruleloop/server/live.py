"""The Agent that is serving. A new ruleset gets a new Agent on the same store, while the old one finishes its turns."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from ruleloop.errors import RuleloopError, StoreError
from ruleloop.rules.decisions import Decision
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.events import Decided, Watcher
from ruleloop.runtime.storing.entries import Turn
from ruleloop.runtime.storing.storage import open_store
from ruleloop.runtime.telemetry import tracing
from ruleloop.server.sources import Source
from ruleloop.stores import Store

_POLL_SECONDS = 0.25

log = logging.getLogger("ruleloop.server")


class Live:
    """Usable inside `running`. `rejected` is why the latest change did not go live, if it did not."""

    agent: Agent
    store: Store

    def __init__(self, source: Source, store: str, *, reload: bool = True, watch: Watcher | None = None) -> None:
        self.rejected: str | None = None
        self._watch = watch
        self._source = source
        self._store_url = store
        self._reload = reload
        self._leaving: set[asyncio.Task[None]] = set()

    @property
    def rules(self) -> Ruleset:
        return self.agent.rules

    async def receive(self, message: Mapping[str, Any], on_text: Callable[[str], None] | None = None) -> Turn:
        """By whichever Agent is serving once this runs, which in a new task may be later than it was called."""
        return await self.agent.receive(message, on_text)

    def decide(self, table: str, facts: Mapping[str, Any], now: str | None = None, explain: bool = False) -> Decision:
        decision = tracing.tracer.decide(
            table, lambda: self.rules.decide(table, facts, now=now, explain=explain), alone=True
        )
        if self._watch:
            self._watch(Decided("", table, decision))
        return decision

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with open_store(self._store_url, self._source.plugins) as self.store:
            self.agent = await self._open(await self._source.load(self.store))
            following = asyncio.create_task(self._follow())
            try:
                yield
            finally:
                following.cancel()
                await asyncio.gather(following, self.agent.__aexit__(), *self._leaving, return_exceptions=True)

    async def _open(self, rules: Ruleset) -> Agent:
        return await Agent(rules, self.store, borrows=True, watch=self._watch, explains=False).__aenter__()

    async def _follow(self) -> None:
        due = False
        while self._reload:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):  # It is not the ruleset's fault, so the change is tried again.
                if due := due or await self._source.changed(self.store):
                    await self._swap()
                    due = False

    async def _swap(self) -> None:
        try:
            new = await self._open(await self._source.load(self.store))
        except StoreError:
            raise
        except Exception as error:
            self.rejected = str(error) if isinstance(error, RuleloopError) else repr(error)
            log.error("The change did not load, so version %.12s still serves.\n%s", self.rules.digest, self.rejected)
        else:
            leaving = asyncio.create_task(self.agent.__aexit__())
            self._leaving.add(leaving)
            leaving.add_done_callback(self._leaving.discard)
            self.agent, self.rejected = new, None
            log.info("Now serving version %.12s of %s.", self.rules.digest, self.rules.name)
