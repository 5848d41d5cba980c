"""What stops a task between its steps: the limits, an operator, or a parallel item that ended it."""

from __future__ import annotations

import time
from functools import partial

from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Ending, Halted, Suspended, escalation
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.state import Streak, Task
from ruleloop.runtime.storing.journal import Journal
from ruleloop.runtime.waiting import give_way

_YIELD_SECONDS = 0.02
_QUIET_SECONDS = 0.001


def signal(cause: str, task_id: str | None) -> str:
    """How an operator's request reads to a running turn. With no id, it is for any task."""
    return f"{cause} {task_id or ''}"


async def checkpoint(at: Cursor, key: str) -> None:
    """A place between side effects, where the task may be stopped. `key` tells it from the task's other such places."""
    scene, task = at.scene, at.task
    if time.monotonic() < scene.quiet_until and not task.stop:
        return
    match await scene.seam.read(f"{key}!", partial(_reason_to_stop, scene, task)):
        case None:
            return
        case "halt":
            raise Halted
        case "cancel":
            raise Ended(Ending("cancelled"))
        case "pause":
            task.paused = True
            raise Suspended
        case _:
            raise Ended(escalation("timeout", f"The task ran for over {scene.rules.limits.task_timeout:g} s."))


async def _reason_to_stop(scene: Scene, task: Task, _: Outside, journal: Journal) -> str | None:
    now = time.monotonic()
    if now - scene.yielded > _YIELD_SECONDS:
        scene.yielded = now
        await give_way()  # A long run of pure steps must not stall other conversations.
    if task.stop:
        return "halt"
    if task.key in scene.state.tasks and (signals := await journal.lease.signals()):
        for cause in ("cancel", "pause"):
            if signal(cause, None) in signals or signal(cause, task.id) in signals:
                return cause
    scene.quiet_until = min(now + _QUIET_SECONDS, scene.deadline)
    return "timeout" if now > scene.deadline else None


def count_round(scene: Scene) -> None:
    scene.state.rounds += 1
    if scene.state.rounds > (limit := scene.rules.limits.max_steps):
        raise Ended(escalation("max_steps", f"The turn needed more than {limit} rounds."))


def check_progress(context: Context, last: Streak | None) -> Streak:
    """Compare the start of a round with the start of the one before it."""
    scene = context.scene
    turn, fields, failure = scene.state.session.turns, context.fingerprint(), context.take_fresh_failure()
    if last is None or last.turn != turn:
        return Streak(turn, fields)
    same_fields = last.same_fields + 1 if fields == last.fields else 0
    same_failure = 0 if failure is None else last.same_failure + 1 if failure == last.failure else 1
    limit = scene.rules.limits.no_progress
    if same_fields >= limit:
        raise Ended(escalation("no_progress", f"{limit} rounds in a row changed nothing."))
    if same_failure >= limit:
        raise Ended(escalation("no_progress", f"{limit} rounds in a row met the same failure."))
    return Streak(turn, fields, same_fields, failure, same_failure)
