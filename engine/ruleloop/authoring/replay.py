"""Runs recorded turns again, with the journal in place of the outside world."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass

from msgspec import structs

from ruleloop.errors import MessageError
from ruleloop.language import Misfit, show
from ruleloop.registry import Registry
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.choosing.offline import without_remote_encoders
from ruleloop.runtime.events import Event, Reached, Watcher
from ruleloop.runtime.listening.hearing import hear
from ruleloop.runtime.privacy.veils import Veil
from ruleloop.runtime.scene import Scene, hide, zone_of
from ruleloop.runtime.seam import RecordedSeam, Unrecorded
from ruleloop.runtime.state import Image, State
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.runtime.storing.entries import Heard, Intent, Opening, Turn, read_commit
from ruleloop.runtime.storing.recordings import Recording, recordings_of
from ruleloop.runtime.storing.versions import find_version
from ruleloop.runtime.tools.runner import Request
from ruleloop.runtime.turns import take_turn
from ruleloop.stores import Store


@dataclass(frozen=True, slots=True)
class Replayed:
    """One turn, run again. `turn` is None if it could not be finished, and `difference` is the first one found.

    `heard` is what these rules made of the text, and `unrecorded` the call that it could not get past.
    """

    recording: Recording
    rules: Ruleset
    events: tuple[Event, ...]
    turn: Turn | None
    difference: str | None
    heard: Heard
    unrecorded: Request | None


async def replay_session(
    store: Store, session: str, plugins: Registry, rules: Ruleset | None = None, watch: Watcher | None = None
) -> AsyncIterator[Replayed]:
    """Each turn runs from the state that it had, under `rules` or else under the ruleset that it had."""
    versions: dict[str, Ruleset] = {}
    rules = rules and without_remote_encoders(rules)
    for recording in await recordings_of(store, session):
        digest = recording.opening.ruleset
        if rules is None and digest not in versions:
            versions[digest] = (await find_version(store, digest)).without_plugins(plugins)
        yield await replay_turn(rules or versions[digest], session, recording, state_before(recording), watch)


def state_before(recording: Recording) -> State:
    """It knows only the masked values that the session had met by then."""
    state = State(recording.vault.as_of(recording.before.number if recording.before else 0))
    if recording.before:
        state.apply(read_commit(recording.before).state)
    return state


async def replay_turn(
    rules: Ruleset,
    session: str,
    recording: Recording,
    state: State,
    watch: Watcher | None = None,
    *,
    afresh: bool = False,
    explains: bool = True,
) -> Replayed:
    """Changes `state` as the turn did. Under other rules, or `afresh`, the message is heard and routed again."""
    events: list[Event] = []
    veil = Veil(rules, (recording.vault, state.vault))

    def record(event: Event) -> None:
        event = veil.event(event) if veil else event
        events.append(event)
        if watch:
            watch(event)

    is_other = afresh or rules.digest != recording.opening.ruleset
    seam = RecordedSeam(recording.entries, other_rules=rules if is_other else None)
    turn, request, opening, closing = None, None, recording.opening, recording.closing
    try:
        opening = _heard_again(rules, state, opening) if is_other else structs.replace(opening)
        _hide_what_arrived(rules, state, opening)
        scene = Scene(rules, session, state, opening, seam, record, explains=explains)
        turn = await take_turn(scene, notifies=bool(closing and closing.notified))
    except Unrecorded as unrecorded:
        request, difference = veil.request(unrecorded.request), _other_call(unrecorded, veil) if closing else None
    except (MessageError, Misfit) as error:
        difference = veil.text(f"The message is now refused: {error}")
    else:
        difference = next(_differences(recording, seam, turn, state, veil), None)
        turn = structs.replace(turn, reply=veil.text(turn.reply), detail=veil.value(turn.detail))
    return Replayed(recording, rules, tuple(events), turn, difference, opening.heard, request)


class StopAt:
    """A watcher that keeps what the step with a given number could see. Steps count from 1, across the session."""

    def __init__(self, number: int) -> None:
        self.reached: Reached | None = None
        self.fields: dict[str, tuple[object, str]] = {}
        self._left = number

    def __call__(self, event: Event) -> None:
        if isinstance(event, Reached):
            self._left -= 1
            if self._left == 0:
                self.reached, self.fields = event, dict(event.fields())


def _heard_again(rules: Ruleset, state: State, opening: Opening) -> Opening:
    """Withheld text was never stored, so what was read from it at the time must stand."""
    zone = zone_of(rules, state, opening.zone)
    fields = rules.facts.read(decode(opening.fields) or {}, zone)
    is_whole = opening.cause == "message" and not opening.heard.withheld
    heard = hear(rules, state, opening.heard.text, opening.now, zone) if is_whole else opening.heard
    return structs.replace(opening, heard=heard, fields=encode(fields))


def _hide_what_arrived(rules: Ruleset, state: State, opening: Opening) -> None:
    """As hearing the message did."""
    question = state.asking and state.asking.question
    arrived = [*(decode(opening.fields) or {}).items(), (question and question.field, decode(opening.heard.answer))]
    arrived += [(path, decode(each)) for path, found in opening.heard.found.items() for each in found]
    for path, value in arrived:
        hide(rules, state.vault, path or "", value)


def _other_call(unrecorded: Unrecorded, veil: Veil) -> str:
    tool, instead = unrecorded.request.tool.name, unrecorded.instead
    made = spell_call(tool, veil.arguments(tool, unrecorded.request.arguments.ours))
    was = f"called {_spell_intent(instead, veil)}" if instead else "made no such call"
    return f"The replay calls {made}, and the recording {was}."


def _differences(recording: Recording, seam: RecordedSeam, turn: Turn, state: State, veil: Veil) -> Iterator[str]:
    if recording.closing is None or recording.after is None:
        return
    recorded = recording.closing.turn
    if turn.route != recorded.route:
        yield f"The route is {show(turn.route)}, and was {show(recorded.route)}."
    for intent in seam.calls_left.values():
        yield f"The recording called {_spell_intent(intent, veil)}, and the replay does not."
    for part in ("status", "reason", "reply"):
        if (new := getattr(turn, part)) != (old := getattr(recorded, part)):
            yield f"The {part} is {veil.value(new)!r}, and was {veil.value(old)!r}."
    now, then = _fields(state.snapshot()), _fields(recording.after)
    for scope, key in now | then:
        if (new := now.get((scope, key))) != (old := then.get((scope, key))):
            name = key.partition("[")[0]
            yield f"{key} ends as {show(veil.field(name, new))}, and ended as {show(veil.field(name, old))}."


def _spell_intent(intent: Intent, veil: Veil) -> str:
    return spell_call(intent.tool, veil.arguments(intent.tool, decode(intent.arguments)))


def _fields(image: Image) -> dict[tuple[str, str], object]:
    scopes = image.scopes.items()
    return {(scope, name): cell.value for scope, cells in scopes for name, cell in cells.items() if name[0] != "#"}


def spell_call(tool: str, arguments: Mapping[str, object]) -> str:
    return f"{tool}({', '.join(f'{name}={show(value)}' for name, value in arguments.items())})"
