"""The order of a call: arguments, contract, `before`, `requires`, `confirm`, the call, and then its fallback."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Mapping
from functools import partial
from typing import Any, NoReturn

from ruleloop.language import Misfit, Template
from ruleloop.rules.contracts import Arguments, ContractError
from ruleloop.ruleset.model import Tool
from ruleloop.ruleset.steps import Call
from ruleloop.runtime.approvals import as_first_asked, declined, require_yes
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import CallFailure, Ended, Ending, escalation
from ruleloop.runtime.events import Called
from ruleloop.runtime.models.judging import judge_outcome
from ruleloop.runtime.state import Unsettled
from ruleloop.runtime.stops import checkpoint
from ruleloop.runtime.storing.codec import decode, digest, digest_value, encode
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.runtime.tools.outcomes import MAY_HAVE_HAPPENED, UNKNOWN, in_doubt
from ruleloop.runtime.tools.runner import Request


class _ToolFailure(CallFailure):
    """The tool itself failed, so its fallback may be tried. A refusal is never a reason to try another way."""


def run_call(step: Call, at: Cursor) -> Awaitable[object]:
    if step.on_error or at.frame.approval or at.frame.branch:
        return _call_or_handle(step, at)
    return call(step, at, at.context, {})


async def _call_or_handle(step: Call, at: Cursor) -> None:
    if at.frame.branch is None:
        if declined(at):
            raise Ended(Ending("cancelled"))
        try:
            await call(step, at, as_first_asked(at), {})
            return None
        except CallFailure:
            if not step.on_error:
                raise
            at.frame.approval = None
    return await at.enter("on_error", step.on_error)


def call(step: Call, at: Cursor, facts: Context, offered: Mapping[str, Any]) -> Awaitable[Any]:
    """Call a tool, or else its fallbacks in turn, for the result.

    Each tool takes those of the `offered` arguments, or of the tool before it, that it has parameters for.
    """
    tool = at.scene.rules.tools[step.tool]
    given = _gather(tool, step.arguments, offered, at, facts)
    if tool.fallback:
        return _with_fallbacks(tool, given, step, at, facts)
    return _through_contract(tool, given, step.into, at, facts, digest(at.position))


async def _with_fallbacks(tool: Tool, given: dict[str, Any], step: Call, at: Cursor, facts: Context) -> Any:
    """The frame's round counts the tools that have failed."""
    frame, failed = at.frame, 0
    while True:
        try:
            if failed >= frame.round or tool.fallback is None:
                return await _through_contract(tool, given, step.into, at, facts, digest(at.position))
        except _ToolFailure:
            if tool.fallback is None:
                raise
            frame.round, frame.approval = failed + 1, None
        tool, failed = at.scene.rules.tools[tool.fallback or ""], failed + 1
        given = _gather(tool, {}, given, at, facts)


async def _call_before(step: Call, at: Cursor, facts: Context, key: str) -> None:
    """A guard's call is repeatable, so it needs no frame. Its failure is no reason for the guarded tool's fallback."""
    tools = at.scene.rules.tools
    tool = tools[step.tool]
    given = _gather(tool, step.arguments, {}, at, facts)
    while True:
        key = digest(key)
        try:
            await _through_contract(tool, given, step.into, at, facts, key)
            return
        except _ToolFailure as failure:
            if tool.fallback is None or not tools[tool.fallback].repeatable or tools[tool.fallback].confirm:
                raise CallFailure(failure.ending) from None
            tool = tools[tool.fallback]
            given = _gather(tool, {}, given, at, facts)


def _gather(
    tool: Tool, arguments: Mapping[str, Template], offered: Mapping[str, Any], at: Cursor, facts: Context
) -> dict[str, Any]:
    contract, given = tool.contract, {}
    for name, value in offered.items():
        if contract.open or name in contract.parameters:
            given[name] = value
    for templates in (arguments, tool.pinned):
        for name, template in templates.items():
            given[name] = at.value(template, facts)
            if at.scene.rules.masked:
                facts.hide_computed(template)
    for name in contract.required:
        if name not in given and name not in contract.defaults:
            at.read((name,))
            given[name] = facts.at(name)
            if given[name] is None:
                at.need((name,))
    return given


async def _through_contract(
    tool: Tool, given: dict[str, Any], into: str | None, at: Cursor, facts: Context, key: str
) -> Any:
    scene = at.scene
    try:
        arguments = tool.contract.prepare(given)
    except ContractError as error:
        _fail(CallFailure, escalation("contract", f"{tool.name}: {error}"), tool, given, at)
    if scene.state.session.unsettled:
        _refuse_if_unsettled(tool, arguments, at)
    if tool.before or tool.requires or tool.confirm:
        await _pass_guards(tool, arguments, at, facts, key)
    await checkpoint(at, key)
    screen = partial(judge_outcome, at.context) if scene.rules.judges else None
    outcome = await scene.seam.call(_request(tool, arguments, at, key), screen)
    if not tool.repeatable and outcome.reason in MAY_HAVE_HAPPENED:
        at.task.acted = True
    if not (outcome.reason or outcome.cached):
        scene.yielded = time.monotonic()  # An action runs apart from the turn, so others have had the loop.
    for name in filter(None, (tool.into, into)) if scene.rules.masked else ():
        scene.hide(name, outcome.value)
    if outcome.tags:
        scene.tag(outcome.tags)
    if scene.watch:
        scene.watch(Called(at.task.id, tool.name, arguments.ours, outcome))
    if outcome.reason:
        _raise_failure(outcome, tool, arguments, at)
    for name in filter(None, (tool.into, into)):
        try:
            at.context.write(name, scene.plan.fitter(name)(outcome.value, scene.zone), "tool")
        except Misfit as misfit:
            _raise_failure(in_doubt(tool, key, "contract", f"{tool.name}: {misfit}"), tool, arguments, at)
    return outcome.value


def _request(tool: Tool, arguments: Arguments, at: Cursor, key: str) -> Request:
    scene, env, may_stop = at.scene, at.context.env, partial(checkpoint, at, key)
    user, task = scene.state.session.user, at.task.key
    return Request(key, tool, arguments, scene.session, user, task, env, scene.deadline, bool(at.lane), may_stop)


async def _pass_guards(tool: Tool, arguments: Arguments, at: Cursor, facts: Context, key: str) -> None:
    """The turn that brings the yes enters the step afresh, and so does `before` and `requires` again."""
    as_asked = facts.plus(args=arguments.ours)
    for position, before in enumerate(tool.before):
        await _call_before(before, at, as_asked, f"{key}.{position}")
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
        # A call with a side effect has had it, so `on_error` must not take it for one that failed.
        kind = CallFailure if tool.repeatable else Ended
        _fail(kind, Ending("blocked", "blocked", outcome.error, outcome.detail), tool, arguments.ours, at)
    ending = Ending("escalated", outcome.reason, outcome.error, outcome.detail)
    scene.progress.tool_errors += outcome.reason != "breaker"
    if outcome.reason == UNKNOWN:
        scene.state.session.unsettled += (Unsettled(outcome.key, tool.name, encode(arguments.ours)),)
        raise Ended(ending)
    _fail(_ToolFailure, ending, tool, arguments.ours, at)


def _fail(kind: type[Ended], ending: Ending, tool: Tool, arguments: Mapping[str, Any], at: Cursor) -> NoReturn:
    at.context.note_failure(ending, digest_value(tool.name, arguments, ending.reason, ending.error))
    raise kind(ending) from None
