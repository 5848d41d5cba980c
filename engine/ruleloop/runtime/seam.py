"""The one way in which anything from outside reaches a turn. A replay puts a recording behind it instead."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol

from ruleloop.runtime.codec import decode, encode
from ruleloop.runtime.endings import Halted
from ruleloop.runtime.entries import Entry, Intent, Outcome, Reading
from ruleloop.runtime.journal import Journal
from ruleloop.runtime.logs import warn
from ruleloop.runtime.outcomes import INTERRUPTED, UNKNOWN
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.runner import Request

Fetch = Callable[[Outside, Journal], Awaitable[Any]]


class Seam(Protocol):
    async def read(self, key: str, fetch: Fetch) -> Any:
        """Ask the outside something other than a call. `key` names the question within its turn."""

    async def suggest(self, key: str, ask: Callable[[], Awaitable[Any]]) -> Any:
        """Ask the routers."""

    async def call(self, request: Request) -> Outcome: ...

    async def before_waiting(self) -> None:
        """The task is about to wait for something that may take a while."""


class LiveSeam:
    """Asks the real world, and adds each answer to the journal. An empty answer is left out, and replays as None."""

    def __init__(self, outside: Outside, journal: Journal) -> None:
        self._outside = outside
        self._journal = journal

    async def read(self, key: str, fetch: Fetch) -> Any:
        answer = await fetch(self._outside, self._journal)
        if answer:
            self._journal.add(Reading(key, encode(answer)))
        return answer or None

    async def suggest(self, key: str, ask: Callable[[], Awaitable[Any]]) -> Any:
        await self.before_waiting()
        return await self.read(key, lambda *_: ask())

    async def call(self, request: Request) -> Outcome:
        if request.tool.repeatable:
            await self.before_waiting()
            self._journal.add(Intent(request.key, request.tool.name, encode(request.arguments.ours)))
        outcome = await self._outside.toolbox.call(request, self)
        self._journal.add(outcome)
        if outcome.reason == UNKNOWN:
            warn("outcome unknown", component="tool", session=request.session, tool=request.tool.name, call=request.key)
        self._journal.owes_result |= not request.tool.repeatable
        return outcome

    async def before_waiting(self) -> None:
        await self._journal.commit_results()

    async def before_sending(self, request: Request) -> None:
        if request.tool.repeatable:
            return
        self._journal.add(Intent(request.key, request.tool.name, encode(request.arguments.ours), request.task))
        if request.parallel:
            await asyncio.sleep(0)  # Lets the other items' intents share the commit.
        await self._journal.commit()


class Unrecorded(Exception):
    """A replay came to a call that was never made."""

    def __init__(self, request: Request, instead: Intent | None) -> None:
        self.request = request
        self.instead = instead


class RecordedSeam:
    """Answers from one turn's entries, and reaches nothing outside.

    Under another ruleset (`rerouting`), the routers are asked again, and a call may have moved to another step.
    """

    def __init__(self, entries: Iterable[Entry], *, rerouting: bool = False) -> None:
        entries = tuple(entries)
        self._rerouting = rerouting
        self._readings = {entry.key: entry for entry in entries if isinstance(entry, Reading)}
        self._outcomes = {entry.key: entry for entry in entries if isinstance(entry, Outcome)}
        self.calls_left = {entry.key: entry for entry in entries if isinstance(entry, Intent)}

    async def read(self, key: str, fetch: Fetch) -> Any:
        reading = self._readings.get(key)
        return decode(reading.json) if reading else None

    async def suggest(self, key: str, ask: Callable[[], Awaitable[Any]]) -> Any:
        return await ask() if self._rerouting else await self.read(key, lambda *_: ask())

    async def call(self, request: Request) -> Outcome:
        def is_same(intent: Intent) -> bool:
            return intent.tool == request.tool.name and decode(intent.arguments) == request.arguments.ours

        key, intent = request.key, self.calls_left.get(request.key)
        if intent is None or not is_same(intent):
            moved = next(filter(is_same, self.calls_left.values()), None) if self._rerouting else None
            # Only a call that was never sent has an outcome and no intent.
            key = moved.key if moved else "" if intent else key
        if key in self._outcomes:
            self.calls_left.pop(key, None)
            return self._outcomes[key]
        if request.parallel and any(outcome.error == INTERRUPTED for outcome in self._outcomes.values()):
            raise Halted
        raise Unrecorded(request, intent)

    async def before_waiting(self) -> None:
        """There is nothing to commit."""
