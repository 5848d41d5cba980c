"""A worker: an Agent that takes its messages, its timers and other Agents' calls, from the store's queues."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from ruleloop.errors import MessageError
from ruleloop.fronts import has_front
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.events import Watcher
from ruleloop.runtime.queues.errands import Errands, call_topic
from ruleloop.runtime.queues.later import message_topic, queues_of, read_queued
from ruleloop.runtime.telemetry.logs import warn


@dataclass(frozen=True)
class Shift:
    """A worker's time with one version of a ruleset."""

    tasks: list[asyncio.Task[None]]
    exits: AsyncExitStack

    @classmethod
    async def start(
        cls, rules: Ruleset, store: str, queues: Sequence[str], at_once: int, watch: Watcher | None = None
    ) -> Shift:
        """Each queue, or all together, has `at_once` places for each kind of job, since a turn may await a call."""
        async with AsyncExitStack() as exits:
            agent = await exits.enter_async_context(Agent(rules, store, timers=False, watch=watch, explains=False))
            jobs, errands = queues_of(agent.store), Errands(rules, agent.store, agent.settle_late)
            exits.push_async_callback(errands.close)
            names, tasks = set(queues) or [None], []
            kinds = [
                [jobs.work(call_topic(rules.name), name, errands.do, at_once) for name in names],
                [jobs.work(message_topic(rules.name), name, partial(_answer, agent), at_once) for name in names]
                + [jobs.keep_time(rules.name, name, partial(_wake, agent), at_once) for name in names],
            ]
            for kind in kinds:
                started = list(map(asyncio.create_task, kind))
                exits.push_async_callback(_finish, started)
                tasks += started
            if not queues and has_front(front := agent.store):
                exits.push_async_callback(_finish, [asyncio.create_task(front.follow(rules.name, agent.receive))])
            return cls(tasks, exits.pop_all())

    def raise_fault(self) -> None:
        """Nothing else ends one of its tasks."""
        for task in self.tasks:
            if task.done():
                task.result()

    async def end(self) -> None:
        """Take no more jobs, and finish those under way."""
        await self.exits.aclose()


async def _finish(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


async def _wake(agent: Agent, session: str) -> None:
    try:
        await agent.wake(session)
    except Exception as error:
        warn("timer will be tried again", component="worker", session=session, error=type(error).__name__)
        raise


async def _answer(agent: Agent, payload: bytes) -> None:
    message = read_queued(payload)
    about = {"component": "worker", "session": message.session, "message": message.id}
    try:
        await agent.receive_queued(message)
    except MessageError:
        # It would be refused again, and hold up its session. The reason may quote the message.
        warn("queued message was refused", **about)
    except Exception as error:
        warn("queued message will be tried again", error=type(error).__name__, **about)
        raise
