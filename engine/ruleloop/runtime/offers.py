"""What a user says is remembered only after a yes. The question waits until no other is open."""

from __future__ import annotations

from msgspec import Raw

from ruleloop.language import MASK, overlaps, to_text
from ruleloop.runtime.codec import decode
from ruleloop.runtime.context import Context
from ruleloop.runtime.endings import Ended, Ending
from ruleloop.runtime.entries import Change
from ruleloop.runtime.facts import slot
from ruleloop.runtime.memory import recall, remember
from ruleloop.runtime.speech import say, say_phrase, wording_or_phrase
from ruleloop.runtime.state import Cell, Offer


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
        if cell.source != "user" or not memory.asks:
            remember(scene, name, per, cell)
        elif cell.value != recall(scene, name, per).value:
            facts = context.supposing(memory.per, decode(per)) if memory.per else context
            question = wording_or_phrase(facts.plus(**{name: cell.value}), "remember", memory.confirm)
            if memory.confirm is None:
                value = MASK if overlaps((name,), scene.rules.masked) else to_text(cell.value, scene.zone)
                question = f"{question}\n{name}{f' ({to_text(decode(per))})' if memory.per else ''}: {value}"
            others = (offer for offer in scene.state.session.offers if (offer.field, offer.per) != (name, per))
            scene.state.session.offers = (*others, Offer(name, per, cell.json, question))


def put_offer(context: Context) -> None:
    """At the end of a turn that went well, ask about the first value that waits."""
    scene = context.scene
    session, progress = scene.state.session, scene.progress
    if (
        not (session.offering or scene.state.asking)
        and progress.ending
        and progress.ending.status in ("resolved", "waiting")
    ):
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
    session.offers = tuple(rest)
    if word == "yes" and offer.field in scene.plan.remembered:
        old = recall(scene, offer.field, offer.per).json
        scene.seam.audit(Change(slot(offer.field, offer.per), "memory", offer.json, old))
        remember(scene, offer.field, offer.per, Cell(offer.json, "user"))
        say_phrase(context, "remembered")
    else:
        say_phrase(context, "not_remembered")
    return True
