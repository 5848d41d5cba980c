"""One conversation, at a terminal or through a pipe."""

from __future__ import annotations

import asyncio
import shlex
import sys
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ruleloop.cli.lines import STDIN, Line, await_lines
from ruleloop.cli.options import ERRORS_FOUND, FINE
from ruleloop.cli.printing import complain, note, show, show_json
from ruleloop.errors import MessageError
from ruleloop.runtime.agent import Agent
from ruleloop.runtime.messages import new_seed
from ruleloop.runtime.storing.entries import Turn

_POLL_SECONDS = 0.2


@dataclass
class Chat:
    """`fields` go with every message."""

    agent: Agent
    session: str | None
    user: str | None
    fields: Mapping[str, Any]
    json: bool
    _last: Turn | None = field(default=None, init=False)
    _seen: int = field(default=0, init=False)

    async def send_one(self, text: str, id: str | None) -> int:
        self._show(await self.agent.send(text, session=self.session, user=self.user, id=id, fields=self.fields))
        self._say_how_to_go_on()
        return FINE

    async def converse(self) -> int:
        """Answer each line of standard input, and show later replies while waiting for the next."""
        session = new_seed() if self.session is None else self.session
        self._seen = max((turn.number for turn in await self.agent.feed(session)), default=0)
        lines, status = await_lines(STDIN), FINE
        if sys.stdin.isatty():
            note(f"Talking to {self.agent.rules.name}. Ctrl-D ends the chat.")
        try:
            while line := await self._listen(session, anext(lines, None)):
                try:
                    turn = await self.agent.send(line.text(), session=session, user=self.user, fields=self.fields)
                except MessageError as error:
                    complain(str(error))
                    status = ERRORS_FOUND
                    continue
                for each in sorted([turn, *await self.agent.feed(session, self._seen)], key=lambda each: each.number):
                    self._show(each)
        finally:
            _prompt("\n")
            self._say_how_to_go_on()
        return status

    async def _listen(self, session: str, next_line: Awaitable[Line | None]) -> Line | None:
        _prompt("> ")
        arrival = asyncio.ensure_future(next_line)
        try:
            while not arrival.done():
                await asyncio.wait([arrival], timeout=_POLL_SECONDS)
                for turn in await self.agent.feed(session, self._seen):
                    _prompt("\n")
                    self._show(turn)
                    _prompt("> ")
            return arrival.result()
        finally:
            arrival.cancel()

    def _show(self, turn: Turn) -> None:
        self._last, self._seen = turn, turn.number
        if self.json:
            show_json(turn.to_json())
        elif turn.reply:
            show(turn.reply, fg="cyan")
        if turn.status == "escalated" and turn.detail and turn.reason not in (None, "no_route"):
            note(f"Escalated ({turn.reason}): {turn.detail}")

    def _say_how_to_go_on(self) -> None:
        if self._last and self._last.status == "waiting" and not self.json:
            options = ["--session", self._last.session, *(["--user", self.user] if self.user else [])]
            note(f"This conversation is waiting. To go on, run again with {shlex.join(options)}")


def _prompt(text: str) -> None:
    if sys.stdin.isatty():
        print(text, end="", file=sys.stderr, flush=True)
