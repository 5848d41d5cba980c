"""Runs recorded turns again, with the journal in place of the outside world."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass

from msgspec import structs

from ruleloop.errors import MessageError
from ruleloop.language import Misfit, show
from ruleloop.registry import Registry
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.codec import decode, encode
from ruleloop.runtime.entries import Opening, Turn, read_commit
from ruleloop.runtime.events import Event, Reached, Watcher
from ruleloop.runtime.hearing import hear
from ruleloop.runtime.recordings import Recording, journal_of, read_recordings
from ruleloop.runtime.scene import Scene, zone_of
from ruleloop.runtime.seam import RecordedSeam, Unrecorded
from ruleloop.runtime.state import Image, State
from ruleloop.runtime.turns import take_turn
from ruleloop.runtime.versions import find_version
from ruleloop.stores import Store


@dataclass(frozen=True, slots=True)
class Replayed:
    """One turn, run again. `turn` is None if it could not be finished, and `difference` is the first one found."""

    recording: Recording
    rules: Ruleset
    events: tuple[Event, ...]
    turn: Turn | None
    difference: str | None


async def replay_session(
    store: Store, session: str, plugins: Registry, rules: Ruleset | None = None, watch: Watcher | None = None
) -> AsyncIterator[Replayed]:
    """Each turn runs from the state that it had, under `rules` or else under the ruleset that it had."""
    versions: dict[str, Ruleset] = {}
    for recording in read_recordings(await journal_of(store, session)):
        digest = recording.opening.ruleset
        if rules is None and digest not in versions:
            versions[digest] = (await find_version(store, digest)).without_plugins(plugins)
        yield await replay_turn(rules or versions[digest], session, recording, state_before(recording), watch)


def state_before(recording: Recording) -> State:
    state = State()
    if recording.before:
        state.apply(read_commit(recording.before).state)
    return state


async def replay_turn(
    rules: Ruleset, session: str, recording: Recording, state: State, watch: Watcher | None = None
) -> Replayed:
    """Changes `state` as the turn did."""
    events: list[Event] = []

    def record(event: Event) -> None:
        events.append(event)
        if watch:
            watch(event)

    is_other = rules.digest != recording.opening.ruleset
    seam = RecordedSeam(recording.entries, rerouting=is_other)
    turn, closing = None, recording.closing
    try:
        opening = _heard_again(rules, state, recording.opening) if is_other else structs.replace(recording.opening)
        scene = Scene(rules, session, state, opening, seam, record, explains=True)
        turn = await take_turn(scene, later=closing.later if closing else False)
    except Unrecorded as unrecorded:
        difference = _other_call(unrecorded) if closing else None
    except (MessageError, Misfit) as error:
        difference = f"The message is now refused: {error}"
    else:
        difference = next(_differences(recording, seam, turn, state), None)
    return Replayed(recording, rules, tuple(events), turn, difference)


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
    heard = hear(rules, state, opening.heard.text, zone) if is_whole else opening.heard
    return structs.replace(opening, heard=heard, fields=encode(fields))


def _other_call(unrecorded: Unrecorded) -> str:
    request, instead = unrecorded.request, unrecorded.instead
    was = f"called {spell_call(instead.tool, decode(instead.arguments))}" if instead else "made no such call"
    return f"The replay calls {spell_call(request.tool.name, request.arguments.ours)}, and the recording {was}."


def _differences(recording: Recording, seam: RecordedSeam, turn: Turn, state: State) -> Iterator[str]:
    if recording.closing is None or recording.after is None:
        return
    recorded = recording.closing.turn
    if turn.route != recorded.route:
        yield f"The route is {show(turn.route)}, and was {show(recorded.route)}."
    for intent in seam.calls_left.values():
        yield f"The recording called {spell_call(intent.tool, decode(intent.arguments))}, and the replay does not."
    for part in ("status", "reason", "reply"):
        if getattr(turn, part) != getattr(recorded, part):
            yield f"The {part} is {getattr(turn, part)!r}, and was {getattr(recorded, part)!r}."
    now, then = _fields(state.snapshot()), _fields(recording.after)
    for scope, name in now | then:
        if (new := now.get((scope, name))) != (old := then.get((scope, name))):
            yield f"{name} ends as {show(new)}, and ended as {show(old)}."


def _fields(image: Image) -> dict[tuple[str, str], object]:
    scopes = image.scopes.items()
    return {(scope, name): cell.value for scope, cells in scopes for name, cell in cells.items() if name[0] != "#"}


def spell_call(tool: str, arguments: Mapping[str, object]) -> str:
    return f"{tool}({', '.join(f'{name}={show(value)}' for name, value in arguments.items())})"
