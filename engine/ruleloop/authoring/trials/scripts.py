"""Puts a turn's scripted answers in place of every remote model, and keeps remote routers from being asked."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import Any, Self

from ruleloop.errors import RuleloopError
from ruleloop.language import to_plain, to_text
from ruleloop.models import Completion, Prompt, ToolChoice
from ruleloop.routers import RouteChoice, Router, RouteRequest
from ruleloop.ruleset.compiling.context import listed
from ruleloop.ruleset.links import link_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.nodes import Node
from ruleloop.runtime.choosing.asking import RULES
from ruleloop.runtime.choosing.offline import without_remote_encoders


class Script:
    """A model with no answer left is down, so a turn without `model` shows what the rules do alone."""

    def __init__(self) -> None:
        self.answers: deque[Completion] = deque()

    def chat(self, config: Mapping[str, Any]) -> AbstractAsyncContextManager[Self]:
        return nullcontext(self)

    async def complete(self, prompt: Prompt, on_text: Callable[[str], None] | None = None) -> Completion:
        if not self.answers:
            raise RuleloopError('This turn\'s "model" has no answer left.')
        return self.answers.popleft()


def with_script(rules: Ruleset, script: Script) -> Ruleset:
    rules = without_remote_encoders(rules)
    scripted = {
        name: replace(model, provided=script, config={}) for name, model in rules.models.items() if model.remote
    }
    chain = tuple((name, router if name == RULES else _at_hand(router)) for name, router in rules.routing.chain)
    return replace(rules, models={**rules.models, **scripted}, routing=replace(rules.routing, chain=chain))


def _at_hand(router: Router) -> Router:
    link = link_of(router)
    return router if link.local or link.chats else replace(link, router=_Unasked(), model=None)


class _Unasked:
    local = True

    async def route(self, request: RouteRequest) -> RouteChoice | None:
        raise RuleloopError('it may be a remote service, which no test asks. One that is not sets "local = True".')


def read_answers(turn: Node) -> tuple[Completion, ...]:
    return tuple(_answer(node.plain()) for node in listed(turn, "model"))


def _answer(plain: Any) -> Completion:
    """Text, a call, a list of calls, or any other mapping as JSON."""
    calls = plain if isinstance(plain, list) else [plain]
    if all(isinstance(call, dict) and "call" in call and call.keys() <= {"call", "with"} for call in calls):
        choices = (
            ToolChoice(f"call_{number}", to_text(call["call"]), _as_written(call.get("with", {})))
            for number, call in enumerate(calls)
        )
        return Completion(choices=tuple(choices))
    return Completion(_as_written(plain))


def _as_written(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(to_plain(value), ensure_ascii=False)
