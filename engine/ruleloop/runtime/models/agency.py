"""The `agent` step. A model converses and picks tools, and each pick takes the same guarded path as a `call`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ruleloop.models import Prompt
from ruleloop.rules.contracts import ContractError
from ruleloop.ruleset.model import Tool
from ruleloop.ruleset.steps import Agent, Call
from ruleloop.runtime.approvals import as_first_asked, declined
from ruleloop.runtime.context import Context
from ruleloop.runtime.cursor import OPEN_QUESTION, Cursor
from ruleloop.runtime.endings import Ended, Failure, Rerouted, Suspended, escalation
from ruleloop.runtime.models.consulting import consult, update_summary
from ruleloop.runtime.models.generating import do_without, speak, spoken
from ruleloop.runtime.models.menus import Item, menu, read_arguments
from ruleloop.runtime.models.prompts import (
    LARGEST_SHARE,
    as_data,
    as_messages,
    gather,
    request_of,
    veiled,
    within,
    without,
)
from ruleloop.runtime.models.tokens import clip, tokens_in
from ruleloop.runtime.models.transcripts import Transcript
from ruleloop.runtime.stops import checkpoint, count_round
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.storing.entries import Answer
from ruleloop.runtime.tools.calls import call

_CHOICES_IN_A_ROUND = 16
_ENGINE_CONFIRMS = (
    "Where a tool needs the user's yes, the system asks for it when you call the tool. Do not ask yourself."
)


async def run_agent(step: Agent, at: Cursor) -> None:
    if at.frame.branch or step.model is None:
        return await do_without(step.otherwise, at)
    budget = at.scene.rules.models[step.model].budget
    transcript = Transcript(at, budget)
    _listen(transcript, at, budget)
    while True:
        items = menu(step, at.context)
        while choice := transcript.next_choice:
            _, name, arguments = choice
            if name in items and items[name].kind == "finish":
                return _finish(transcript, at)
            result = await _carry_out(items, name, arguments, step, at, transcript)
            transcript.answer(clip(as_data(result), budget // LARGEST_SHARE))
            at.frame.round += 1
        answer = await _think(step, at, transcript, items)
        if answer is None:
            transcript.close()
            return await do_without(step.otherwise, at)
        _take(answer, transcript, at)


def _listen(transcript: Transcript, at: Cursor, budget: int) -> None:
    """Take in the user's words, if it is their turn to speak."""
    if transcript.unsaid is not None:
        _wait_for_user(transcript, at, transcript.unsaid)
    if transcript.is_users_turn:
        if transcript.lines and at.task.question is not None:  # Woken by something other than a message.
            at.put("", OPEN_QUESTION)
        request = without(at.scene.plan.hidden_from(at.route), request_of(at.context))
        transcript.hear(clip(request, budget // LARGEST_SHARE))


def _wait_for_user(transcript: Transcript, at: Cursor, text: str) -> None:
    transcript.hold(text if at.scene.state.asking else None)
    at.put(text, OPEN_QUESTION)


async def _think(step: Agent, at: Cursor, transcript: Transcript, items: Mapping[str, Item]) -> Answer | None:
    assert step.model
    instructions = f"{at.text(step.instructions)}\n\n{_ENGINE_CONFIRMS}"
    count_round(at.scene)
    await checkpoint(at, at.position)
    await update_summary(at.context, at.position)
    budget, offers = at.scene.rules.models[step.model].budget, tuple(item.offer for item in items.values())
    spent = transcript.tokens + sum(tokens_in(offer.description + as_data(offer.parameters)) for offer in offers)
    parts = gather(at.context, at.route, instructions, None, budget, before=transcript.began)
    prompt = Prompt(as_messages(within(budget - spent, parts)) + transcript.as_messages(), offers)
    answer = await consult(at.context, at.position, step.model, prompt, speaks=True)
    at.frame.round += 1
    return answer


def _take(answer: Answer, transcript: Transcript, at: Cursor) -> None:
    text, choices = spoken(answer, at), answer.choices[:_CHOICES_IN_A_ROUND]
    limit = at.scene.rules.limits.no_progress
    if choices and transcript.times_chosen(choices) >= limit:
        raise Ended(escalation("no_progress", f"The model made the same choice in {limit} rounds in a row."))
    transcript.add_answer(text, choices)
    if not choices:
        _wait_for_user(transcript, at, text)


def _finish(transcript: Transcript, at: Cursor) -> None:
    """Words that come with a call are said only at the end: they may promise what a guard then refuses."""
    speak(Answer(transcript.parting_words), at)
    if not at.scene.state.said:
        at.say(at.scene.rules.phrases.says["goodbye"])
    transcript.close()


async def _carry_out(
    items: Mapping[str, Item], name: str, arguments: str, step: Agent, at: Cursor, transcript: Transcript
) -> object:
    """What the model is told of its choice."""
    if name not in items:
        return {"error": "unknown_tool", "detail": f"Choose from: {', '.join(items)}."}
    if items[name].kind == "route":
        raise Rerouted(items[name].name)
    try:
        return await _call(at.scene.rules.tools[items[name].name], arguments, step, at, transcript)
    except ContractError as error:
        return {"error": "contract", "detail": str(error)}
    except Failure as failure:
        ending = failure.ending
        return {"error": ending.error or ending.reason, "detail": at.scene.state.vault.star(ending.detail or "")}


async def _call(tool: Tool, arguments: str, step: Agent, at: Cursor, transcript: Transcript) -> object:
    given = read_arguments(tool, arguments, at.context)
    deed = digest_value(tool.name, tool.contract.defaults | given)
    if not tool.repeatable and deed in transcript.deeds:
        return {"error": "already_done", "detail": "This very call has just succeeded, and is not made again."}
    with at.child() as inner, _fetched_on_trial(tool, at.context):
        if declined(inner):
            return {"error": "declined", "detail": "The user said no, so nothing was done."}
        as_step = Call(place=step.place, source=step.source, tool=tool.name)
        result = await call(as_step, inner, as_first_asked(inner), given)
    transcript.deeds.append(deed)
    root, *keys = (tool.into or "").split(".")
    for key in reversed(keys):
        result = {key: result}
    return veiled(at.context, root, result, at.scene.plan.hidden_from(at.route))


@contextmanager
def _fetched_on_trial(tool: Tool, context: Context) -> Iterator[None]:
    """The model sees the fields, so what `before` fetched for a call that is then refused must not stay in them."""
    earlier = {path: (context.at(path), context.setter(path)) for path in _written_by(tool, context.scene.rules.tools)}
    try:
        yield
    except (Failure, Suspended):
        for path, (value, setter) in earlier.items():
            if context.at(path) != value:
                context.write(path, value if setter else None, setter or "tool")
        raise


def _written_by(tool: Tool, tools: Mapping[str, Tool]) -> Iterator[str]:
    yield from filter(None, (tool.into, *(before.into for before in tool.before)))
    for name in filter(None, (tool.fallback, *(before.tool for before in tool.before))):
        yield from _written_by(tools[name], tools)
