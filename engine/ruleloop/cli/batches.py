"""Answers a file of messages. Lines that cannot affect one another overlap, and so share their commits."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from ruleloop.cli.lines import Line
from ruleloop.cli.results import Result, Results, refusal
from ruleloop.errors import RuleloopError
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Run, walk
from ruleloop.runtime.messages import read_message

Answer = Callable[[Mapping[str, Any]], Awaitable[Result]]


def sessions_interact(rules: Ruleset) -> bool:
    """Whether any one session's turn can change another's."""
    steps = (step for route in rules.routes.values() for step in walk(route.do))
    return (
        any(breaker.per == "all" for breaker in rules.breakers)
        or any(tool.breaker or tool.cache for tool in rules.tools.values())
        or any(isinstance(step, Run) and len(step.routes) > 1 for step in steps)
    )


async def answer_lines(lines: AsyncIterator[Line], answer: Answer, results: Results, at_once: int = 1) -> None:
    """Results come in the lines' order. At most `at_once` lines are under way or waiting to be written."""
    lanes, room = _Lanes(answer), asyncio.Semaphore(at_once)
    started: asyncio.Queue[asyncio.Task[Result] | None] = asyncio.Queue()

    async def start_each(group: asyncio.TaskGroup) -> None:
        async for line in lines:
            await room.acquire()
            started.put_nowait(group.create_task(lanes.take(line)))
        started.put_nowait(None)

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(start_each(group))
            while task := await started.get():
                results.add(await task)
                room.release()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


class _Lanes:
    """A line waits for the answers to earlier ones of its session, its user and its address."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._last: dict[Hashable, asyncio.Event] = {}

    async def take(self, line: Line) -> Result:
        """Tasks start in the order made, and this queues up before it first awaits."""
        try:
            sent = line.json()
            message = read_message(sent)
            names = {"session": message.session, "user": message.user, "address": message.address}
            return await self._in_turn([lane for lane in names.items() if lane[1]], partial(self._answer, sent))
        except RuleloopError as error:
            return refusal(error, line.number)

    async def _in_turn(self, lanes: Sequence[Hashable], answer: Callable[[], Awaitable[Result]]) -> Result:
        earlier = [self._last[lane] for lane in lanes if lane in self._last]
        answered = asyncio.Event()
        self._last.update(dict.fromkeys(lanes, answered))
        try:
            for event in earlier:
                await event.wait()
            return await answer()
        finally:
            answered.set()
            for lane in lanes:
                if self._last.get(lane) is answered:
                    del self._last[lane]
