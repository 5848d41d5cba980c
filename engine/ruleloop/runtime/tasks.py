"""A task's life: it is routed, runs its steps, and waits, ends or escalates."""

from __future__ import annotations

import time
from collections.abc import Coroutine
from contextlib import suppress

from ruleloop.runtime.choosing.routing import choose_route, guard
from ruleloop.runtime.context import ROUTE, TEXT, Context, root_frame
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Ending, Halted, Rerouted, Suspended, escalation
from ruleloop.runtime.events import Routed, Stopped
from ruleloop.runtime.knowing.offers import collect_offers
from ruleloop.runtime.outlines import same_steps
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import say_phrase, say_refusal
from ruleloop.runtime.state import Cell, Task
from ruleloop.runtime.steps import HANDLERS
from ruleloop.runtime.stops import check_progress, count_round
from ruleloop.runtime.storing.codec import digest
from ruleloop.runtime.waiting import give_way

OPEN_TASKS = 100


def new_task(scene: Scene, text: str, route: str | None = None) -> Task:
    """With a `route`, the task skips the routers."""
    state = scene.state
    state.session.tasks_started += 1
    key = str(state.session.tasks_started)
    task = state.tasks[key] = Task(digest(f"{scene.session}\n{scene.opening.seed}\n{key}"), key, route=route)
    state.put(key, TEXT, Cell.of(text))
    if len(state.tasks) > OPEN_TASKS:
        task.stop = escalation("max_steps", f"The session already has {OPEN_TASKS} tasks waiting.")
    return task


async def work(scene: Scene, task: Task) -> None:
    """Run a task until it waits or is over."""
    context = Context(scene, task)
    task.alarms = ()
    _start_clock(scene, task)
    try:
        if task.escalation is None:
            ending = await _ending_of(_follow_routes(context), task)
            if scene.is_crowded:
                await give_way()
            if ending.status != "escalated":
                return finish(context, ending)
            _begin_escalation(context, ending)
        return await _escalate(context)
    except Suspended:
        task.spent = round(scene.rules.limits.task_timeout - (scene.deadline - time.monotonic()), 3)
        if task.status == "ready" and not task.paused:
            task.status = "sleeping"
            collect_offers(context)
        return report(scene, task, waiting(task))


def waiting(task: Task) -> Ending:
    if task.paused:
        return Ending("waiting", "paused")
    if task.status == "sleeping":
        return Ending("waiting", "event" if any(alarm.event for alarm in task.alarms) else "timer")
    return Ending("waiting", "needs_input")


def report(scene: Scene, task: Task, ending: Ending) -> None:
    """A turn tells of its subject, or else of the first thing that happened in it."""
    progress = scene.progress
    if progress.subject == task.id or not (progress.subject or progress.ending):
        progress.subject, progress.route, progress.ending = task.id, task.route, ending
    if scene.watch:
        scene.watch(Stopped(task.id, ending))


def finish(context: Context, ending: Ending) -> None:
    scene = context.scene
    if ending.status == "blocked" and (ending.error or not scene.state.said):
        say_refusal(context, ending.error)
    elif ending.status == "cancelled" and not scene.state.said:
        say_phrase(context, "cancelled")
    if ending.status == "resolved" and scene.plan.remembered:
        collect_offers(context)
    report(scene, context.task, ending)
    scene.state.drop_task(context.task)


def _start_clock(scene: Scene, task: Task) -> None:
    scene.yielded = scene.quiet_until = time.monotonic()
    scene.deadline = scene.yielded + scene.rules.limits.task_timeout - task.spent


async def _ending_of(steps: Coroutine[None, None, None], task: Task) -> Ending:
    try:
        await steps
    except Ended as ended:
        return ended.ending
    except Halted:
        return task.stop or Ending("escalated", "error")
    return Ending("resolved")


async def _follow_routes(context: Context) -> None:
    scene, task = context.scene, context.task
    if task.stop:
        raise Ended(task.stop)
    if task.route is not None and not _routes_unchanged(scene, task):
        if task.acted:
            raise Ended(escalation("changed", "The route's steps changed after the task had had a side effect."))
        scene.note(task, "The route's steps have changed, so the task starts it again.")
        _restart(scene, task, task.route if task.route in scene.rules.routes else None)
    while True:
        if task.route is None:
            task.route = await _route(context)
            if scene.is_crowded:
                await give_way()
                scene.yielded = time.monotonic()
        if scene.plan.restricted_within(task.route):
            scene.state.session.discreet += (task.route,)
        root = Cursor.at_root(context, HANDLERS, task.route)
        when = scene.rules.routes[task.route].when
        handed_to = None
        try:
            if task.admitted or when is None or root.test(when):
                task.admitted = True
                return await root.run_route()
        except Rerouted as rerouted:
            task.streak, handed_to = check_progress(context, task.streak), rerouted.route
        _restart(scene, task, handed_to)
        if handed_to and scene.watch:
            scene.watch(Routed(task.id, handed_to, "agent", "the model handed off"))


async def _route(context: Context) -> str:
    scene, task = context.scene, context.task
    route = await choose_route(context, context.cell(TEXT).value, f"{task.id}.{task.starts}")
    count_round(scene)
    if route:
        return route
    fallback = scene.rules.routing.fallback
    if fallback is None or not guard(context)(fallback):
        raise Ended(escalation("no_route", "No route takes this message."))
    if scene.watch:
        scene.watch(Routed(task.id, fallback, "fallback", "no router answered"))
    return fallback


def _restart(scene: Scene, task: Task, route: str | None) -> None:
    scene.state.unwind(task)
    task.route, task.admitted = route, False
    task.starts += 1


def _routes_unchanged(scene: Scene, task: Task) -> bool:
    routes = scene.rules.routes
    if task.escalation is None and task.route is not None and task.route not in routes:
        return False
    prefix = f"{task.key}:"
    entered = [
        cells[ROUTE].value for scope, cells in scene.state.scopes.items() if ROUTE in cells and scope.startswith(prefix)
    ]
    return all(old[0] in routes and same_steps(old, scene.plan.outline(old[0]).value) for old in entered)


def _begin_escalation(context: Context, ending: Ending) -> None:
    """The hand-over gets limits of its own, since it may be the limits that ended the task."""
    scene, task = context.scene, context.task
    _restart(scene, task, task.route)
    task.escalation, task.stop, task.spent, task.alarms = ending, None, 0.0, ()
    task.status, task.paused = "ready", False
    scene.state.rounds, scene.progress.said_before_escalation = 0, len(scene.state.said)
    context.note_failure(ending)
    _start_clock(scene, task)


async def _escalate(context: Context) -> None:
    scene, task = context.scene, context.task
    assert task.escalation
    ending = await _ending_of(_hand_over(context), task)
    if ending.reason or ending.error or len(scene.state.said) == scene.progress.said_before_escalation:
        say_phrase(context, "hand_over")
    finish(context, task.escalation)


async def _hand_over(context: Context) -> None:
    scene, task = context.scene, context.task
    route = scene.rules.routing.on_escalate
    if task.stop:
        raise Ended(task.stop)
    entered = scene.state.cell(root_frame(task), ROUTE)
    if route and _routes_unchanged(scene, task) and (entered is None or entered.value[0] == route):
        with suppress(Rerouted):
            await Cursor.at_root(context, HANDLERS, route).run_route()
