"""The order of a call: arguments, contract, `before`, `requires`, `confirm`, the call, and then its fallback."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from ruleloop.rules.contracts import Arguments, ContractError
from ruleloop.ruleset.model import Tool
from ruleloop.ruleset.steps import Call
from ruleloop.runtime.approvals import as_first_asked, declined, require_yes
from ruleloop.runtime.codec import decode, digest, digest_value, encode
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import CallFailure, Ended, Ending, escalation
from ruleloop.runtime.entries import Outcome
from ruleloop.runtime.events import Called
from ruleloop.runtime.outcomes import UNKNOWN
from ruleloop.runtime.runner import Request
from ruleloop.runtime.state import Unsettled
from ruleloop.runtime.stops import checkpoint


class _ToolFailure(CallFailure):
    """The tool itself failed, so its fallback may be tried. A refusal is never a reason to try another way."""


async def run_call(step: Call, at: Cursor) -> None:
    if at.frame.branch is None:
        if declined(at):
            raise Ended(Ending("cancelled"))
        try:
            return await call(step, at, as_first_asked(at))
        except CallFailure:
            if not step.on_error:
                raise
            at.frame.approval = None
    return await at.enter("on_error", step.on_error)


async def call(
    step: Call, at: Cursor, facts: Context, *, offered: Mapping[str, Any] | None = None, guard: str | None = None
) -> None:
    """Call a tool, or else its fallbacks in turn. The frame's round counts those that have failed.

    `offered` arguments go to the parameters that there are for them. A `before` call has a `guard` key, and no frame.
    """
    tools, frame = at.scene.rules.tools, at.frame
    tool, position = tools[step.tool], 0
    while True:
        given = _gather(tool, step if position == 0 else None, offered or {}, at, facts)
        if guard or position >= frame.round or tool.fallback is None:
            try:
                value = await _through_contract(
                    tool, given, at, facts, digest(f"{guard}.{position}" if guard else at.position)
                )
            except _ToolFailure as failure:
                if tool.fallback is None or (guard and not _can_guard(tools[tool.fallback])):
                    raise CallFailure(failure.ending) from None
                if not guard:
                    frame.round, frame.approval = position + 1, None
            else:
                for into in filter(None, (tool.into, step.into)):
                    at.context.write(into, at.fitted(into, value, "contract"), "tool")
                return
        tool, offered, position = tools[tool.fallback], given, position + 1


def _can_guard(tool: Tool) -> bool:
    return tool.repeatable and not tool.confirm


def _gather(tool: Tool, step: Call | None, offered: Mapping[str, Any], at: Cursor, facts: Context) -> dict[str, Any]:
    contract = tool.contract
    given = {name: value for name, value in offered.items() if contract.open or name in contract.parameters}
    for templates in (step.arguments if step else {}, tool.pinned):
        for name, template in templates.items():
            given[name] = at.value(template, facts)
    for name in contract.required:
        if name not in given and name not in contract.defaults:
            at.read((name,))
            given[name] = facts.at(name)
            if given[name] is None:
                at.need((name,))
    return given


async def _through_contract(tool: Tool, given: dict[str, Any], at: Cursor, facts: Context, key: str) -> Any:
    scene, task = at.scene, at.task
    try:
        arguments = tool.contract.prepare(given)
    except ContractError as error:
        _fail(CallFailure, escalation("contract", f"{tool.name}: {error}"), tool, given, at)
    if scene.state.session.unsettled:
        _refuse_if_unsettled(tool, arguments, at)
    if tool.before or tool.requires or tool.confirm:
        await _pass_guards(tool, arguments, at, facts, key)
    await checkpoint(at, key)
    task.acted |= not tool.repeatable
    user, env = scene.state.session.user, at.context.env
    request = Request(key, tool, arguments, scene.session, user, task.key, env, scene.deadline, bool(at.lane))
    outcome = await scene.seam.call(request)
    if outcome.tags:
        scene.tag(outcome.tags)
    if scene.watch:
        scene.watch(Called(task.id, tool.name, arguments.ours, outcome))
    if outcome.reason:
        _raise_failure(outcome, tool, arguments, at)
    return outcome.value


async def _pass_guards(tool: Tool, arguments: Arguments, at: Cursor, facts: Context, key: str) -> None:
    """The turn that brings the yes enters the step afresh, and so does `before` and `requires` again."""
    as_asked = facts.plus(args=arguments.ours)
    for position, before in enumerate(tool.before):
        await call(before, at, as_asked, guard=f"{key}.{position}")
    # Time has passed since the question, and the guard must know it. The message is still the request, not the yes.
    now = at.context.plus(args=arguments.ours, message=facts["message"])
    for requirement in tool.requires:
        if not at.test(requirement.condition, now):
            if requirement.otherwise:
                at.say(requirement.otherwise, now)
            detail = f"{tool.name} requires {requirement.condition.text}"
            _fail(CallFailure, escalation("refused", detail), tool, arguments.ours, at)
    if tool.confirm:
        require_yes(at, tool.confirm, as_asked, [tool.name, arguments.ours])


def _refuse_if_unsettled(tool: Tool, arguments: Arguments, at: Cursor) -> None:
    for earlier in at.scene.state.session.unsettled:
        if earlier.tool == tool.name and decode(earlier.arguments) == arguments.ours:
            raise Ended(escalation(UNKNOWN, f"The same call of {tool.name} may have happened already: {earlier.key}."))


def _raise_failure(outcome: Outcome, tool: Tool, arguments: Arguments, at: Cursor) -> NoReturn:
    scene = at.scene
    if outcome.reason == "blocked":
        _fail(CallFailure, Ending("blocked", "blocked", outcome.error, outcome.detail), tool, arguments.ours, at)
    ending = Ending("escalated", outcome.reason, outcome.error, outcome.detail)
    scene.progress.tool_errors += outcome.reason != "breaker"
    if outcome.reason == UNKNOWN:
        scene.state.session.unsettled += (Unsettled(outcome.key, tool.name, encode(arguments.ours)),)
        raise Ended(ending)
    _fail(_ToolFailure, ending, tool, arguments.ours, at)


def _fail(kind: type[CallFailure], ending: Ending, tool: Tool, arguments: Mapping[str, Any], at: Cursor) -> NoReturn:
    at.context.note_failure(ending, digest_value(tool.name, arguments, ending.reason, ending.error))
    raise kind(ending) from None
