"""A call that a worker makes for a turn. The turn keeps its session, and waits for the outcome.

A job may be done twice. So whoever is first to claim an errand decides it: a worker that starts it, or the turn
that gives up waiting for one.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from math import inf

from msgspec import Raw, Struct, json

from ruleloop.language import Env
from ruleloop.rules.contracts import ContractError
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.messages import new_seed
from ruleloop.runtime.queues.later import queues_of
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.runtime.tools.outcomes import failed, in_doubt
from ruleloop.runtime.tools.runner import Request, Runner, Unwitnessed, Witness
from ruleloop.stores import Job, Store

_FIRST_POLL_SECONDS = 0.01
_LONGEST_POLL_SECONDS = 0.2
_REPORTING_SECONDS = 1.0
_CLAIM_SECONDS = 86_400.0


class Errand(Struct, frozen=True):
    """`id` is new for each attempt. It is not started after it `expires`, since its turn may have died."""

    id: str
    key: str
    tool: str
    arguments: Raw
    session: str
    user: str | None
    task: str
    attempt: int
    now: Raw
    repeatable: bool
    expires: float
    trace: dict[str, str]

    async def claim(self, store: Store) -> bool:
        return await store.count(f"errand:{self.id}", 1.0, 0.0, self.expires - time.time() + _CLAIM_SECONDS) == 1

    async def report(self, store: Store, outcome: bytes) -> None:
        keep = max(self.expires - time.time(), 0) + 60
        await store.put(f"errand:{self.id}", outcome, keep, owner_of(self.user, self.session))

    async def outcome(self, store: Store, seconds: float) -> Outcome | None:
        give_up, pause = time.monotonic() + seconds, _FIRST_POLL_SECONDS
        while not (reported := await store.get(f"errand:{self.id}")):
            if time.monotonic() > give_up:
                return None
            await asyncio.sleep(pause)
            pause = min(pause * 1.3, _LONGEST_POLL_SECONDS)
        await self.report(store, b"")  # It may hold a masked value, which only the session's vault is to keep.
        return json.decode(reported, type=Outcome)


def call_topic(ruleset_name: str) -> str:
    return f"calls for {ruleset_name}"


class Dispatcher:
    """Stands in for the `Runner` of a tool with a `queue`. It waits one time-out for a worker, and one for the call."""

    def __init__(self, rules: Ruleset, tool: Tool, store: Store) -> None:
        self._topic = call_topic(rules.name)
        self._store = store
        self.timeout = tool.timeout or rules.limits.step_timeout

    async def close(self) -> None:
        """The worker holds the client."""

    async def attempt(self, request: Request, attempt: int, witness: Witness) -> Outcome:
        tool, store = request.tool, self._store
        assert tool.queue
        await witness.before_sending(request)
        patience = min(self.timeout, request.deadline - time.monotonic()) if tool.repeatable else self.timeout
        errand = Errand(
            id=new_seed(),
            key=request.key,
            tool=tool.name,
            arguments=encode(request.arguments.ours),
            session=request.session,
            user=request.user,
            task=request.task,
            attempt=attempt,
            now=encode(request.env.now.astimezone(request.env.zone)),
            repeatable=tool.repeatable,
            expires=time.time() + 2 * patience,
            trace=tracing.trace_headers(),
        )
        job = Job(tool.queue, json.encode(errand), owner_of(request.user, request.session))
        await queues_of(store).enqueue(self._topic, job)
        if outcome := await errand.outcome(store, patience):
            return outcome
        if await errand.claim(store):
            detail = f'No worker on the queue "{tool.queue}" took {tool.name} in {patience:.3g} s.'
            return failed(request.key, "timeout", detail, "no_worker")
        outcome = await errand.outcome(store, patience + _REPORTING_SECONDS)
        return outcome or in_doubt(tool, request.key, "timeout", f"The worker that took {tool.name} gave no answer.")


class Errands:
    """A worker's side. `on_late` hears of calls that end after their time-out."""

    def __init__(self, rules: Ruleset, store: Store, on_late: Callable[[Request, Outcome], None]) -> None:
        self._rules = rules
        self._store = store
        self._runners = {name: Runner(rules, tool, on_late) for name, tool in rules.tools.items() if tool.action}

    async def close(self) -> None:
        for runner in self._runners.values():
            await runner.close()

    async def do(self, payload: bytes) -> None:
        errand = json.decode(payload, type=Errand)
        if time.time() > errand.expires:
            return warn("call has expired", component="worker", session=errand.session, tool=errand.tool)
        if await errand.claim(self._store) or errand.repeatable:
            await errand.report(self._store, json.encode(await self._attempt(errand)))
        return None

    async def _attempt(self, errand: Errand) -> Outcome:
        """During a deploy, the worker's ruleset may not be the turn's."""
        if errand.tool not in self._runners:
            return failed(errand.key, "tool_error", f"The worker's ruleset has no tool {errand.tool}.", "no_tool")
        tool, now = self._rules.tools[errand.tool], decode(errand.now)
        if errand.repeatable and not tool.repeatable:
            return failed(errand.key, "contract", f"In the worker's ruleset, {tool.name} is not repeatable.")
        try:
            arguments = tool.contract.prepare(decode(errand.arguments))
        except ContractError as error:
            return failed(errand.key, "contract", f"{tool.name}: {error}")
        env = Env(now, now.tzinfo, masked=self._rules.masked)
        request = Request(
            errand.key, tool, arguments, errand.session, errand.user, errand.task, env, inf, False, _go_on
        )
        with tracing.tracer.continuing(errand.trace):
            return await self._runners[tool.name].attempt(request, errand.attempt, Unwitnessed())


async def _go_on() -> None:
    """Only the turn can stop a task."""
