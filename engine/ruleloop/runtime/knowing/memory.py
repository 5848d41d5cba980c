"""How a turn recalls and remembers the fields that are kept for a user."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Raw

from ruleloop.language import Misfit, overlaps
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.knowing.facts import Fact, owner_of, removing, slot, writing
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.scene import Scene, hide
from ruleloop.runtime.state import EMPTY, TURN_SCOPE, Cell
from ruleloop.runtime.storing.codec import decode


def recall(scene: Scene, name: str, per: Raw) -> Cell:
    """Only the facts that a turn reads reach its journal."""
    key = slot(name, per)
    if key not in scene.recalled:
        fact = _in_force(scene, name, per)
        found = scene.seam.look_up(f"memory {key}", lambda: fact and decode(fact.json))
        scene.hide(name, found)
        try:
            scene.recalled[key] = Cell.of(scene.plan.fitter(name)(found, scene.zone), "memory")
        except Misfit:  # It was remembered under another type.
            scene.recalled[key] = EMPTY
    return scene.recalled[key]


def hide_remembered(rules: Ruleset, vault: Vault, facts: Iterable[Fact], text: str) -> None:
    """A masked fact joins a session's vault before a text that repeats it is heard."""
    for fact in facts:
        own, value = Vault(), decode(fact.json)
        hide(rules, own, fact.field, value)
        if own.star(text) != text:
            hide(rules, vault, fact.field, value)


def remembered(scene: Scene, name: str, per: Raw) -> Cell:
    """What memory holds now, this turn's writes included."""
    return scene.state.cell(TURN_SCOPE, slot(name, per)) or recall(scene, name, per)


def first_source(scene: Scene, name: str, per: Raw) -> str | None:
    """Who gave the value that memory holds."""
    if written := scene.state.cell(TURN_SCOPE, slot(name, per)):
        return None if written.value is None else written.source
    fact = _in_force(scene, name, per)
    source: str | None = scene.seam.look_up(f"source {slot(name, per)}", lambda: fact and fact.source)
    return source


def remember(scene: Scene, name: str, per: Raw, cell: Cell, confidence: float = 1.0) -> None:
    """Keep a value, or forget the fact if there is none. It reaches the store with the turn's next commit."""
    rules, now, memory = scene.rules, scene.opening.now, scene.plan.remembered[name]
    key, owner = slot(name, per), owner_of(scene.state.session.user, scene.session)
    is_new, stored = cell.value != remembered(scene, name, per).value, scene.facts.get(key)
    scene.state.put(TURN_SCOPE, key, cell)
    if cell.value is None:
        scene.seam.keep(removing(owner, rules.name, key))
    elif is_new or memory.expires or (stored and stored.source == "model"):
        expires, masked = memory.expires and now + memory.expires, overlaps((name,), rules.masked)
        fact = Fact(rules.name, name, cell.json, cell.source, now, per, confidence, expires, masked)
        scene.seam.keep(writing(owner, fact, renews=not is_new))


def _in_force(scene: Scene, name: str, per: Raw) -> Fact | None:
    fact, memory = scene.facts.get(slot(name, per)), scene.plan.remembered[name]
    if fact is None or fact.confidence < memory.min_confidence:
        return None
    # The shorter of the lifetime that it was given, and the one that the ruleset gives now.
    ends = (fact.expires, memory.expires and fact.at + memory.expires)
    return None if any(end and end <= scene.opening.now for end in ends) else fact
