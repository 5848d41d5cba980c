"""Makes one attempt at a call: connects, waits for a thread, announces the call, and times it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Protocol

from msgspec import Struct

from ruleloop.actions import ArgumentError, Call
from ruleloop.errors import RuleloopError
from ruleloop.language import Env
from ruleloop.rules.contracts import Arguments
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.runtime.tools.outcomes import UNKNOWN, failed, in_doubt, judge_error, judge_result
from ruleloop.runtime.tools.threads import Pool
from ruleloop.runtime.tools.watchdog import Watchdog
from ruleloop.runtime.waiting import finishes, give_way
from ruleloop.secrets import Revealed, reveal

_Returned = tuple[Any, BaseException | None]


class Request(Struct):
    """A call that has passed its contract. `deadline` is the task's, on the monotonic clock.

    `may_stop` raises if the task was stopped while the call waited to start.
    """

    key: str
    tool: Tool
    arguments: Arguments
    session: str
    user: str | None
    task: str
    env: Env
    deadline: float
    parallel: bool
    may_stop: Callable[[], Awaitable[None]]
    transaction: Any = None


class Witness(Protocol):
    """Whoever must know before a call waits or starts."""

    async def before_waiting(self) -> None: ...

    async def before_sending(self, request: Request) -> None: ...


class Unwitnessed:
    """For a call whose caller has seen to the journal already."""

    async def before_waiting(self) -> None:
        """There is nothing to commit."""

    async def before_sending(self, request: Request) -> None:
        """There is nothing to announce."""


def is_transactional(tool: Tool) -> bool:
    return getattr(tool.action, "transactional", False)


class Runner:
    """One tool's action, with its client, its threads and its history. `on_late` hears of calls that end too late."""

    def __init__(self, rules: Ruleset, tool: Tool, on_late: Callable[[Request, Outcome], None]) -> None:
        if tool.action is None:
            raise RuleloopError(
                f'The tool "{tool.name}" must run now, and its action "{tool.action_name}" is not loaded.'
            )
        self._rules = rules
        self._tool = tool
        self._action = tool.action
        self._on_late = on_late
        self.timeout = tool.timeout or rules.limits.step_timeout
        self._pool = Pool(tool.name) if tool.action.blocking else None
        self._loop = asyncio.get_running_loop()
        self._watchdog = Watchdog()
        self._connecting = asyncio.Lock()
        self._connection: tuple[Revealed, Any] | None = None
        self._exits = AsyncExitStack()
        self._running: set[asyncio.Future[_Returned]] = set()

    async def close(self) -> None:
        for call in self._running:
            call.cancel()
        if self._pool:
            self._pool.close()
        try:
            await self._exits.aclose()
        except Exception as error:
            warn("client failed to close", component="tool", tool=self._tool.name, error=type(error).__name__)

    async def attempt(self, request: Request, attempt: int, witness: Witness) -> Outcome:
        tool, pool = self._tool, self._pool
        if self._connection is None:
            await witness.before_waiting()
            if failure := await self._connect(request.key):
                return failure
        assert self._connection
        secrets, client = self._connection
        call = Call(request.key, secrets.config, tool.name, request.session, request.user, attempt, client)
        if request.transaction:
            call.transaction = request.transaction
        try:
            job = self._action.bind(request.arguments.theirs, call)
        except ArgumentError as error:
            return failed(request.key, "contract", str(error))
        except Exception as error:
            return judge_error(self._rules, tool, request.key, error, secrets.scrub, sent=False)
        if pool and not await self._take_slot(pool, witness):
            return failed(request.key, "timeout", f"Earlier calls of {tool.name} still hold all its threads.", "busy")
        running = None
        try:
            await witness.before_sending(request)
            started = time.monotonic()
            running = pool.start(partial(_run, job)) if pool else self._loop.create_task(_await(job))
            if not pool:
                await give_way()  # An action that is done by then needs no timer.
            if not running.done() and (overrun := await self._wait(running, request, started)):
                return overrun
        finally:
            if pool:
                pool.give_back(running)
            elif request.transaction and running and running.cancel():
                await asyncio.wait([running])  # It must not go on to use the connection outside its transaction.
        self._watchdog.learn(time.monotonic() - started)
        return self._judge(request, running.result())

    async def _connect(self, key: str) -> Outcome | None:
        secrets = None
        try:
            async with asyncio.timeout(self.timeout), self._connecting:
                if self._connection is None:
                    secrets = reveal(self._tool.config)
                    connection = self._action.connect(secrets.config, self._tool.files)
                    self._connection = secrets, await self._exits.enter_async_context(connection)
        except Exception as error:
            return judge_error(self._rules, self._tool, key, error, secrets.scrub if secrets else str, sent=False)
        return None

    async def _take_slot(self, pool: Pool, witness: Witness) -> bool:
        if not pool.slots.locked():
            return await pool.slots.acquire()
        await witness.before_waiting()
        try:
            async with asyncio.timeout(self.timeout):
                return await pool.slots.acquire()
        except TimeoutError:
            return False

    async def _wait(self, running: asyncio.Future[_Returned], request: Request, started: float) -> Outcome | None:
        """Wait for the action. Returns the failure if it took too long."""
        tool, timeout, patience = self._tool, self.timeout, self._watchdog.patience
        if tool.repeatable:
            timeout = min(timeout, request.deadline - started)
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        if patience < timeout and not await finishes(running, started + patience):
            warn("call is far slower than usual", component="watchdog", session=request.session, tool=tool.name)
            if tool.repeatable:
                self._watchdog.forget()
                running.cancel()
                return failed(request.key, "timeout", f"{tool.name} ran far beyond its usual time.", "watchdog")
        if await finishes(running, started + timeout):
            return None
        if tool.repeatable:
            running.cancel()
        elif not request.transaction:
            running.add_done_callback(partial(self._report_late, request))
        return in_doubt(tool, request.key, "timeout", f"{tool.name} gave no answer in {timeout:.3g} s.")

    def _report_late(self, request: Request, running: asyncio.Future[_Returned]) -> None:
        if not running.cancelled() and (outcome := self._judge(request, running.result())).reason != UNKNOWN:
            self._on_late(request, outcome)

    def _judge(self, request: Request, returned: _Returned) -> Outcome:
        assert self._connection
        result, error = returned
        scrub = self._connection[0].scrub
        if error is not None:
            return judge_error(self._rules, self._tool, request.key, error, scrub)
        return judge_result(self._rules, self._tool, request.key, result, request.env, scrub)


def _run(job: Callable[[], Any]) -> _Returned:
    try:
        return job(), None
    except BaseException as error:  # Even `sys.exit()` in an action is only that call's failure.
        return None, error


async def _await(job: Callable[[], Awaitable[Any]]) -> _Returned:
    try:
        return await job(), None
    except BaseException as error:
        return None, error
