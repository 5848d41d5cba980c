"""The ruleset's breakers: read as a message arrives, and counted once its work is done."""

from __future__ import annotations

from ruleloop.ruleset.model import Breaker
from ruleloop.runtime.circuits import Circuit
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.models.history import clear_history
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.tasks import new_task
from ruleloop.runtime.telemetry.logs import warn

_MESSAGES = "messages"


async def admit(scene: Scene) -> bool:
    """Note which breakers are open, and count the message. Returns whether it may go on."""

    async def read(outside: Outside, _: object) -> dict[str, str]:
        states = {}
        for breaker in scene.rules.breakers:
            if state := await _advance(scene, outside, breaker, int(breaker.count == _MESSAGES)):
                states[breaker.name] = state
        return states

    states = await scene.seam.read("breakers", read) or {}
    opened = [breaker for breaker in scene.rules.breakers if states.get(breaker.name) == "open"]
    scene.progress.open_breakers = tuple(breaker.name for breaker in opened)
    scene.progress.tripped = tuple(name for name, state in states.items() if state == "tripped")
    for breaker in opened:
        scene.note(None, f'The breaker "{breaker.name}" is open.')
    return all(breaker.then != "block" for breaker in opened)


async def count(scene: Scene) -> None:
    """Count what happened in the turn, and act on each breaker that tripped."""
    progress = scene.progress
    seen = {breaker.name: _occurrences(scene, breaker) for breaker in scene.rules.breakers}

    async def write(outside: Outside, _: object) -> list[str]:
        counting = [breaker for breaker in scene.rules.breakers if seen[breaker.name]]
        return [each.name for each in counting if await _advance(scene, outside, each, seen[each.name]) == "tripped"]

    tripped = {*progress.tripped, *(await scene.seam.read("counts", write) or ())}
    progress.tripped = tuple(sorted(tripped))
    for breaker in scene.rules.breakers:
        trips = breaker.name in tripped
        if trips:
            scene.note(None, f'The breaker "{breaker.name}" tripped.')
        if breaker.then == "clear_history" and (
            trips or (seen[breaker.name] and breaker.name in progress.open_breakers)
        ):
            clear_history(scene.state.session)
        if breaker.route and trips:
            new_task(scene, scene.opening.heard.text, breaker.route).admitted = True


def _occurrences(scene: Scene, breaker: Breaker) -> int:
    progress = scene.progress
    if breaker.count == "tool_error":
        return progress.tool_errors
    if breaker.count == "blocked":
        ending = progress.ending
        return int(ending is not None and ending.status == "blocked" and ending.reason != "breaker")
    return int(breaker.count != _MESSAGES and breaker.count in progress.tags)


async def _advance(scene: Scene, outside: Outside, breaker: Breaker, occurrences: int) -> str | None:
    """The occurrence that reaches the threshold trips the breaker, and those after it find it open."""
    owner = None if breaker.per == "all" else owner_of(scene.state.session.user, scene.session)
    circuit = await Circuit.read(outside.store, _key(scene, breaker), breaker.trip, scene.opening.now, owner)
    if circuit.is_open:
        return "open"
    for _ in range(occurrences):
        total = await circuit.count()
        if total > breaker.trip.threshold:
            return "open"
        if total == breaker.trip.threshold:
            warn("breaker tripped", component="breaker", session=scene.session, breaker=breaker.name)
            return "tripped"
    return None


def _key(scene: Scene, breaker: Breaker) -> str:
    """Without a user or an address, what would be counted for one is counted for the session."""
    subjects = {"user": scene.state.session.user, "address": scene.opening.address, "all": "all"}
    subject = (breaker.per, name) if (name := subjects.get(breaker.per)) else ("session", scene.session)
    return "breaker:" + digest_value(scene.rules.name, breaker.name, subject)
