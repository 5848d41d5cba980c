"""What a turn does first with whatever opened it: a message, an event, a timer or an operator's request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec import Raw

from ruleloop.errors import MessageError
from ruleloop.runtime.choosing.routing import choose_route
from ruleloop.runtime.context import TRUST, Context
from ruleloop.runtime.cursor import CANDIDATES
from ruleloop.runtime.endings import Ending, escalation
from ruleloop.runtime.listening.hearing import drop_day, keep_day
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import say_phrase
from ruleloop.runtime.state import SESSION_SCOPE, Cell, Task
from ruleloop.runtime.storing.codec import NULL, decode, encode
from ruleloop.runtime.storing.entries import Change
from ruleloop.runtime.tasks import finish, new_task, report, waiting

T = TypeVar("T")

MISFITS = 2
INBOX_EVENTS = 100


async def receive_answer(scene: Scene, task: Task) -> None:
    """A text that came while this task's question was open."""
    heard = scene.opening.heard
    assert task.question
    context = Context(scene, task, task.question.scopes)
    if heard.word == "cancel":
        finish(context, Ending("cancelled"))
        return
    if not task.paused:
        _take_values(context)
    if (among := scene.plan.interrupts - {task.route}) and (
        route := await choose_route(Context(scene, task), heard.unstored, "interrupt", among)
    ):
        _interrupt(scene, task, route)
    elif task.paused:
        say_phrase(context, "paused")
        report(scene, task, waiting(task))
    else:
        _take_answer(context)


def begin_task(scene: Scene, route: str | None) -> Task:
    task = new_task(scene, scene.opening.heard.text, route)
    scene.progress.subject = task.id
    if scene.opening.fields is not NULL or scene.opening.heard.found:
        _take_values(Context(scene, task))
    return task


def _interrupt(scene: Scene, interrupted: Task, route: str) -> None:
    """What the caller said of the user still holds for the task that takes over."""
    state = scene.state
    scene.note(interrupted, "The waiting task is cancelled by a route that interrupts.")
    from_caller = {name: cell for name, cell in state.scopes[interrupted.key].items() if cell.source == "caller"}
    state.drop_task(interrupted)
    task = begin_task(scene, route)
    for name, cell in from_caller.items():
        state.put(task.key, name, cell)


def _take_values(context: Context) -> None:
    """The caller's fields, and then what `extract` found, which never replaces a value more trusted or already read."""
    opening, task = context.scene.opening, context.task
    for path, value in _per_first(context, decode(opening.fields) or {}):
        if value is not None:
            context.write_through(path, value, "caller")
    for path, candidates in _per_first(context, opening.heard.found):
        setter = context.setter(path)
        if setter and (path in task.read or TRUST.index(setter) > TRUST.index("user")):
            _note_conflict(context, path, candidates, setter)
        elif len(candidates) == 1:
            context.write_through(path, decode(candidates[0]), "user")
        else:
            context.write_through(path, None, "user")
            task.unclear |= {path}
            if (field := context.scene.rules.fields.get(path)) and field.entity:
                context.scene.state.put(task.key, f"{CANDIDATES} {path}", Cell.of([*map(decode, candidates)]))


def _per_first(context: Context, values: Mapping[str, T]) -> Iterable[tuple[str, T]]:
    """A fund is set before the fact that is remembered for it."""
    per = context.scene.plan.per
    return sorted(values.items(), key=lambda item: item[0].partition(".")[0] in per) if per else values.items()


def _note_conflict(context: Context, path: str, candidates: tuple[Raw, ...], setter: str) -> None:
    kept = context.at(path)
    for candidate in candidates:
        if decode(candidate) != kept:
            context.scene.seam.audit(Change(path, "user", candidate, encode(kept), applied=False))
            context.scene.note(context.task, f"The message names another {path}, and the one from the {setter} stands.")


def _take_answer(context: Context) -> None:
    """The task wakes either way. If it has no answer yet, its step asks again."""
    scene, task = context.scene, context.task
    assert task.question
    heard, field = scene.opening.heard, task.question.field
    task.status, scene.progress.subject = "ready", task.id
    if field is None:
        if heard.word == "no" or (heard.word == "yes" and not scene.opening.early):
            task.answer = heard.word == "yes"
        elif not scene.opening.early:
            say_phrase(context, "yes_or_no")
        return
    if context.setter(field) in (None, "memory") and (answer := decode(heard.answer)) is not None:
        context.write_through(field, answer, "user")
    if context.setter(field) or field not in scene.rules.fields:
        task.question = None
        drop_day(context, field)
    elif task.misfits < MISFITS:
        task.misfits += 1
        misfit = "which" if field in heard.found else "not_understood"
        say_phrase(context, "what_time" if keep_day(context, field) else misfit)
    else:
        task.stop = escalation("missing", f"The user's answers gave no value for {field}.", field)


def receive_event(scene: Scene) -> None:
    """One task gets the event: the oldest that waits for it, or else the oldest, which keeps it until it does."""
    name, tasks = scene.opening.name, list(scene.state.tasks.values())
    assert name
    awaiting = [task for task in tasks if any(alarm.event == name for alarm in task.alarms)]
    sent = decode(scene.opening.fields) or {}
    if not scene.state.asking and any(_is_kept_for_session(scene, path) for path in sent):
        scene.state.session.active = scene.opening.now  # Or else they might lapse before the user next speaks.
    if sent and not (tasks and name in scene.plan.events):
        _take_lasting_values(scene, sent)
    if not tasks:
        scene.progress.ending = Ending("resolved", "not_awaited")
        return
    task = (awaiting or tasks)[0]
    if name in scene.plan.events:
        if len(task.inbox) >= INBOX_EVENTS:
            raise MessageError(f"This task already holds {INBOX_EVENTS} events that it has not waited for.")
        task.inbox += ((name, scene.opening.data),)
        _take_values(Context(scene, task))
    if awaiting:
        task.status = "ready"
    if awaiting and not task.paused:
        scene.progress.subject = task.id
    else:
        report(scene, task, waiting(task))


def _take_lasting_values(scene: Scene, sent: Mapping[str, Any]) -> None:
    """No task gets this event, but its fields that outlive tasks are set all the same."""
    plan, nobody = scene.plan, Task("", "engine")
    context, needed = Context(scene, nobody), {*plan.remembered, *(per.partition(".")[0] for per in plan.per.values())}
    for path, value in _per_first(context, sent):
        if value is not None and (_is_kept_for_session(scene, path) or path.partition(".")[0] in needed):
            context.write_through(path, value, "caller")
    scene.state.drop_task(nobody)


def _is_kept_for_session(scene: Scene, path: str) -> bool:
    return scene.plan.homes.get(path.partition(".")[0]) == SESSION_SCOPE


def receive_timer(scene: Scene) -> None:
    for task in scene.state.tasks.values():
        rung = any(alarm.until is not None and alarm.until <= scene.opening.now for alarm in task.alarms)
        if (task.status == "sleeping" and rung) or (task.status == "parked" and not scene.state.asking):
            task.status = "ready"


def receive_request(scene: Scene) -> None:
    """Pause, resume or cancel one task, or all."""
    cause, name = scene.opening.cause, scene.opening.name
    tasks = [
        task for task in scene.state.tasks.values() if name in (None, task.id) and (cause != "resume" or task.paused)
    ]
    if not tasks:
        which = f'no task "{name}"' if name else "no task"
        raise MessageError(f'Session "{scene.session}" has {which} to {cause}.')
    for task in tasks:
        if cause == "cancel":
            finish(Context(scene, task), Ending("cancelled"))
        elif cause == "pause":
            task.paused = True
            report(scene, task, waiting(task))
        else:
            task.paused, task.status = False, "ready"


def receive_settlement(scene: Scene) -> None:
    session, name = scene.state.session, scene.opening.name
    matches = [call for call in session.unsettled if name in (None, call.key, call.tool)]
    if not session.unsettled:
        raise MessageError(f'Session "{scene.session}" has no call with an unknown outcome.')
    if len(matches) != 1:
        calls = ", ".join(f"{call.key} ({call.tool})" for call in session.unsettled)
        raise MessageError(f'Which call of session "{scene.session}" with an unknown outcome? Name one of: {calls}.')
    session.unsettled = tuple(call for call in session.unsettled if call is not matches[0])
    happened = "happened" if decode(scene.opening.data) else "did not happen"
    scene.note(None, f"The call {matches[0].key} of {matches[0].tool} is settled: it {happened}.")
    scene.progress.ending = Ending("escalated", "settled")
