"""Routes a message without running a step or touching a store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ruleloop.routers import RouteRequest
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.arrivals import begin_task
from ruleloop.runtime.context import Context
from ruleloop.runtime.messages import read_message
from ruleloop.runtime.routing import ask_routers, guard
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.seam import RecordedSeam
from ruleloop.runtime.state import State


async def route_message(rules: Ruleset, sent: Mapping[str, Any]) -> dict[str, Any]:
    """What the routers say of a message that opens a session. A blocked one reaches none of them."""
    message, state = read_message(sent, rules.name), State()
    opening = message.opening(rules, state)
    heard, answer = opening.heard, None
    if message.text is not None and not heard.blocked_by:
        state.session.user, state.session.language = message.user, heard.language or "en"
        scene = Scene(rules, message.session, state, opening, RecordedSeam(()))
        scene.tag(heard.tags)
        context = Context(scene, begin_task(scene, None))
        answer = await ask_routers(rules, RouteRequest(heard.text, guard(context)))
    if answer is None:
        return {"route": None, "router": None, "confidence": None}
    router, choice = answer
    return {"route": choice.route, "router": router, "confidence": choice.confidence}
