"""The steps that repeat or nest: `while`, `for_each` and `run`."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Any

from msgspec import convert, to_builtins

from ruleloop.ruleset.steps import ForEach, Run, While
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Ending, Failure, Halted, Suspended, escalation
from ruleloop.runtime.state import Cell
from ruleloop.runtime.stops import check_progress, checkpoint, count_round
from ruleloop.runtime.tools.outcomes import UNKNOWN

_NESTING_PER_STACK = 7


async def run_while(step: While, at: Cursor) -> None:
    frame = at.frame
    while frame.branch or at.test(step.condition):
        if not frame.branch:
            await checkpoint(at, at.position)
            frame.streak = check_progress(at.context, frame.streak)
            count_round(at.scene)
        await at.enter("do", step.do)
        frame.round += 1


async def run_for_each(step: ForEach, at: Cursor) -> None:
    """The step's notes hold its list, what each item collected, and the first failure."""
    state, frame = at.scene.state, at.frame
    if frame.branch != "on_error":
        items = _items(step, at)
        try:
            await (_in_parallel if step.parallel else _in_turn)(step, at, items)
        except Ended as ended:
            failure = state.cell(at.notes, "failure")
            if failure and ended.ending.status == "resolved":  # A later item's `end` must not hide it.
                raise Ended(convert(failure.value[1], Ending)) from None
            raise
        notes = state.scopes[at.notes]
        state.drop_scope(at.notes)
        if step.into:
            collected = [notes[str(index)].value for index in range(len(items)) if str(index) in notes]
            at.context.write(step.into, at.fitted(step.into, collected), "rule")
        if "failure" not in notes:
            return
        index, first = notes["failure"].value
        ending = convert(first, Ending)
        if not step.on_error:
            raise Failure(ending)
        at.context.note_failure(ending)
        at.context.bind(step.name, items[index])
    await at.enter("on_error", step.on_error)


def _items(step: ForEach, at: Cursor) -> list[Any]:
    kept = at.scene.state.cell(at.notes, "items")
    items = kept.value if kept else at.value(step.items)
    if not isinstance(items, list):
        raise Failure(escalation("error", f"for_each needs a list, and {step.items.source} is not one."))
    if not kept:
        for item in items if at.scene.rules.masked else ():
            at.scene.hide(step.name, item)
        at.scene.state.put(at.notes, "items", Cell.of(items))
    return items


async def _in_turn(step: ForEach, at: Cursor, items: list[Any]) -> None:
    frame = at.frame
    while frame.round < len(items):
        await _run_item(step, at, at.child(), frame.round, items[frame.round])
        frame.round += 1


async def _run_item(step: ForEach, at: Cursor, inner: Cursor, index: int, item: Any) -> None:
    state = at.scene.state
    try:
        with inner:
            if not inner.frame.begun:
                await checkpoint(at, f"{inner.position}+")
                inner.context.bind(step.name, inner.fitted(step.name, item))
                inner.frame.begun = True
            await inner.run(step.do)
            if step.collect:
                collected = inner.value(step.collect)
                at.scene.hide(step.into or "", [collected])
                state.put(at.notes, str(index), Cell.of(collected))
    except Failure as failure:
        first = state.cell(at.notes, "failure")
        if first is None or index < first.value[0]:
            state.put(at.notes, "failure", Cell.of([index, to_builtins(failure.ending)]))


async def _in_parallel(step: ForEach, at: Cursor, items: list[Any]) -> None:
    """The frame lists the items under way, and counts those started. An item that waits keeps its place."""
    assert step.parallel
    frame, task, seam = at.frame, at.task, at.scene.seam
    under_way = frame.items = frame.items or []
    to_resume = deque(under_way)

    def next_item() -> int | None:
        if to_resume:
            return to_resume.popleft()
        if frame.started == len(items):
            return None
        under_way.append(frame.started)
        frame.started += 1
        return under_way[-1]

    async def work() -> None:
        try:
            while (index := next_item()) is not None:
                await _run_item(step, at, at.child(item=index), index, items[index])
                under_way.remove(index)
        except Ended as ended:
            if task.stop is None or ended.ending.reason == UNKNOWN:
                task.stop = ended.ending
        except (Suspended, Halted):
            pass
        await seam.before_waiting()

    await seam.before_forking()
    workers = [asyncio.create_task(work()) for _ in range(min(len(items), max(step.parallel, len(to_resume))))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    if at.lane and task.stop:
        raise Halted
    if task.stop:
        raise Ended(task.stop)
    if under_way:
        raise Suspended


async def run_route(step: Run, at: Cursor) -> None:
    scene, frame = at.scene, at.frame
    if frame.branch:
        inner = at.child(route=frame.branch)
    else:
        values = {name: at.fitted(name, at.value(template)) for name, template in step.values.items()}
        await checkpoint(at, at.position)
        picked = step.routes[1:] and await scene.seam.read(f"{at.position} pick", lambda outside, _: outside.pick(step))
        frame.branch = picked if picked in step.routes else step.routes[0]
        inner = at.child(route=frame.branch)
        for name, value in values.items():
            inner.context.bind(name, value)
        frame.streak = check_progress(inner.context, at.callers.get(inner.route))
        count_round(scene)
    inner.callers = {**at.callers, inner.route: frame.streak}
    scene.busy[inner.route] += 1
    try:
        with inner:
            # Now and then a fresh asyncio task, so that deep recursion never meets Python's own limit.
            on_this_stack = len(inner.context.scopes) % _NESTING_PER_STACK
            await (inner.run_route() if on_this_stack else asyncio.create_task(inner.run_route()))
            collected = inner.value(step.collect) if step.collect else None
    finally:
        scene.busy[inner.route] -= 1
    if step.into:
        at.context.write(step.into, at.fitted(step.into, collected), "rule")
