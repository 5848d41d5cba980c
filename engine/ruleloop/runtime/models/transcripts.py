"""What has passed between an `agent` step and its model, kept with the task so that it outlives turns and crashes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct, convert, to_builtins

from ruleloop.models import ChatMessage, ToolChoice
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.models.tokens import tokens_in
from ruleloop.runtime.state import Cell
from ruleloop.runtime.storing.entries import Choice

_CELL = "#transcript"
_DROPPED = '"(left out for length)"'


class Line(Struct, array_like=True, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    text: str
    choices: tuple[Choice, ...] = ()

    @property
    def tokens(self) -> int:
        return tokens_in(self.text) + sum(tokens_in(name + arguments) for _, name, arguments in self.choices)


class _Kept(Struct, omit_defaults=True):
    began: int
    lines: list[Line] = []
    deeds: list[str] = []
    unsaid: str | None = None


class Transcript:
    """It `began` in that turn of the session. `deeds` are the calls made since the user last spoke.

    A reply is `unsaid` while another task's question is open.
    """

    def __init__(self, at: Cursor, budget: int) -> None:
        self._at, self._budget = at, budget
        session, cell = at.scene.state.session, at.scene.state.cell(at.notes, _CELL)
        self._kept = convert(cell.value, _Kept) if cell else _Kept(session.turns)
        if session.history_after >= self._kept.began and self.is_users_turn:
            self._kept.began, self._kept.lines = session.turns, []
        self.began, self.lines, self.deeds, self.unsaid = (getattr(self._kept, key) for key in _Kept.__struct_fields__)

    @property
    def is_users_turn(self) -> bool:
        lines = self._kept.lines
        return not lines or (lines[-1].role == "assistant" and not lines[-1].choices)

    @property
    def tokens(self) -> int:
        return sum(line.tokens for line in self.lines)

    @property
    def next_choice(self) -> Choice | None:
        answered = self._results_at_the_end()
        choices = self.lines[-1 - answered].choices
        return choices[answered] if answered < len(choices) else None

    @property
    def parting_words(self) -> str:
        """Those of the last answer, if all that it chose was to finish."""
        return self.lines[-1].text if len(self.lines[-1].choices) == 1 else ""

    def times_chosen(self, choices: Sequence[Choice]) -> int:
        """How many of the last rounds in a row made just these choices."""
        wanted = [choice[1:] for choice in choices]
        rounds = (line for line in reversed(self.lines) if line.role != "tool")
        return len(list(takewhile(lambda line: [choice[1:] for choice in line.choices] == wanted, rounds)))

    def hear(self, text: str) -> None:
        self.deeds.clear()
        self._add(Line("user", text))

    def add_answer(self, text: str, choices: tuple[Choice, ...]) -> None:
        self._add(Line("assistant", text, choices))

    def answer(self, result: str) -> None:
        self._add(Line("tool", result))

    def hold(self, text: str | None) -> None:
        self._kept.unsaid = text
        self._save()

    def close(self) -> None:
        self._at.scene.state.drop_scope(self._at.notes)

    def as_messages(self) -> tuple[ChatMessage, ...]:
        star, messages, open_ids = self._at.scene.state.vault.star, [], []
        for line in self.lines:
            choices = tuple(ToolChoice(id, name, star(arguments)) for id, name, arguments in line.choices)
            open_ids += [choice.id for choice in choices]
            messages.append(
                ChatMessage(line.role, star(line.text), choices, open_ids.pop(0) if line.role == "tool" else None)
            )
        return tuple(messages)

    def _results_at_the_end(self) -> int:
        return len(list(takewhile(lambda line: line.role == "tool", reversed(self.lines))))

    def _add(self, line: Line) -> None:
        self.lines.append(line)
        self._trim()
        self._save()

    def _trim(self) -> None:
        """Old results go first, and then whole exchanges from the start. The last round always stays."""
        excess, lines = self.tokens - self._budget * 2 // 3, self.lines
        for line in lines[: -1 - self._results_at_the_end()]:
            if excess > 0 and line.role == "tool":
                excess -= tokens_in(line.text) - tokens_in(_DROPPED)
                line.text = _DROPPED
        while excess > 0 and (second := next((n for n, line in enumerate(lines) if n and line.role == "user"), 0)):
            excess -= sum(line.tokens for line in lines[:second])
            del lines[:second]

    def _save(self) -> None:
        self._at.scene.state.put(self._at.notes, _CELL, Cell.of(to_builtins(self._kept)))
