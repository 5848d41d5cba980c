"""One turn: receive, work, count, reply. After a crash it is entered again, and goes on from its last commit."""

from __future__ import annotations

import time

from ruleloop.diagnostics import Place
from ruleloop.ruleset.steps import Call
from ruleloop.runtime import arrivals, breakers
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Ending
from ruleloop.runtime.knowing.offers import answer_offer, put_offer
from ruleloop.runtime.models.history import add_exchange
from ruleloop.runtime.models.judging import judge
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import blocked, in_order, say_phrase, say_refusal
from ruleloop.runtime.state import State, Task
from ruleloop.runtime.steps import HANDLERS
from ruleloop.runtime.storing.codec import digest
from ruleloop.runtime.storing.entries import Heard, Turn
from ruleloop.runtime.tasks import work
from ruleloop.runtime.tools.calls import call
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
        state.progress, state.rounds = progress, 0
        await _receive(scene)
    while task := _next_ready(state):
        await work(scene, task)
    if scene.rules.breakers and not progress.counted:
        await breakers.count(scene)
        progress.counted = True
        while task := _next_ready(state):
            await work(scene, task)
    if state.session.offers and scene.opening.cause == "message":
        put_offer(_taskless(scene))
    turn = await _compose(scene)
    if scene.plan.keeps_history and turn.status != "blocked" and state.session.history_after != state.session.turns:
        add_exchange(scene.rules, state.session, scene.opening.heard.text, turn.reply, turn.route)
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
    session.discreet = ()
    session.zone, session.skew = opening.zone or session.zone, opening.skew
    lapse(scene)
    if opening.cause != "message":
        return _RECEIVERS[opening.cause](scene)
    asking = scene.state.asking
    # An answer in Latin letters, such as "ok" or a name, does not end a conversation in Chinese.
    if heard.language and (heard.language != "en" or not (asking or heard.word)):
        session.language = heard.language
    if scene.rules.breakers and not await breakers.admit(scene):
        opening.heard = Heard(withheld=True, language=heard.language)
        progress.ending = Ending("blocked", "breaker")
        return say_phrase(_taskless(scene), "slow_down")
    if scene.rules.judges and not heard.blocked_by:
        heard = opening.heard = await _judged(scene, heard)
    progress.tags = heard.tags
    if heard.blocked_by:
        progress.ending = blocked(heard.blocked_by, "the message")
        return say_refusal(_taskless(scene), heard.blocked_by)
    session.active = opening.now
    if asking:
        await arrivals.receive_answer(scene, asking)
    elif not (session.offering and answer_offer(_taskless(scene))):
        arrivals.begin_task(scene, None)
    return None


async def _judged(scene: Scene, heard: Heard) -> Heard:
    """This comes before the turn's first commit, so a blocked text is never stored."""
    tags, blocked_by = await judge(_taskless(scene), "input", "message", heard.text)
    heard.tags = tuple(dict.fromkeys(heard.tags + tags))
    return Heard("", True, heard.tags, blocked_by, heard.language) if blocked_by else heard


def _next_ready(state: State) -> Task | None:
    for task in state.tasks.values():
        if task.status == "ready" and not task.paused:
            return task
    return None


async def _compose(scene: Scene) -> Turn:
    state, progress, rules = scene.state, scene.progress, scene.rules
    reply, blocked_by = "\n".join(in_order(state.said)), None
    ending = progress.ending or Ending("waiting" if state.tasks else "resolved")
    if len(state.said) > 1 and rules.output_filters and ending.status != "blocked":
        # A term may run from one reply into the next, in an order that is known only now.
        scan = rules.output_filters.scan(reply)
        reply, blocked_by = scan.text, scan.blocked_by
    if rules.judges and not blocked_by and not scene.opening.heard.blocked_by and ending.reason != "breaker":
        _, blocked_by = await judge(_taskless(scene), "output", "reply", reply)
    if blocked_by:
        reply, ending = _withdraw(scene, blocked_by), blocked(blocked_by, "the reply")
    detail = ending.detail and state.vault.star(ending.detail)
    return Turn(scene.session, progress.subject, progress.route, reply, ending.status, ending.reason, detail)


def _withdraw(scene: Scene, blocked_by: str) -> str:
    """The refusal that goes out instead. No question stays open that the user never saw."""
    state, progress = scene.state, scene.progress
    for task in list(state.tasks.values()):
        if task.id == progress.subject or (progress.asked and task is state.asking):
            state.drop_task(task)
    state.session.offers, state.session.offering = (), False
    say_refusal(_taskless(scene), blocked_by)
    return state.said.pop().text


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
