"""Puts mocks in place of a ruleset's actions. All else about a call is real: contract, guards, retries and breaker."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC
from functools import partial
from typing import Any

from ruleloop.actions import Action, Call, Signature
from ruleloop.authoring.trials.matching import matches
from ruleloop.authoring.trials.model import Answer, Failure, Mock
from ruleloop.diagnostics import ProblemError
from ruleloop.errors import ApiError, ToolError
from ruleloop.files import Files
from ruleloop.language import Env, to_plain
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.runtime.tools.outcomes import judge_result


def with_mocks(rules: Ruleset, mocks: Mapping[str, Mock], complain: Callable[[str], None]) -> Ruleset:
    """`complain` hears of each call that no mock answers, whatever the ruleset then makes of its failure."""

    def mocked(tool: Tool) -> Tool:
        if tool.name not in mocks and (action := _harmless_action(rules, tool)):
            return replace(tool, action=action)
        return mock_tool(tool, mocks.get(tool.name), complain)

    return replace(rules, tools={name: mocked(tool) for name, tool in rules.tools.items()})


def mock_tool(tool: Tool, mock: Mock | None, complain: Callable[[str], None]) -> Tool:
    return replace(tool, action=_MockAction(tool, mock, complain), config={})


def broken_contracts(rules: Ruleset, mocks: Mapping[str, Mock], env: Env) -> Iterator[Failure]:
    """The results that the real tool could not have given, whether or not they come to be used."""
    for name, mock in mocks.items():
        for answer in mock.answers:
            if answer.kind == "returns":
                outcome = judge_result(rules, rules.tools[name], "", answer.value, env, lambda plain: plain)
                if outcome.error == "contract":
                    yield Failure(answer.place, f"This mock does not fit its tool's contract. {outcome.detail}")


def _harmless_action(rules: Ruleset, tool: Tool) -> Action | None:
    with suppress(ProblemError):
        action = tool.action or rules.plugins.action(tool.action_name)
        if not getattr(action, "needs_mock", True):
            return action
    return None


class _MockAction:
    blocking = False

    def __init__(self, tool: Tool, mock: Mock | None, complain: Callable[[str], None]) -> None:
        self.name = tool.action_name
        self.sees_caller = tool.action is None or tool.action.sees_caller
        self._tool = tool
        self._complain = complain
        self._mock = mock
        self._left = list(mock.answers) if mock else []

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        return self._tool.signature

    def connect(self, config: Mapping[str, Any], files: Files) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        return partial(self._answer, arguments)

    def _take(self, arguments: Mapping[str, Any]) -> Answer:
        """The first answer left that is for these arguments, which come under the action's names."""
        name, mapping = self._tool.name, self._tool.contract.mapping
        if self._mock is None:
            raise self._refusal(f"{name} was called, and has no mock. Add one: tools: {{{name}: {{returns: ...}}}}")
        for position, answer in enumerate(self._left):
            wanted = to_plain(answer.arguments).items()
            if all(matches(value, arguments.get(mapping.get(key, key)), UTC) for key, value in wanted):
                return answer if self._mock.repeats else self._left.pop(position)
        if self._left:
            raise self._refusal(f'{name} was called with arguments that fit no "with" left in its mock.')
        raise self._refusal(f"{name} was called more often than its mock has answers. A retry takes one too.")

    def _refusal(self, complaint: str) -> ToolError:
        self._complain(complaint)
        return ToolError("no_mock")

    async def _answer(self, arguments: Mapping[str, Any]) -> Any:
        answer = self._take(arguments)
        if answer.kind == "fails":
            raise ToolError(answer.value)
        if answer.kind == "api_error":
            raise ApiError(answer.value)
        if answer.kind == "timeout":
            await asyncio.Event().wait()
        return answer.value
