"""Routes a message without running a step or keeping a session."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, cast

from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.arrivals import begin_task
from ruleloop.runtime.choosing.routing import Suggestion, ask_routers
from ruleloop.runtime.context import Context
from ruleloop.runtime.messages import read_message
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.seam import Fetch, RecordedSeam, Seam
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.journal import Journal
from ruleloop.runtime.storing.storage import open_store
from ruleloop.stores import Store

Suggest = Callable[[Mapping[str, Any]], Awaitable[Suggestion | None]]


class _Unjournalled(RecordedSeam):
    """Lets routers reach their models, caches and breakers, none of which needs a journal."""

    def __init__(self, rules: Ruleset, outside: Outside) -> None:
        super().__init__((), other_rules=rules)
        self._outside = outside

    async def read(self, key: str, fetch: Fetch) -> Any:
        return await fetch(self._outside, cast(Journal, None))


async def route_message(rules: Ruleset, sent: Mapping[str, Any]) -> dict[str, Any]:
    """With no store, and no chat model."""
    return as_result(await _suggest(rules, RecordedSeam((), other_rules=rules), sent))


@asynccontextmanager
async def live_routers(rules: Ruleset, store: str | Store = "memory:") -> AsyncIterator[Suggest]:
    """The routers as an Agent would ask them. With an Agent's `store`, their answers warm its caches."""
    async with open_store(store, rules.plugins) as opened:
        outside = Outside(rules, opened, lambda *_: None)
        try:
            yield partial(_suggest, rules, _Unjournalled(rules, outside))
        finally:
            await outside.chats.close()


def as_result(found: Suggestion | None) -> dict[str, Any]:
    if found is None or found.choice.declined:
        return {"route": None, "router": None, "confidence": None}
    return {"route": found.choice.route, "router": found.router, "confidence": found.choice.confidence}


async def _suggest(rules: Ruleset, seam: Seam, sent: Mapping[str, Any]) -> Suggestion | None:
    """What the routers say of a message that opens a session. A blocked one reaches none of them."""
    message, state = read_message(sent, rules.name), State()
    opening = message.opening(rules, state)
    heard = opening.heard
    if message.text is None or heard.blocked_by:
        return None
    state.session.user, state.session.language = message.user, heard.language or "en"
    scene = Scene(rules, message.session, state, opening, seam)
    scene.tag(heard.tags)
    return await ask_routers(Context(scene, begin_task(scene, None)), heard.text, "")
