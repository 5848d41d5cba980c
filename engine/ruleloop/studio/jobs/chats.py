"""Trial conversations with the draft. Each has an Agent of its own, on a store in memory."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from secrets import token_hex
from typing import Any

from ruleloop.authoring.trials.mocks import with_mocks
from ruleloop.authoring.trials.model import Answer, Conversation, Mock
from ruleloop.authoring.trials.scripts import Script, with_script
from ruleloop.diagnostics import RulesetError
from ruleloop.errors import RuleloopError
from ruleloop.language import DATETIME, Type, fit, to_plain
from ruleloop.models import Completion, Prompt
from ruleloop.ruleset.links import link_of, needs_network
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.ruleset.steps import WaitFor, walk
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.choosing.asking import RULES
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.recordings import read_recordings, recordings_of
from ruleloop.runtime.upkeep import next_due
from ruleloop.studio.jobs.conversations import add_test
from ruleloop.studio.jobs.review import trials_of
from ruleloop.studio.jobs.tables import inputs_for, typed_facts
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.turns import tell_session
from ruleloop.studio.workspace import Workspace

_OPEN_CHATS = 8
_SAMPLES = {"string": "example", "number": 1, "integer": 1, "boolean": True, "date": "2030-01-01", "array": []}


class _SwitchedOff(Script):
    async def complete(self, prompt: Prompt, on_text: Callable[[str], None] | None = None) -> Completion:
        raise RuleloopError("Remote models are off. The chat's settings can turn them on.")


@dataclass
class _Chat:
    """`ahead` is how far its clock is from the real one."""

    agent: Agent
    exits: AsyncExitStack
    rules: Ruleset
    sender: dict[str, Any]
    ahead: timedelta

    @property
    def now(self) -> datetime:
        return (datetime.now(UTC) + self.ahead).replace(microsecond=0)


class Chats:
    """Its jobs run on the server's own event loop, which the Agents belong to."""

    def __init__(self) -> None:
        self._open: dict[str, _Chat] = {}

    async def close(self) -> None:
        while self._open:
            await self._open.popitem()[1].exits.aclose()

    async def start_chat(
        self,
        space: Workspace,
        user: str,
        fields: dict[str, Any],
        now: str,
        mocks: dict[str, str],
        live: bool = False,
        online: bool = False,
    ) -> dict[str, Any]:
        """`mocks` holds results as JSON, in place of those that `chat_setup` offers.

        Tools are real only if it is `live`. Models and routers that need the network are asked only if it is `online`.
        """
        snapshot = await asyncio.to_thread(space.current)
        rules = snapshot.loaded()
        if live and (absent := [name for name, tool in rules.tools.items() if tool.action is None]):
            raise RuleloopError(f"These tools can only be mocked, as their plugins are not here: {', '.join(absent)}.")
        results = await asyncio.to_thread(_results, snapshot) | {
            tool: _json(tool, text) for tool, text in mocks.items()
        }
        answers = {
            name: Mock((Answer("returns", results[name], {}, tool.place),), repeats=True)
            for name, tool in _mocked_tools(rules).items()
        }
        start = fit(now or None, DATETIME, rules.zone, "now")
        sender = {"user": user or None, "fields": typed_facts(rules, fields)}
        exits, session = AsyncExitStack(), f"try-{token_hex(4)}"
        played = rules if live else with_mocks(rules, answers, lambda complaint: None)
        played = played if online else with_script(played, _SwitchedOff())
        agent = await exits.enter_async_context(Agent(played, "memory:", timers=False))
        self._open[session] = _Chat(agent, exits, rules, sender, start - datetime.now(UTC) if start else timedelta())
        if len(self._open) > _OPEN_CHATS:
            await self._open.pop(next(iter(self._open))).exits.aclose()
        return {"session": session, "digest": rules.digest, "mocked": [] if live else list(answers)}

    async def say(
        self, space: Workspace, session: str, text: str | None = None, event: str | None = None, data: str = ""
    ) -> dict[str, Any]:
        """With neither a text nor an event, the clock jumps to the end of the next wait."""
        chat = self._chat(session)
        if text is not None or event is not None:
            said = {"text": text, "event": event, "data": _json(event, data) if event and data else None}
            await chat.agent.receive({"session": session, "now": chat.now, **said, **chat.sender})
        elif (due := await self._due(session)) is not None:
            chat.ahead += max(timedelta(), datetime.fromtimestamp(due + 1, UTC) - chat.now)
            await chat.agent.wake(session, chat.now)
        turns = await tell_session(chat.agent.store, session, space.registry)
        return {"turns": turns, "sleeping": await self._due(session) is not None}

    async def keep_chat(self, space: Workspace, session: str, name: str) -> dict[str, Any]:
        recordings = list(await recordings_of(self._chat(session).agent.store, session))
        return await asyncio.to_thread(add_test, space, session, recordings, name)

    def _chat(self, session: str) -> _Chat:
        if session not in self._open:
            raise RuleloopError("This chat is over. Start a new one.")
        return self._open[session]

    async def _due(self, session: str) -> float | None:
        chat, state = self._chat(session), State()
        for recording in list(read_recordings(await chat.agent.store.journal(session)))[-1:]:
            if recording.after:
                state.apply(recording.after)
        return next_due(state, chat.rules.limits.idle)


def chat_setup(space: Workspace) -> dict[str, Any]:
    """What a chat can be given: the fields that a caller sends, results for the mocked tools, and events."""
    now = space.current()
    rules = now.loaded()
    sent = [
        name for name, field in rules.fields.items() if name.partition(".")[0] not in rules.results and not field.ask
    ]
    waits = (step for route in rules.routes.values() for step in walk(route.do) if isinstance(step, WaitFor))
    starters = (next(iter(r.summary.examples + r.summary.keywords), None) for r in rules.routes.values())
    return {
        "digest": rules.digest,
        "inputs": inputs_for(rules, sent),
        "mocks": {tool: json.dumps(to_plain(value), ensure_ascii=False) for tool, value in _results(now).items()},
        "events": list(dict.fromkeys(step.event for step in waits)),
        "starters": list(filter(None, starters))[:6],
        "hasRemote": any(map(needs_network, rules.models.values()))
        or not all(name == RULES or link_of(router).local for name, router in rules.routing.chain),
    }


def _mocked_tools(rules: Ruleset) -> dict[str, Tool]:
    """Those that a test would have to mock: all but the ones that only read the ruleset's own files."""
    return {name: tool for name, tool in rules.tools.items() if getattr(tool.action, "needs_mock", True)}


def _results(now: Snapshot) -> dict[str, Any]:
    """For each mocked tool, the first result that a test gives it, or else a value of the type that it returns."""
    results = {name: _sample(tool.contract.returns) for name, tool in _mocked_tools(now.loaded()).items()}
    with suppress(RulesetError):
        for trial in reversed(trials_of(now)):
            for name, mock in trial.mocks.items() if isinstance(trial, Conversation) else ():
                if name in results and mock.answers and mock.answers[0].kind == "returns":
                    results[name] = mock.answers[0].value
    return results


def _sample(type_: Type) -> Any:
    if type_.choices:
        return type_.choices[0]
    if type_.kind == "datetime":
        return "2030-01-01T09:00:00Z"
    return _SAMPLES.get(type_.kind, {key: _sample(inner) for key, inner in type_.keys.items()})


def _json(owner: str, text: str) -> Any:
    try:
        return json.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise RuleloopError(f"What is given for {owner} is not JSON: {error}.") from None
