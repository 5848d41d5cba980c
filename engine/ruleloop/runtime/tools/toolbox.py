"""Calls tools for real, with their caches, breakers and retries."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Callable

from msgspec import json, structs

from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.runtime.circuits import Circuit
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.queues.errands import Dispatcher
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.runtime.tools.outcomes import failed
from ruleloop.runtime.tools.runner import Request, Runner, Witness, is_transactional
from ruleloop.stores import Queues, Store

_FIRST_BACKOFF_SECONDS = 0.1
_LONGEST_BACKOFF_SECONDS = 5.0

_Runner = Runner | Dispatcher
_decode_cached = json.Decoder(tuple[float, Outcome]).decode


class Toolbox:
    def __init__(self, rules: Ruleset, store: Store, on_late: Callable[[Request, Outcome], None]) -> None:
        self._rules = rules
        self._store = store
        self._on_late = on_late
        self._runners: dict[str, _Runner] = {}

    async def close(self) -> None:
        for runner in self._runners.values():
            await runner.close()

    async def call(self, request: Request, witness: Witness) -> Outcome:
        tool, started = request.tool, time.monotonic()
        runner = self._runners.get(tool.name)
        if runner is None:
            runner = self._runners[tool.name] = self._new_runner(tool)
        if tool.cache:
            outcome = await self._cached(request, runner, witness, tool.cache)
        elif tool.breaker or tool.retry:
            outcome = await self._guarded(request, runner, witness)
        else:
            outcome = await runner.attempt(request, 1, witness)
        outcome.milliseconds = round((time.monotonic() - started) * 1000)
        return outcome

    def _new_runner(self, tool: Tool) -> _Runner:
        """Where there can be no workers, a tool with a `queue` runs here like any other."""
        if tool.queue and isinstance(self._store, Queues) and not is_transactional(tool):
            return Dispatcher(self._rules, tool, self._store)
        return Runner(self._rules, tool, self._on_late)

    async def _cached(self, request: Request, runner: _Runner, witness: Witness, seconds: float) -> Outcome:
        tool, now = request.tool, request.env.now.timestamp()
        shared = tool.action and not tool.action.sees_caller
        owner = owner_of(request.user, request.session)
        key = "cache:" + digest_value(self._rules.digest, tool.name, request.arguments.theirs, shared or owner)
        if kept := await self._store.get(key):
            at, outcome = _decode_cached(kept)
            if abs(now - at) < seconds:
                return structs.replace(outcome, key=request.key, attempts=0, cached=True)
        outcome = await self._guarded(request, runner, witness)
        if not outcome.reason:
            await self._store.put(key, json.encode((now, outcome)), seconds, owner)
        return outcome

    async def _guarded(self, request: Request, runner: _Runner, witness: Witness) -> Outcome:
        tool = request.tool
        if tool.breaker is None:
            return await self._retried(request, runner, witness)
        key = "tool:" + digest_value(self._rules.name, tool.name)
        circuit = await Circuit.read(self._store, key, tool.breaker, request.env.now.timestamp())
        on_trial = circuit.until is not None and circuit.now >= circuit.until
        if circuit.is_open or (on_trial and not await circuit.claim_trial(runner.timeout)):
            return failed(request.key, "breaker", f"The breaker of {tool.name} is open.")
        outcome = await self._retried(request, runner, witness)
        if not _is_fault(outcome):
            if on_trial:
                await circuit.close()
        elif on_trial:
            await circuit.open()
        elif await circuit.count() == tool.breaker.threshold:
            warn("breaker opened", component="breaker", session=request.session, tool=tool.name)
        return outcome

    async def _retried(self, request: Request, runner: _Runner, witness: Witness) -> Outcome:
        outcome = await runner.attempt(request, 1, witness)
        for retry in range(0 if request.transaction else request.tool.retry):
            pause = min(_FIRST_BACKOFF_SECONDS * 2**retry, _LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
            if not _is_fault(outcome) or time.monotonic() + pause > request.deadline:
                break
            await asyncio.sleep(pause)
            outcome = await runner.attempt(request, retry + 2, witness)
            outcome.attempts = retry + 2
        return outcome


def _is_fault(outcome: Outcome) -> bool:
    """Whether the tool may be unwell. A healthy one may find nothing, refuse arguments, or say a blocked word."""
    return outcome.reason not in (None, "blocked", "contract") and outcome.error != "not_found"
