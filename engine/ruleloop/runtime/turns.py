"""One turn: receive, work, count, reply. After a crash it is entered again, and goes on from its last commit."""

from __future__ import annotations

import time

from ruleloop.diagnostics import Place
from ruleloop.ruleset.steps import Call
from ruleloop.runtime import arrivals, breakers
from ruleloop.runtime.calls import call
from ruleloop.runtime.codec import digest
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Ending
from ruleloop.runtime.entries import Heard, Turn
from ruleloop.runtime.offers import answer_offer, put_offer
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import blocked, in_order, say_phrase, say_refusal
from ruleloop.runtime.state import Task
from ruleloop.runtime.steps import HANDLERS
from ruleloop.runtime.tasks import work
from ruleloop.runtime.upkeep import lapse, refit

_RECEIVERS = {
    "event": arrivals.receive_event,
    "timer": arrivals.receive_timer,
    "pause": arrivals.receive_request,
    "resume": arrivals.receive_request,
    "cancel": arrivals.receive_request,
    "settle": arrivals.receive_settlement,
}


async def take_turn(scene: Scene, *, notifies: bool) -> Turn:
    """A turn that `notifies` has nobody waiting for it, and so gives its reply to the tool in `routing.notify`."""
    state, progress = scene.state, scene.progress
    if state.session.version != scene.plan.version:
        refit(scene)
    if state.progress is None:
        state.progress = progress
        await _receive(scene)
    await _work(scene)
    if scene.rules.breakers and not progress.counted:
        await breakers.count(scene)
        progress.counted = True
        await _work(scene)
    if state.session.offers and scene.opening.cause == "message":
        put_offer(_taskless(scene))
    turn = _compose(scene)
    if notifies and turn.reply and scene.rules.routing.notify:
        await _notify(scene, scene.rules.routing.notify, turn)
    if progress.asked:
        state.session.active = scene.opening.now
    return turn


async def _receive(scene: Scene) -> None:
    session, opening, progress = scene.state.session, scene.opening, scene.progress
    heard = opening.heard
    if not session.claimed:
        session.user, session.claimed = opening.user, bool(opening.user) or opening.cause == "message"
    session.turns += 1
    session.zone, session.skew = opening.zone or session.zone, opening.skew
    lapse(scene)
    if opening.cause != "message":
        return _RECEIVERS[opening.cause](scene)
    # An answer in Latin letters, such as "ok" or a name, does not end a conversation in Chinese.
    if heard.language and (heard.language != "en" or not (scene.state.asking or heard.word)):
        session.language = heard.language
    if scene.rules.breakers and not await breakers.admit(scene):
        opening.heard = Heard(withheld=True, language=heard.language)
        progress.ending = Ending("blocked", "breaker")
        return say_phrase(_taskless(scene), "slow_down")
    progress.tags = heard.tags
    if heard.blocked_by:
        progress.ending = blocked(heard.blocked_by, "the message")
        return say_refusal(_taskless(scene), heard.blocked_by)
    session.active = opening.now
    if session.offering and not scene.state.asking and answer_offer(_taskless(scene)):
        return None
    return await arrivals.receive_text(scene)


async def _work(scene: Scene) -> None:
    tasks = scene.state.tasks
    while task := next((task for task in tasks.values() if task.status == "ready" and not task.paused), None):
        await work(scene, task)


def _compose(scene: Scene) -> Turn:
    state, progress = scene.state, scene.progress
    reply = "\n".join(in_order(state.said))
    ending = progress.ending or Ending("waiting" if state.tasks else "resolved")
    if len(state.said) > 1 and scene.rules.output_filters and ending.status != "blocked":
        # A term may run from one reply into the next, in an order that is known only now.
        scan = scene.rules.output_filters.scan(reply)
        reply = scan.text
        if scan.blocked_by:
            for task in list(state.tasks.values()):
                if task.id == progress.subject or (progress.asked and task is state.asking):
                    state.drop_task(task)
            say_refusal(_taskless(scene), scan.blocked_by)
            reply, ending = state.said.pop().text, blocked(scan.blocked_by, "the reply")
    detail = ending.detail and state.vault.star(ending.detail)
    return Turn(scene.session, progress.subject, progress.route, reply, ending.status, ending.reason, detail)


async def _notify(scene: Scene, tool: str, turn: Turn) -> None:
    context = _taskless(scene)
    facts = turn.to_json() | {"text": turn.reply, "user": scene.state.session.user}
    offered = {name: value for name, value in facts.items() if value is not None and name != "reason"}
    scene.deadline = time.monotonic() + scene.rules.limits.task_timeout
    step = Call(place=Place(""), source="", tool=tool)
    try:
        await call(step, Cursor.at_root(context, HANDLERS, ""), context, offered)
    except Ended as ended:
        scene.note(None, f"The reply stays in the feed: {tool} did not take it ({ended.ending.reason}).")
    scene.state.drop_task(context.task)


def _taskless(scene: Scene) -> Context:
    """A context for what the engine says or does on its own, where nobody can be asked."""
    return Context(scene, Task(digest(f"{scene.session}\n{scene.opening.seed}"), "engine"), isolated=True)
