"""`search: memory`: a user's past conversations, read from the journal each time, so that no copy outlives it.

What a model made of them is kept in the store, and is erased with its user.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from ruleloop.actions import Call
from ruleloop.ruleset.steps import MEMORY
from ruleloop.runtime.knowing.facts import owner_of
from ruleloop.runtime.knowing.libraries import Passage
from ruleloop.runtime.models.history import routes_of_turn
from ruleloop.runtime.models.prompts import may_see, without
from ruleloop.runtime.outside import Outside
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.storing.codec import digest_value
from ruleloop.runtime.storing.entries import Opening, Reading, Turn
from ruleloop.runtime.storing.recordings import recorded_history
from ruleloop.stores import Record

# Seconds since the epoch, with the end left out.
Period = tuple[float, float]
_Task = list[tuple[Opening, Turn]]

RECALLED = 20


async def recall(
    scene: Scene, outside: Outside, route: str, query: str, during: Period | None, call: Call
) -> dict[str, Any]:
    """One passage for each past task that the route may see.

    Within a period, those whose words don't match follow, latest first.
    """
    assert scene.rules.recall is not None
    now = scene.opening.now
    start, end = during or (0, now + 1)
    start, end = max(start, now - scene.rules.recall), min(end, now + 1)
    tasks: list[_Task] = []
    is_visible = partial(may_see, scene.plan, route)
    for session in await _sessions(scene, outside, start):
        tasks += await asyncio.to_thread(_tasks, await outside.store.journal(session), start, end, is_visible)
    tasks.sort(key=lambda task: task[0][0].now)
    tasks.reverse()
    ranks = {rank.pop("position"): rank for rank in await _rank(scene, outside, query, tasks, call)}
    if during:
        ranks |= {position: {"score": 0, "match": 0} for position in range(len(tasks)) if position not in ranks}
    passages = [_passage(tasks[position], scene, route) | ranks[position] for position in list(ranks)[:RECALLED]]
    return {"from": MEMORY, "faults": [], **outside.libraries.screened(passages)}


async def _rank(scene: Scene, outside: Outside, query: str, tasks: list[_Task], call: Call) -> list[dict[str, Any]]:
    rules, store = scene.rules, outside.store
    texts = ["\n".join(f"{opening.heard.text}\n{turn.reply}" for opening, turn in task) for task in tasks]
    if not rules.recall_model:
        return await outside.libraries.rank(query, texts, [], call)
    owner = owner_of(scene.state.session.user, scene.session)
    keys = ["recall:" + digest_value(rules.name, owner, text) for text in texts]
    kept = [await store.get(key) for key in keys]
    ranks = await outside.libraries.rank(query, texts, notes := list(kept), call)
    for key, was, note in zip(keys, kept, notes, strict=True):
        if note and note != was:
            await store.put(key, note, rules.recall, owner)
    return ranks


async def _sessions(scene: Scene, outside: Outside, start: float) -> list[str]:
    user = scene.state.session.user
    if user is None:
        return [scene.session]
    since = start - max(0, scene.opening.skew)  # The store goes by the real clock.
    summaries = await outside.store.sessions(user=user)
    return [each.session for each in reversed(summaries) if each.ruleset == scene.rules.name and each.updated >= since]


def _tasks(
    records: Sequence[Record], start: float, end: float, is_visible: Callable[[Sequence[str]], bool]
) -> list[_Task]:
    """A task that recalled is left out: it only repeats others, which may have been cleared since."""
    tasks: defaultdict[str | None, _Task] = defaultdict(list)
    left_out = set()
    for recording, turn in recorded_history(records):
        if any(isinstance(entry, Reading) and entry.key.startswith(f"{MEMORY}?") for entry in recording.entries):
            left_out.add(turn.task)
        session = recording.after and recording.after.session
        if not (session and is_visible(routes_of_turn(session, turn.route))):
            left_out.add(turn.task)
        if start <= recording.opening.now < end:
            tasks[turn.task].append((recording.opening, turn))
    return [turns for task, turns in tasks.items() if task and task not in left_out]


def _passage(task: _Task, scene: Scene, route: str) -> Passage:
    (first, _), (_, last), hidden = task[0], task[-1], scene.plan.hidden_from(route)
    said = [opening.heard.text for opening, _ in task if opening.heard.text and not opening.heard.word]
    return {
        "text": without(hidden, "\n".join(said) or first.heard.text),
        "reply": without(hidden, next((turn.reply for _, turn in reversed(task) if turn.reply), "")),
        "source": last.session,
        "date": datetime.fromtimestamp(int(first.now), scene.zone),
        "route": last.route,
        "status": last.status,
    }
