"""The one way in which a turn asks a chat model. The answer passes the seam, and a failure is only ever a None."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import DecodeError, convert, structs, to_builtins

from ruleloop.errors import RuleloopError
from ruleloop.models import ChatMessage, Completion, Prompt
from ruleloop.ruleset.compiling.models import usual_chat_model
from ruleloop.runtime.context import Context
from ruleloop.runtime.events import Consulted
from ruleloop.runtime.models.prompts import LARGEST_SHARE, as_messages, gather, request_of, within, without
from ruleloop.runtime.models.tokens import clip, tokens_in
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.speech import in_order
from ruleloop.runtime.storing.codec import decode_foreign
from ruleloop.runtime.storing.entries import Answer
from ruleloop.runtime.telemetry import tracing
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.text import well_formed

MODEL_KEY = "model "

_SUM_UP = "Sum up this conversation in a few sentences, in its own language. Keep what was asked, decided and promised."
_SHORTEN = "Shorten this message, in its own language. Keep every request, name and number."
_SUMMARY_TOKENS = 300


def may_use_models(scene: Scene) -> bool:
    cap = scene.rules.limits.max_tokens
    return not scene.is_rules_only and (cap is None or scene.progress.tokens < cap)


async def consult(
    context: Context, key: str, model: str | None, prompt: Prompt, *, speaks: bool = False
) -> Answer | None:
    """`key` names the question within its turn. A text that the model `speaks` is filtered before it is kept."""
    scene = context.scene
    if model is None or not may_use_models(scene):
        scene.note(context.task, "No model may be used here.")
        return None

    asked = scene.rules.models[model]

    async def complete(outside: Outside) -> Answer:
        streams = speaks and not context.isolated and scene.stream
        on_text = streams.following(in_order(scene.state.said), scene.state.vault) if streams else None
        try:
            got = await outside.chats.complete(asked, prompt, scene.rules.limits.step_timeout, on_text)
            return _kept(scene, prompt, got, speaks)
        except RuleloopError as error:
            warn("model failed", component="model", session=scene.session, model=model)
            return Answer(error=well_formed(str(error)))

    async def fetch(outside: Outside, _: object) -> Any:
        started = time.monotonic()
        answer = await tracing.tracer.chat(asked, prompt, complete(outside))
        return to_builtins(structs.replace(answer, milliseconds=round((time.monotonic() - started) * 1000)))

    await scene.seam.before_waiting()
    answer = convert(await scene.seam.read(MODEL_KEY + key, fetch) or {"error": "no answer was recorded"}, Answer)
    scene.progress.tokens += answer.input_tokens + answer.output_tokens
    if scene.watch:
        scene.watch(Consulted(context.task.id, model, answer))
    return None if answer.error else answer


def _kept(scene: Scene, prompt: Prompt, got: Completion, speaks: bool) -> Answer:
    """Where a server counts no tokens they are estimated, so that a turn's cap still holds."""
    text = well_formed(got.text).strip()
    choices = tuple((well_formed(each.id), well_formed(each.name), well_formed(each.arguments)) for each in got.choices)
    answer = Answer(
        text,
        choices,
        got.input_tokens or sum(tokens_in(message.text) for message in prompt.messages),
        got.output_tokens or tokens_in(text),
        error=None if text or choices else "the answer was empty",
    )
    if speaks:
        scan = scene.rules.output_filters.scan(text)
        text = "" if scan.blocked else scan.text
        answer = structs.replace(answer, tags=scan.tags, blocked_by=scan.blocked_by)
    return structs.replace(answer, text=scene.state.vault.star(text))


async def consult_about(
    context: Context, key: str, model: str, instructions: str, text: str, **options: Any
) -> Answer | None:
    """Ask about one text, and show nothing else."""
    shown = clip(
        context.scene.state.vault.star(text), context.scene.rules.models[model].budget - tokens_in(instructions)
    )
    prompt = Prompt((ChatMessage("system", instructions), ChatMessage("user", shown)), **options)
    return await consult(context, key, model, prompt)


async def prompt_for(context: Context, key: str, route: str | None, model: str, instructions: str) -> Prompt:
    """The budgeted context, with the user's message last."""
    scene, budget = context.scene, context.scene.rules.models[model].budget
    request, helper = without(scene.plan.hidden_from(route), request_of(context)), scene.rules.history.summary
    if helper and tokens_in(request) > (room := budget // LARGEST_SHARE):
        shorter = await consult_about(context, f"{key} shorter", helper, _SHORTEN, request, max_tokens=room)
        request = shorter.text if shorter else request
    await update_summary(context, key)
    return Prompt(as_messages(within(budget, gather(context, route, instructions, request, budget))))


async def update_summary(context: Context, key: str) -> None:
    """Fold the exchanges that have rolled out into the summary. If no model can, they stay as they are quoted."""
    scene = context.scene
    session, helper = scene.state.session, scene.rules.history.summary
    if helper and session.older and not context.isolated:
        so_far = without(scene.plan.hidden_from(None), "\n".join(filter(None, (session.summary, *session.older))))
        if answer := await consult_about(
            context, f"{key} summary", helper, _SUM_UP, so_far, max_tokens=_SUMMARY_TOKENS
        ):
            session.summary, session.older = clip(answer.text, _SUMMARY_TOKENS), ()


async def consult_for_json(
    context: Context,
    key: str,
    model: str | None,
    instructions: str,
    schema: Mapping[str, Any],
    route: str | None = None,
) -> Any:
    """The answer is JSON, but may not fit the schema: the caller must check what it uses."""
    model = model or usual_chat_model(context.scene.rules.models)
    if model is None:
        return None
    prompt = await prompt_for(context, key, route, model, instructions)
    return json_in(await consult(context, key, model, replace(prompt, schema=schema)))


def json_in(answer: Answer | None) -> Any:
    with suppress(DecodeError):
        return answer and decode_foreign(answer.text.removeprefix("```json").strip("`"))
    return None
