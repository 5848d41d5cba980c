"""Judges what an action returned or raised, by its tool's contract and the ruleset's filters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ruleloop.actions import plain_result
from ruleloop.errors import ApiError, RuleloopError, ToolError
from ruleloop.language import ANY, Env, fit, to_text
from ruleloop.ruleset.model import Ruleset, Tool
from ruleloop.runtime.storing.codec import encode
from ruleloop.runtime.storing.entries import Outcome
from ruleloop.text import well_formed

UNKNOWN = "outcome_unknown"
MAY_HAVE_HAPPENED = (None, "blocked", UNKNOWN)
INTERRUPTED = "interrupted"

_DETAIL_CHARACTERS = 500


def failed(key: str, reason: str, detail: str, error: str | None = None) -> Outcome:
    return Outcome(key, reason=reason, error=error or reason, detail=detail)


def in_doubt(tool: Tool, key: str, reason: str, detail: str, error: str | None = None) -> Outcome:
    """A failure that may have come after the side effect, if the tool has one."""
    return failed(key, reason if tool.repeatable else UNKNOWN, detail, error or reason)


def judge_result(rules: Ruleset, tool: Tool, key: str, returned: Any, env: Env, scrub: Callable[[Any], Any]) -> Outcome:
    try:
        plain = scrub(plain_result(returned))
        if tool.fails_when and (failure := _named_failure(rules, tool, key, plain, env)):
            return failure
        tool.contract.check_result(plain)
        value = tool.contract.fit_result(plain, env.zone)
    except Exception as error:
        return in_doubt(
            tool, key, "contract", _screen(rules, f"The result of {tool.name} is unusable: {scrub(str(error))}")
        )
    tags: tuple[str, ...] = ()
    if rules.result_filters:
        scanned = rules.result_filters.scan_value(value)
        if scanned.blocked_by:
            detail = f'The filter "{scanned.blocked_by}" blocked the result of {tool.name}.'
            return Outcome(key, reason="blocked", error=scanned.blocked_by, detail=detail, tags=scanned.tags)
        value, tags = scanned.value, scanned.tags
    outcome = Outcome(key, encode(value), tags=tags)
    outcome.value = value
    return outcome


def judge_error(
    rules: Ruleset, tool: Tool, key: str, error: BaseException, scrub: Callable[[Any], Any], *, sent: bool = True
) -> Outcome:
    said = str(error) if isinstance(error, RuleloopError) else f"{type(error).__name__}: {error}"
    detail = _screen(rules, f"{tool.name} failed: {scrub(said)}")
    codes = error.codes if isinstance(error, ApiError) else (error.code,) if isinstance(error, ToolError) else ()
    named = next((tool.errors[code] for code in codes if code in tool.errors), None)
    name = named or (_screen(rules, scrub(codes[0])) if codes else "failed")
    if named or not sent or isinstance(error, ToolError):
        return failed(key, "tool_error", detail, name)
    return in_doubt(tool, key, "tool_error", detail, name)


def _named_failure(rules: Ruleset, tool: Tool, key: str, plain: Any, env: Env) -> Outcome | None:
    """A result that lacks what `fails_when` reads is not a failure: APIs leave `error` out when all went well."""
    assert tool.fails_when
    result = fit(plain, ANY, env.zone, "result")
    if tool.fails_when.evaluate({"result": result}, env) is not True:
        return None
    values = result.values() if isinstance(result, dict) else [result]
    codes = (to_text(value) for value in values if isinstance(value, str | int))
    name = next((tool.errors[code] for code in codes if code in tool.errors), "failed")
    return failed(key, "tool_error", f"{tool.name} failed: {tool.fails_when.text}", name)


def _screen(rules: Ruleset, text: str) -> str:
    """An error can quote what the tool would have returned, or the arguments, so it meets the filters too."""
    text = well_formed(text)[: 10 * _DETAIL_CHARACTERS]
    for filters in (rules.result_filters, rules.input_filters):
        scan = filters.scan(text)
        text = "(withheld by a filter)" if scan.blocked else scan.text
    return text[:_DETAIL_CHARACTERS]
