"""Brings a session up to date before a turn: time has passed, and the ruleset or the process may be another."""

from __future__ import annotations

from ruleloop.language import Misfit
from ruleloop.runtime.endings import escalation
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.state import EMPTY, SESSION_SCOPE, Cell, State, Unsettled
from ruleloop.runtime.storing.codec import decode
from ruleloop.runtime.storing.entries import Intent, Outcome
from ruleloop.runtime.tools.outcomes import INTERRUPTED, UNKNOWN, failed


def next_due(state: State, idle: float) -> float | None:
    """When the session next has work to do unprompted, on its own clock."""
    if not state.tasks:
        return None
    tasks = [task for task in state.tasks.values() if not task.paused]
    times = [alarm.until for task in tasks for alarm in task.alarms if alarm.until is not None]
    asking = state.asking
    if any(task.status == "parked" for task in tasks) and not (asking and asking.paused):
        times.append(state.session.active + (idle if asking else 0))
    return min(times, default=None)


def lapse(scene: Scene) -> None:
    """After an idle spell the open question goes, and the session's fields live on only in the tasks that remain."""
    state = scene.state
    if scene.opening.now < state.session.active + scene.rules.limits.idle:
        return
    if (task := state.asking) and not task.paused:
        scene.note(task, "The open question has lapsed.")
        state.drop_task(task)
    for name, cell in state.scopes.get(SESSION_SCOPE, {}).items():
        for task in state.tasks.values():
            if state.cell(task.key, name) is None:
                state.put(task.key, name, cell)
    state.drop_scope(SESSION_SCOPE)
    state.session.offers, state.session.offering = (), False


def refit(scene: Scene) -> None:
    """Under a new ruleset, a kept value must fit its field's new type, or else it is missing again."""
    state, rules = scene.state, scene.rules
    for field in rules.fields.values() if rules.masked else ():
        scene.hide(field.name, field.default)
    for offer in state.session.offers:
        scene.hide(offer.field, decode(offer.json))
    for scope, cells in state.scopes.items():
        for key, cell in cells.items():
            name = key.partition("[")[0]
            if name in rules.types and not scope.endswith("#"):
                is_constant = name in rules.fields and rules.fields[name].constant
                scene.hide(name, cell.value)
                try:
                    value = None if is_constant else scene.plan.fitter(name)(cell.value, scene.zone)
                    scene.hide(name, value)
                    state.put(scope, key, Cell.of(value, cell.source, cell.parts))
                except Misfit:
                    state.put(scope, key, EMPTY)
    state.session.name, state.session.version = rules.name, scene.plan.version


def abandon(scene: Scene, call: Intent) -> Outcome:
    """The process died during this call. It may have happened, so it is never made again."""
    detail = f"The process stopped during a call of {call.tool}."
    scene.state.session.unsettled += (Unsettled(call.key, call.tool, call.arguments),)
    scene.progress.tool_errors += 1
    if task := scene.state.tasks.get(call.task or ""):
        task.acted = True
        task.stop = escalation(UNKNOWN, detail, INTERRUPTED)
    return failed(call.key, UNKNOWN, detail, INTERRUPTED)
