"""The `generate` step: a model writes a reply, or fills typed fields."""

from __future__ import annotations

from typing import Any

from ruleloop.language import ANY, NUMBER, Misfit, Type, fit, to_plain, type_at
from ruleloop.ruleset.steps import Block, Generate
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Ended, Failure, escalation
from ruleloop.runtime.knowing import offers
from ruleloop.runtime.models.consulting import consult, consult_for_json, prompt_for
from ruleloop.runtime.models.prompts import as_data
from ruleloop.runtime.speech import blocked, say
from ruleloop.runtime.stops import checkpoint, count_round
from ruleloop.runtime.storing.entries import Answer

_FILL = "Answer with one JSON object that fits this schema. Give null for what you cannot tell."
_FORMATS = {"date": "date", "datetime": "date-time"}


async def run_generate(step: Generate, at: Cursor) -> None:
    if at.frame.branch or step.model is None:
        return await do_without(step.otherwise, at)
    instructions = at.text(step.instructions)
    count_round(at.scene)
    await checkpoint(at, at.position)
    if step.fills:
        done = await _fill(step, at, instructions)
    else:
        prompt = await prompt_for(at.context, at.position, at.route, step.model, instructions)
        answer = await consult(at.context, at.position, step.model, prompt, speaks=True)
        done = answer is not None and speak(answer, at)
    return None if done else await do_without(step.otherwise, at)


async def do_without(otherwise: Block, at: Cursor) -> None:
    if not otherwise:
        raise Failure(escalation("model_error", "No model gave an answer that could be used."))
    await at.enter("else", otherwise)


def spoken(answer: Answer, at: Cursor) -> str:
    """What the output filters left of a model's words."""
    at.scene.tag(answer.tags)
    if answer.blocked_by:
        raise Ended(blocked(answer.blocked_by, "a model's reply"))
    return answer.text


def speak(answer: Answer, at: Cursor) -> bool:
    say(at.context, spoken(answer, at), at.lane)
    return bool(answer.text)


async def _fill(step: Generate, at: Cursor, instructions: str) -> bool:
    """Nothing is written unless all of the answer fits."""
    scene, plan = at.scene, at.scene.plan
    schema = _object({name: _asked_for(name, at) for name in step.fills})
    instructions = f"{instructions}\n\n{_FILL}\n{as_data(schema)}"
    answer = await consult_for_json(at.context, at.position, step.model, instructions, schema, at.route)
    try:
        values = [(name, *_read(answer[name], name, at)) for name in step.fills]
    except (Misfit, LookupError, TypeError):
        scene.note(at.task, "The model gave no answer that fits the fields.")
        return False
    for name, value, confidence in values:
        if value is None:
            continue
        if name in plan.remembered:
            offers.suggest(at.context, name, value, confidence)
        elif (setter := at.context.setter(name)) in (None, "model"):
            at.context.write(name, value, "model")
        elif value != at.context.at(name):
            scene.note(at.task, f"The model suggests another {name}, and the one from the {setter} stands.")
    return True


def _read(given: Any, name: str, at: Cursor) -> tuple[Any, float]:
    confidence = 1.0
    if given is not None and name in at.scene.plan.remembered:
        given, confidence = given["value"], float(fit(given["confidence"], NUMBER, at.scene.zone))
    return at.scene.plan.fitter(name)(given, at.scene.zone), min(max(confidence, 0.0), 1.0)


def _asked_for(name: str, at: Cursor) -> dict[str, Any]:
    rules = at.scene.rules
    schema = _or_null(_schema_of(type_at(rules.types, name) or ANY))
    if (field := rules.fields.get(name)) and field.description:
        schema["description"] = field.description
    if name in at.scene.plan.remembered:
        return _object({"value": schema, "confidence": {"type": "number", "description": "From 0 to 1."}})
    return schema


def _schema_of(type_: Type) -> dict[str, Any]:
    if type_.choices:
        return {"enum": to_plain(list(type_.choices))}
    if type_.kind == "object":
        keys = {key: _or_null(_schema_of(inner)) for key, inner in type_.keys.items()}
        return _object(keys) if keys else {"type": "object"}
    if type_.kind == "array":
        return {"type": "array", "items": _schema_of(type_.items or ANY)}
    if type_.kind in _FORMATS:
        return {"type": "string", "format": _FORMATS[type_.kind]}
    return {"type": type_.kind if type_.kind in ("number", "integer", "boolean") else "string"}


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "null"}]}


def _object(keys: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}
