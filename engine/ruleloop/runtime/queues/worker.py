"""A worker: an Agent that takes its messages, and other Agents' calls, from the store's queues."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from ruleloop.errors import MessageError
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.queues.errands import Errands, call_topic
from ruleloop.runtime.queues.later import message_topic, queue_of, queues_of, read_queued
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.runtime.timers import Timers


@dataclass(frozen=True)
class Shift:
    """A worker's time with one version of a ruleset."""

    tasks: list[asyncio.Task[None]]
    exits: AsyncExitStack

    @classmethod
    async def start(cls, rules: Ruleset, store: str, queues: Sequence[str], at_once: int) -> Shift:
        """Each queue, or all together, has `at_once` places for messages, and as many for the calls that they await."""
        async with AsyncExitStack() as exits:
            agent = await exits.enter_async_context(Agent(rules, store, timers=not queues))
            if queues:
                timers = Timers(
                    agent.store,
                    rules.name,
                    lambda session: asyncio.create_task(agent.wake(session)),
                    lambda session: queue_of(session) in queues,
                )
                exits.callback(timers.stop)
                await timers.start()
            jobs, errands = queues_of(agent.store), Errands(rules, agent.store, agent.settle_late)
            exits.push_async_callback(errands.close)
            tasks = []
            for topic, do in (
                (call_topic(rules.name), errands.do),
                (message_topic(rules.name), partial(_answer, agent)),
            ):
                started = [asyncio.create_task(jobs.work(topic, name, do, at_once)) for name in set(queues) or [None]]
                exits.push_async_callback(_finish, started)
                tasks += started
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
