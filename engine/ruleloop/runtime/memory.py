"""How a turn recalls and remembers the fields that are kept for a user."""

from __future__ import annotations

from msgspec import Raw

from ruleloop.language import Misfit, overlaps
from ruleloop.runtime.codec import decode
from ruleloop.runtime.facts import Fact, owner_of, removing, slot, writing
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.state import EMPTY, TURN_SCOPE, Cell


def recall(scene: Scene, name: str, per: Raw) -> Cell:
    """Only the facts that a turn reads reach its journal."""
    key, memory = slot(name, per), scene.plan.remembered[name]

    def find() -> object:
        fact = scene.facts.get(key)
        if fact is None or fact.confidence < memory.min_confidence:
            return None
        # The shorter of the lifetime that it was given, and the one that the ruleset gives now.
        ends = (fact.expires, memory.expires and fact.at + memory.expires)
        return None if any(end and end <= scene.opening.now for end in ends) else decode(fact.json)

    if key not in scene.recalled:
        found = scene.seam.look_up(f"memory {key}", find)
        scene.hide(name, found)
        try:
            scene.recalled[key] = Cell.of(scene.plan.fitter(name)(found, scene.zone), "memory")
        except Misfit:  # It was remembered under another type.
            scene.recalled[key] = EMPTY
    return scene.recalled[key]


def remember(scene: Scene, name: str, per: Raw, cell: Cell) -> None:
    """Keep a value, or forget the fact if there is none. It reaches the store with the turn's next commit."""
    rules, now, memory = scene.rules, scene.opening.now, scene.plan.remembered[name]
    key, owner = slot(name, per), owner_of(scene.state.session.user, scene.session)
    known = scene.state.cell(TURN_SCOPE, key) or recall(scene, name, per)
    scene.state.put(TURN_SCOPE, key, cell)
    if cell.value is None:
        scene.seam.keep(removing(owner, rules.name, key))
    elif cell.value != known.value or memory.expires:
        expires, masked = memory.expires and now + memory.expires, overlaps((name,), rules.masked)
        fact = Fact(rules.name, name, cell.json, cell.source, now, per, expires=expires, masked=masked)
        scene.seam.keep(writing(owner, fact))
