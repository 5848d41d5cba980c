"""Holds a trial's conversation with a real Agent, on a clock that moves only when told to."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from ruleloop import limits
from ruleloop.authoring.story import tell_events
from ruleloop.authoring.trials.matching import differences, spell
from ruleloop.authoring.trials.mocks import broken_contracts
from ruleloop.authoring.trials.model import Conversation, Failure, Move
from ruleloop.authoring.trials.stage import Stage
from ruleloop.errors import MessageError
from ruleloop.language import Env
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.events import Called, Event
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.entries import Turn, read_commit
from ruleloop.runtime.upkeep import next_due
from ruleloop.stores import Store


async def converse(stage: Stage, trial: Conversation, events: list[Event], *, explain: bool) -> Failure | None:
    """The first turn that goes wrong: those after it would only repeat the news. All that happens joins `events`."""
    rules = stage.rules
    if broken := next(broken_contracts(rules, trial.mocks, Env(trial.moves[0].now, rules.zone)), None):
        return broken
    async with _dialogue(stage, trial, events, explain) as dialogue:
        for number, move in enumerate(trial.moves, 1):
            start = len(events)
            try:
                got = await dialogue.take(move) | {"calls": _calls(events[start:])}
                wrong = [*dict.fromkeys(dialogue.complaints)] or list(_wrong(move, got, rules))
            except MessageError as error:
                wrong = [str(error)]
            if wrong:
                story = tell_events(events[start:])
                parts = (f"Turn {number}, {_what_happens(move, rules)}", *wrong, story and f"\n{story}")
                return Failure(move.place, "\n".join(filter(None, parts)))
    return None


def _wrong(move: Move, got: dict[str, Any], rules: Ruleset) -> Iterator[str]:
    """A fault in the ruleset never passes for want of being asked about."""
    if move.message and got["reason"] == "error" and not {"status", "reason"} & move.expect.keys():
        yield "The turn ends in an error."
    yield from differences(move.expect, got, rules.zone)


def _calls(events: list[Event]) -> list[dict[str, Any]]:
    """Those that reached their tool."""
    return [
        {"call": event.tool, "with": dict(event.arguments)}
        for event in events
        if isinstance(event, Called) and not event.outcome.cached and event.outcome.reason != "breaker"
    ]


def _what_happens(move: Move, rules: Ruleset) -> str:
    if move.message is None:
        return f"at {spell(move.now, rules.zone)}"
    event = move.message["event"]
    return f"event {event}" if event else f"say {spell(move.message['text'], rules.zone)}"


@asynccontextmanager
async def _dialogue(stage: Stage, trial: Conversation, events: list[Event], explain: bool) -> AsyncIterator[_Dialogue]:
    store = stage.rules.plugins.store("memory")("memory:")
    async with Agent(stage.set(trial.mocks), store, timers=False, watch=events.append, explains=explain) as agent:
        yield _Dialogue(agent, store, trial.session, stage)


class _Dialogue:
    def __init__(self, agent: Agent, store: Store, session: str, stage: Stage) -> None:
        self._script = stage.script
        self.complaints = stage.complaints
        self._agent = agent
        self._store = store
        self._session = session
        self._last = Turn(session, None, None, "", "resolved", None)

    async def take(self, move: Move) -> dict[str, Any]:
        """All that is said in a move, and how its last turn ends. While nothing happens, things stand as they were."""
        self._script.answers += move.answers
        replies = [turn.reply async for turn in self._turns(move) if turn.reply]
        if unused := len(self._script.answers):
            self.complaints.append(f'No model was asked for the last {unused} of the answers in "model".')
        return structs.asdict(self._last) | {"reply": "\n".join(replies)}

    async def _turns(self, move: Move) -> AsyncIterator[Turn]:
        for _ in range(limits.TEST_TIMERS):
            due = await self._due()
            if due is None or due > move.now:
                break
            self._last = await self._agent.wake(self._session, due if move.gradually else move.now) or self._last
            yield self._last
        else:
            raise MessageError(f"More than {limits.TEST_TIMERS:,} waits end in this time. Let less of it pass.")
        if move.message:
            self._last = await self._agent.receive({**move.message, "session": self._session, "now": move.now})
            yield self._last

    async def _due(self) -> datetime | None:
        """When the next wait is over, rounded up to what a datetime can hold."""
        state = State()
        for record in await self._store.journal(self._session, max(0, self._last.number - 1)):
            state.apply(read_commit(record).state)
        due = next_due(state, self._agent.rules.limits.idle)
        if due is None:
            return None
        moment = datetime.fromtimestamp(due, UTC)
        return moment if moment.timestamp() >= due else moment + datetime.resolution
