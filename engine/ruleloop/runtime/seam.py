"""The one way in which anything from outside reaches a turn. A replay puts a recording behind it instead."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol

from msgspec import Raw, json, structs

from ruleloop.routers import RouteRequest
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.endings import Halted
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.runtime.storing.entries import Change, Entry, Intent, Outcome, Reading, Reply
from ruleloop.runtime.storing.journal import Journal
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.runtime.tools.outcomes import INTERRUPTED, UNKNOWN, judge_result
from ruleloop.runtime.tools.runner import Request, is_transactional
from ruleloop.runtime.tools.transactions import call_in_transaction
from ruleloop.stores import Belonging

Fetch = Callable[[Outside, Journal], Awaitable[Any]]
Ask = Callable[[RouteRequest], Awaitable[Reply]]
Screen = Callable[[Outcome], Awaitable[Outcome]]

_QUIET_TICKS = 4

_encode_reply = json.Encoder().encode
_decode_reply: Callable[[Raw], Reply] = json.Decoder(Reply).decode


class Seam(Protocol):
    async def read(self, key: str, fetch: Fetch) -> Any:
        """Ask the outside something other than a call. `key` names the question within its turn."""

    async def suggest(self, key: str, ask: Ask, request: RouteRequest) -> Reply:
        """Ask a router."""

    def look_up(self, key: str, find: Callable[[], Any]) -> Any:
        """`read`, for what is at hand without waiting."""

    async def call(self, request: Request, screen: Screen | None) -> Outcome:
        """The outcome is kept only as `screen` leaves it."""

    def audit(self, change: Change) -> None: ...

    def keep(self, belongings: Iterable[Belonging]) -> None:
        """Have these written with the turn's next commit."""

    async def before_waiting(self) -> None:
        """The task is about to wait for something that may take a while."""

    async def before_forking(self) -> None:
        """Parallel items are about to start."""


class LiveSeam:
    """Asks the real world, and adds each answer to the journal. An empty answer is left out, and replays as None."""

    def __init__(self, outside: Outside, journal: Journal) -> None:
        self._outside = outside
        self._journal = journal

    async def read(self, key: str, fetch: Fetch) -> Any:
        await self._journal.secure()
        answer = await fetch(self._outside, self._journal)
        if answer:
            self._journal.add(Reading(key, encode(answer)))
        return answer or None

    async def suggest(self, key: str, ask: Ask, request: RouteRequest) -> Reply:
        if reply := await ask(request):
            self._journal.add(Reading(key, Raw(_encode_reply(reply))))
        return reply

    def look_up(self, key: str, find: Callable[[], Any]) -> Any:
        found = find()
        if found is not None:
            self._journal.add(Reading(key, encode(found)))
        return found

    def audit(self, change: Change) -> None:
        self._journal.add_change(change)

    def keep(self, belongings: Iterable[Belonging]) -> None:
        self._journal.belongings += belongings

    async def call(self, request: Request, screen: Screen | None) -> Outcome:
        tool, journal, toolbox = request.tool, self._journal, self._outside.toolbox
        if tool.repeatable:
            await self.before_waiting()
            journal.add(Intent(request.key, tool.name, encode(request.arguments.ours)))
        if is_transactional(tool):
            calling = call_in_transaction(request, toolbox, journal, screen)
        else:
            calling = _screened(toolbox.call(request, self), screen) if screen else toolbox.call(request, self)
        outcome = await tracing.tracer.call(request, calling)
        journal.add_outcome(outcome)
        if outcome.reason == UNKNOWN:
            warn("outcome unknown", component="tool", session=request.session, tool=tool.name, call=request.key)
        journal.owes_result |= not tool.repeatable
        return outcome

    async def before_waiting(self) -> None:
        await self._journal.secure()
        await self._journal.commit_results()

    async def before_forking(self) -> None:
        await self.before_waiting()
        self._journal.share()

    async def before_sending(self, request: Request) -> None:
        if request.tool.repeatable:
            return
        await request.may_stop()
        self._journal.add(Intent(request.key, request.tool.name, encode(request.arguments.ours), request.task))
        if request.parallel:
            await asyncio.sleep(0)  # Lets the other items' intents share the commit.
        await self._journal.commit()


async def _screened(calling: Awaitable[Outcome], screen: Screen) -> Outcome:
    return await screen(await calling)


class Unrecorded(Exception):
    """A replay came to a call that was never made."""

    def __init__(self, request: Request, instead: Intent | None) -> None:
        self.request = request
        self.instead = instead


class RecordedSeam:
    """Answers from one turn's entries, and reaches nothing outside.

    Under `other_rules`, the routers are asked and the results judged again, and a call may have moved to another step.
    """

    def __init__(self, entries: Iterable[Entry], *, other_rules: Ruleset | None = None) -> None:
        entries = tuple(entries)
        self._other_rules = other_rules
        self._waiting: set[int] = set()
        self._readings = {entry.key: entry for entry in entries if isinstance(entry, Reading)}
        self._outcomes = {entry.key: entry for entry in entries if isinstance(entry, Outcome)}
        self._order = {key: number for number, key in enumerate(self._outcomes)}
        self.calls_left = {entry.key: entry for entry in entries if isinstance(entry, Intent)}

    async def read(self, key: str, fetch: Fetch) -> Any:
        return self._recorded(key)

    def look_up(self, key: str, find: Callable[[], Any]) -> Any:
        return self._recorded(key)

    def _recorded(self, key: str) -> Any:
        reading = self._readings.get(key)
        return decode(reading.json) if reading else None

    async def suggest(self, key: str, ask: Ask, request: RouteRequest) -> Reply:
        if self._other_rules:
            return await ask(request)
        reading = self._readings.get(key)
        return _decode_reply(reading.json) if reading else None

    async def call(self, request: Request, screen: Screen | None) -> Outcome:
        def is_same(intent: Intent) -> bool:
            return intent.tool == request.tool.name and decode(intent.arguments) == request.arguments.ours

        key, intent = request.key, self.calls_left.get(request.key)
        if intent is None or not is_same(intent):
            moved = next(filter(is_same, self.calls_left.values()), None) if self._other_rules else None
            # Only a call that was never sent has an outcome and no intent.
            key = moved.key if moved else "" if intent else key
        if outcome := self._outcomes.get(key):
            self.calls_left.pop(key, None)
            if request.parallel:
                await self._in_recorded_order(self._order[key])
            if self._other_rules is None or outcome.reason:
                return outcome
            judged = judge_result(self._other_rules, request.tool, key, outcome.value, request.env, lambda kept: kept)
            return structs.replace(judged, tags=tuple(dict.fromkeys(outcome.tags + judged.tags)))
        if request.parallel and any(outcome.error == INTERRUPTED for outcome in self._outcomes.values()):
            raise Halted
        raise Unrecorded(request, intent)

    async def _in_recorded_order(self, number: int) -> None:
        """Parallel items go on in the order in which their calls ended, once each has had time to reach its call."""
        self._waiting.add(number)
        quiet = 0
        while quiet < _QUIET_TICKS:
            await asyncio.sleep(0)
            quiet = quiet + 1 if min(self._waiting) == number else 0
        self._waiting.remove(number)

    async def before_waiting(self) -> None:
        """There is nothing to commit."""

    async def before_forking(self) -> None:
        """There is nothing to commit."""

    def audit(self, change: Change) -> None:
        """A replay writes nothing."""

    def keep(self, belongings: Iterable[Belonging]) -> None:
        """A replay writes nothing."""
