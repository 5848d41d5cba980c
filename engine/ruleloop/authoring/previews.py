"""What a model would be shown in a route, worked out with no side effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import MessageError
from ruleloop.ruleset.compiling.models import usual_chat_model
from ruleloop.ruleset.model import Model, Ruleset
from ruleloop.ruleset.steps import Agent, Generate, walk
from ruleloop.runtime.arrivals import begin_task
from ruleloop.runtime.context import Context
from ruleloop.runtime.knowing.facts import Shelf, owner_of
from ruleloop.runtime.messages import read_message
from ruleloop.runtime.models.history import add_exchange
from ruleloop.runtime.models.prompts import Part, gather, within
from ruleloop.runtime.plan import plan_of
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.seam import RecordedSeam
from ruleloop.runtime.speech import blocked
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.entries import read_commit
from ruleloop.runtime.storing.recordings import journal_of, recorded_history
from ruleloop.runtime.upkeep import lapse
from ruleloop.stores import Store


@dataclass(frozen=True)
class Preview:
    budget: int
    shown: list[Part]
    left_out: list[Part]


class _ReadOnlySeam(RecordedSeam):
    def look_up(self, key: str, find: Callable[[], Any]) -> Any:
        return find()


async def preview(rules: Ruleset, route: str, sent: dict[str, Any], store: Store | None) -> Preview:
    """As the route begins, for this message. With a `store`, it is the next message of its session."""
    if route not in rules.routes:
        raise MessageError(f'There is no route called "{route}". {did_you_mean(route, rules.routes)}')
    message = read_message(sent, rules.name)
    state = State() if store is None else await _state_of(rules, store, message.session)
    scene = Scene(rules, message.session, state, message.opening(rules, state), _ReadOnlySeam(()))
    if name := scene.opening.heard.blocked_by:
        raise MessageError(f"{blocked(name, 'this message').detail} No route would see it.")
    if store is not None:
        scene.facts = await Shelf(store, rules.name).facts(owner_of(state.session.user, message.session))
    state.session.language = scene.opening.heard.language or state.session.language
    lapse(scene)
    context = Context(scene, begin_task(scene, route))
    step = next((step for step in walk(rules.routes[route].do) if isinstance(step, Generate | Agent)), None)
    model = rules.models.get((step and step.model) or usual_chat_model(rules.models) or "")
    budget = model.budget if model else Model.budget
    parts = gather(context, route, _instructions(step, context), scene.opening.heard.text, budget)
    shown = within(budget, parts)
    return Preview(budget, shown, [part for part in parts if part not in shown])


async def _state_of(rules: Ruleset, store: Store, session: str) -> State:
    records, state = await journal_of(store, session), State(await Vault.of(store, session))
    for record in [record for record in records if record.closes][-1:]:
        state.apply(read_commit(state.vault.reveal(record)).state)
    if not plan_of(rules).keeps_history:
        for recording, turn in recorded_history(records):
            if recording.after and recording.after.session:
                then = recording.after.session
                state.session.turns, state.session.discreet = then.turns, then.discreet
            add_exchange(rules, state.session, recording.opening.heard.text, turn.reply, turn.route)
    return state


def _instructions(step: Generate | Agent | None, context: Context) -> str:
    """As written, where they need something that only the route's earlier steps would give."""
    if step is None:
        return ""
    text = step.instructions.in_language(context.scene.state.session.language).evaluate(context, context.env)
    return text if isinstance(text, str) else step.source
