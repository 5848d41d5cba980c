"""The `search` step. A plugin ranks, behind the seam; which passages may be used is decided here, by rule."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from itertools import product
from math import prod
from typing import Any

from ruleloop.actions import Call
from ruleloop.language import BOOLEAN, DATE, DATETIME, NUMBER, EvaluationError, Misfit, Template, Unknown, fit, to_text
from ruleloop.ruleset.model import Documents
from ruleloop.ruleset.steps import MEMORY, WITHHELD_FOR, Search
from ruleloop.runtime.cursor import Cursor
from ruleloop.runtime.endings import Failure, escalation
from ruleloop.runtime.knowing.libraries import Passage
from ruleloop.runtime.knowing.readings import Reading
from ruleloop.runtime.knowing.recall import RECALLED, Period, recall
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.stops import checkpoint
from ruleloop.runtime.storing.codec import digest_value

_PASSAGES = 5
_READINGS = 256
# A passage stands in for a better one that was withheld only if it scores this share of it, and matches no less.
_AS_RELEVANT = Decimal("0.75")
# The type of a value of `doc` that no field shares a name with. "007" stays text.
_LOOKS_LIKE = {r"-?(0|[1-9][\d,]*)(\.\d+)?": NUMBER, r"\d{4}-\d\d-\d\d": DATE, "(?i)true|false": BOOLEAN}


async def run_search(step: Search, at: Cursor) -> None:
    branch, faults = at.frame.branch, []
    if branch is None:
        answer = await _ask(step, at)
        if answer["from"]:
            at.scene.tag(answer["tags"])
            found = at.fitted(step.into, _found(step, answer, at))
            at.context.write(step.into, found, "memory" if step.documents == MEMORY else "document")
        for fault in (faults := answer["faults"]):
            at.scene.note(at.task, fault)
        branch = "failed" if not answer["from"] else "recovered" if faults else None
    if branch and step.on_error:
        await at.enter(branch, step.on_error)
    if branch == "failed":
        detail = " ".join(faults) or f'"{step.documents}" could not be searched.'
        raise Failure(escalation("tool_error", detail, "search_failed"))


async def _ask(step: Search, at: Cursor) -> dict[str, Any]:
    scene = at.scene
    query = to_text(at.value(step.query) if step.query else at.context["task"]["text"], scene.zone)
    during = _period(step.during, at) if step.during else None
    # Named by the question and not by the step, so that a replay finds it when the step has moved.
    hidden = [field.name for field in scene.plan.hidden_from(at.route) if step.documents == MEMORY]
    key = f"{step.documents}?{digest_value(query, during, *hidden)}"

    async def fetch(outside: Outside, _: object) -> dict[str, Any]:
        call = Call(key, tool=step.documents, session=scene.session, user=scene.state.session.user)
        if step.documents == MEMORY:
            return await recall(scene, outside, at.route, query, during, call)
        return await outside.libraries.search(scene.rules.documents[step.documents], query, call)

    await checkpoint(at, at.position)
    await scene.seam.before_waiting()
    unrecorded = {"from": None, "faults": [f'The recording holds no such search of "{step.documents}".']}
    return await scene.seam.read(key, fetch) or unrecorded


def _period(during: Template, at: Cursor) -> Period | None:
    """A message that names no time leaves the words alone to decide."""
    at.read(during.reads)
    with suppress(EvaluationError, Misfit, TypeError, KeyError, AttributeError):
        period = during.evaluate(at.context, at.context.env)
        if period is None or isinstance(period, Unknown):
            return None
        start, end = (fit(period[key], DATETIME, at.scene.zone).timestamp() for key in ("start", "end"))
        return start, end
    raise Failure(escalation("error", '"during" needs a "start" and an "end", each a date or a time.'))


def _found(step: Search, answer: dict[str, Any], at: Cursor) -> dict[str, Any]:
    """The flags tell of what was withheld ahead of the answer, and `withheld` of that and the rest."""
    everything = at.scene.rules.documents
    # A fallback has its own age limit, but must not contradict what the first choice may not.
    sets = [everything[name] for name in dict.fromkeys((step.documents, answer["from"])) if name in everything]
    usable: list[Passage] = []
    withheld: list[Passage] = []
    flags = dict.fromkeys(WITHHELD_FOR, False)
    best_withheld: Passage | None = None
    for passage in answer["passages"]:
        if len(usable) == (_PASSAGES if sets else RECALLED):
            break
        if best_withheld and not _is_as_relevant(passage, best_withheld):
            continue
        passage, reason = (passage, "blocked") if passage.get("blocked") else _checked(passage, sets, at)
        if reason is None:
            usable.append({key: value for key, value in passage.items() if key != "match"})
            continue
        withheld.append({"source": passage["source"], "date": passage["date"], "reason": reason})
        if not usable:
            flags[reason] = True
            best_withheld = best_withheld or (passage if sets else None)
    rest = {"passages": usable, "withheld": withheld, "fallback": answer["from"] != step.documents}
    return (usable[0] if usable else {}) | flags | rest


def _is_as_relevant(passage: Passage, other: Passage) -> bool:
    return bool(passage["match"] >= other["match"] and passage["score"] >= other["score"] * _AS_RELEVANT)


def _checked(passage: Passage, sets: list[Documents], at: Cursor) -> tuple[Passage, str | None]:
    """The passage with its whole `doc`, and the reason to withhold it, if any.

    Where a pattern finds several values, `requires` must hold for each.
    """
    if not sets:
        return passage, None
    scene = at.scene
    values = {key: [_typed(key, value, scene)] for key, value in passage["doc"].items()} | {"date": [passage["date"]]}
    for each in sets:
        for key, found in Reading(scene.rules, each).extracted(passage["heading"], passage["text"]).items():
            values[key] = [_typed(key, value, scene) for value in found]
    doc = {key: first for key, (first, *_) in values.items()}
    passage = passage | {"doc": doc, "date": doc["date"]}
    if (max_age := sets[-1].max_age) is not None and not all(_is_fresh(day, max_age, scene) for day in values["date"]):
        return passage, "stale"
    conditions = [condition for each in sets for condition in each.requires]
    if not conditions:
        return passage, None
    readings = (at.context.plus(doc=dict(zip(values, each, strict=True))) for each in product(*values.values()))
    with suppress(Failure):  # An error, or a missing value that cannot be asked for.
        is_bounded = prod(map(len, values.values())) <= _READINGS
        if is_bounded and all(at.test(condition, facts) for facts in readings for condition in conditions):
            return passage, None
    return passage, "conflict"


def _is_fresh(day: date | None, max_age: float, scene: Scene) -> bool:
    """A date has no hour, so a document is as young as the end of its day."""
    return day is not None and day >= (scene.now - timedelta(seconds=max_age)).date()


def _typed(key: str, value: Any, scene: Scene) -> Any:
    """Like the field of the same name, if there is one and the value fits. Otherwise as it looks."""
    if isinstance(value, list) and key != "date":
        return [_typed(key, item, scene) for item in value]
    if isinstance(value, dict) and key != "date":
        return {inner: _typed(f"{key}.{inner}", item, scene) for inner, item in value.items()}
    field = scene.rules.fields.get(key)
    types = [DATE] if key == "date" else [field.type] if field else []
    for type_ in (*types, *(type_ for look, type_ in _LOOKS_LIKE.items() if re.fullmatch(look, str(value)))):
        with suppress(Misfit):
            return fit(value, type_, scene.zone) if key != "date" or type_ is DATE else None
    return None if key == "date" or value in ("", "null", "~") else value
