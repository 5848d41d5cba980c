"""What a user or a model says is remembered only after a yes. The question waits until no other is open."""

from __future__ import annotations

from typing import Any

from msgspec import Raw

from ruleloop.language import Misfit, to_text
from ruleloop.runtime.context import Context, only_said, with_key
from ruleloop.runtime.endings import Ended, Ending
from ruleloop.runtime.knowing.facts import slot
from ruleloop.runtime.knowing.memory import first_source, remember, remembered
from ruleloop.runtime.privacy.veils import by_name
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import say, say_phrase, wording_or_phrase
from ruleloop.runtime.state import Cell, Offer
from ruleloop.runtime.storing.codec import NULL, decode, encode
from ruleloop.runtime.storing.entries import Change


def collect_offers(context: Context) -> None:
    """Go through the values that a task holds for a user's memory, once it has no more questions of its own."""
    scene, task = context.scene, context.task
    for key, cell in list(scene.state.scopes.get(task.key, {}).items()):
        name, bracket, inside = key.partition("[")
        memory = scene.plan.remembered.get(name)
        if memory is None or cell.value is None or key in task.offered:
            continue
        per = Raw(inside[:-1].encode()) if bracket else context.per(name)
        if per is None:
            continue
        task.offered |= {key}
        speaker = only_said(cell)
        if not (speaker and memory.asks):
            remember(scene, name, per, cell)
        elif cell.value != remembered(scene, name, per).value:
            _queue(context, name, per, cell.value, speaker, 1.0)


def suggest(context: Context, field: str, value: Any, confidence: float) -> bool:
    """Take what a model thinks worth remembering. Returns whether it is remembered, or waits for the user's yes.

    It is dropped if it misfits or is under `min_confidence`, and it replaces only what a model suggested before.
    """
    scene, (name, *keys) = context.scene, field.split(".")
    memory, declared = scene.plan.remembered.get(name), scene.rules.fields.get(field)
    if memory is None or declared is None or declared.constant or not memory.min_confidence <= confidence <= 1:
        return False
    scene.hide(field, value)
    try:
        value = scene.plan.fitter(field)(value, scene.zone)
    except Misfit:
        return False
    scene.hide(field, value)
    per, setter = context.per(name), context.setter(field)
    if value is None or per is None or (setter and value == context.at(field)):
        return False
    waiting = next((offer for offer in scene.state.session.offers if (offer.field, offer.per) == (name, per)), None)
    # An object's keys may have come from several sources, so a model only adds to one.
    is_guess = setter in ("memory", "model") and not keys and _is_replaceable(scene, name, per)
    if (setter and not is_guess) or (waiting and waiting.source != "model"):
        _audit(scene, field, per, "model", value, context.at(field), applied=False)
        return False
    old = remembered(scene, name, per).value
    whole = with_key(decode(waiting.json) if waiting else old, keys, value)
    if memory.asks:
        _queue(context, name, per, whole, "model", confidence)
    else:
        _audit(scene, name, per, "model", whole, old)
        remember(scene, name, per, Cell.of(whole, "model"), confidence)
    return True


def put_offer(context: Context) -> None:
    """At the end of a turn that went well, ask about the first value that waits."""
    scene = context.scene
    session, progress = scene.state.session, scene.progress
    if not session.offering:
        session.offers = tuple(offer for offer in session.offers if not _is_outranked(scene, offer))
    went_well = progress.ending and progress.ending.status in ("resolved", "waiting")
    while went_well and session.offers and not (session.offering or scene.state.asking):
        try:
            say(context, session.offers[0].question)
        except Ended:
            session.offers = session.offers[1:]
        else:
            session.offering = progress.asked = True
            progress.ending = Ending("waiting", "needs_input")


def answer_offer(context: Context) -> bool:
    """Returns whether the message was an answer. Any other drops the offers, and is a new request."""
    scene = context.scene
    session, word = scene.state.session, scene.opening.heard.word
    (offer, *rest), session.offering = session.offers, False
    if word is None:
        session.offers = ()
        return False
    scene.progress.ending = Ending("resolved")
    if word == "yes" and scene.opening.early:
        return True
    session.offers = () if word == "cancel" else tuple(rest)
    if word == "yes" and not _is_outranked(scene, offer):
        cell = Cell(offer.json, offer.source)
        _audit(scene, offer.field, offer.per, "memory", cell.value, remembered(scene, offer.field, offer.per).value)
        remember(scene, offer.field, offer.per, cell, offer.confidence)
        say_phrase(context, "remembered")
    else:
        say_phrase(context, "not_remembered")
    return True


def _is_outranked(scene: Scene, offer: Offer) -> bool:
    """While it waited, a deploy may have dropped its field, or a more trusted value may have been remembered."""
    if offer.field not in scene.plan.remembered:
        return True
    if offer.source != "model":
        return False
    old, new = remembered(scene, offer.field, offer.per).value, decode(offer.json)
    if isinstance(old, dict) and isinstance(new, dict):
        return any(value not in (None, new.get(key)) for key, value in old.items())
    return old is not None and not _is_replaceable(scene, offer.field, offer.per)


def _is_replaceable(scene: Scene, name: str, per: Raw) -> bool:
    return first_source(scene, name, per) == "model" and not isinstance(remembered(scene, name, per).value, dict)


def _queue(context: Context, name: str, per: Raw, value: Any, source: str, confidence: float) -> None:
    """Unless the author's own question can be put, the stock one lists what it is about."""
    scene = context.scene
    session, memory = scene.state.session, scene.plan.remembered[name]
    facts = (context.supposing(memory.per, decode(per)) if memory.per else context).plus(**{name: value})
    question = wording_or_phrase(facts, "remember", memory.confirm)
    if question == wording_or_phrase(facts, "remember"):
        each = "" if per == NULL else f" ({to_text(decode(per), scene.zone)})"
        question += f"\n{name}{each}: {to_text(by_name(scene.rules.masked, name, value), scene.zone)}"
    others = tuple(offer for offer in session.offers if (offer.field, offer.per) != (name, per))
    # A yes is for the first offer, so one whose question is out must not give way to another unasked.
    session.offering &= others[:1] == session.offers[:1]
    session.offers = (*others, Offer(name, per, encode(value), scene.state.vault.star(question), source, confidence))


def _audit(scene: Scene, path: str, per: Raw, source: str, new: Any, old: Any, *, applied: bool = True) -> None:
    name, dot, inner = path.partition(".")
    after, before = (encode(by_name(scene.rules.masked, path, value)) for value in (new, old))
    scene.seam.audit(Change(slot(name, per) + dot + inner, source, after, before, applied))
