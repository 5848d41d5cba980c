"""Replays recorded conversations under both versions, each with a state of its own, until they part."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ruleloop.authoring.diff.blind_spots import BlindSpots, lack_in
from ruleloop.authoring.diff.causes import other_cause, parting
from ruleloop.authoring.diff.decisions import Rivals
from ruleloop.authoring.diff.findings import Cause, Example, Outcome, Tally
from ruleloop.authoring.diff.meaning import meaning
from ruleloop.authoring.diff.offline import NotAsked
from ruleloop.authoring.replay import Replayed, replay_turn, spell_call, state_before
from ruleloop.errors import StoreError
from ruleloop.language import show, to_plain
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.events import Called
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import State
from ruleloop.runtime.storing.recordings import Recording, recordings_of
from ruleloop.stores import Store

_UNRECORDED = "a call has no recording"


async def compare_conversations(
    tally: Tally, old: Ruleset, new: Ruleset, tables: Mapping[str, Rivals], blind: BlindSpots, store: Store
) -> None:
    judge = _Judge(tally, old, new, tables, blind)
    for session in [each.session for each in await store.sessions() if each.ruleset in (old.name, new.name)]:
        try:
            await judge.conversation(session, await recordings_of(store, session))
        except NotAsked as error:
            tally.doubt(str(error), Example(f"session {session}", Outcome("")))
        except StoreError as error:
            tally.doubt("its recording cannot be read", Example(f"session {session}", Outcome(str(error), str(error))))


@dataclass(frozen=True, slots=True)
class _Judge:
    tally: Tally
    old: Ruleset
    new: Ruleset
    tables: Mapping[str, Rivals]
    blind: BlindSpots

    async def conversation(self, session: str, recordings: Iterable[Recording]) -> None:
        states: list[State] = []
        earlier: Cause | None = None
        doubt: tuple[str, Example] | None = None
        for recording in recordings:
            states = [_next(state) for state in states] or [state_before(recording), state_before(recording)]
            where = f"session {session}, turn {states[0].session.turns + 1}"
            if recording.closing is None:
                return self.tally.doubt("a turn was not finished", Example(where, _opening(recording)))
            if self.blind.hides_message(recording):
                reason = "its text was withheld, and the filters, keywords or extracts differ"
                return self.tally.doubt(reason, Example(where, _opening(recording)))
            old = await replay_turn(self.old, session, recording, states[0], afresh=True, explains=False)
            new = await replay_turn(self.new, session, recording, states[1], afresh=True, explains=False)
            if lack := lack_in(old) or lack_in(new):
                return self.tally.doubt(lack, Example(where, _opening(recording)))
            example = partial(_example, where, old, new, *states)
            is_whole = not (old.unrecorded or new.unrecorded)
            if _effect(old, states[0]) != _effect(new, states[1]) if is_whole else _calls_differ(old, new):
                cause = parting(old, new, self.tables) or other_cause(old, new, earlier)
                self.tally.change(cause, example, judged=is_whole)
                return None if is_whole else self.tally.doubt(_UNRECORDED, example())
            if not is_whole or old.turn is None:
                return self.tally.doubt("both refuse a message" if is_whole else _UNRECORDED, example())
            earlier = earlier or parting(old, new, self.tables)
            if doubt is None and (blindness := self.blind.in_turn(new)):
                doubt = blindness, Example(where, _opening(recording))
        if not states:
            doubt = "its turns have been pruned", Example(f"session {session}", Outcome(""))
        if doubt:
            return self.tally.doubt(*doubt)
        self.tally.same += 1
        return None


def _next(state: State) -> State:
    """What outlives a turn."""
    following = State(state.vault)
    following.apply(state.snapshot())
    return following


def _effect(replayed: Replayed, state: State) -> Hashable:
    turn = replayed.turn
    return turn and (turn.route, turn.status, turn.reason, turn.reply, meaning(list(_calls(replayed))), _alarm(state))


def _calls(replayed: Replayed) -> Iterator[tuple[str, Mapping[str, object]]]:
    yield from ((event.tool, event.arguments) for event in replayed.events if isinstance(event, Called))
    if request := replayed.unrecorded:
        yield request.tool.name, request.arguments.ours


def _calls_differ(*sides: Replayed) -> bool:
    """As far as is known of a replay that stopped at a call."""
    calls = [list(_calls(side)) for side in sides]
    known = min(len(made) for made, side in zip(calls, sides, strict=True) if side.unrecorded)
    return meaning(calls[0][:known]) != meaning(calls[1][:known])


def _alarm(state: State) -> float | None:
    """When a wait would end. The journal holds only the moment at which it did."""
    return min((alarm.until for task in state.tasks.values() for alarm in task.alarms if alarm.until), default=None)


def _example(where: str, old: Replayed, new: Replayed, old_state: State, new_state: State) -> Example:
    # The text is shown as the stricter version would keep it.
    text = max(old.heard.text, new.heard.text, key=lambda text: text.count("*"))
    return Example(
        where, _opening(old.recording, text), _outcome(old, old_state, "would"), _outcome(new, new_state, "would now")
    )


def _opening(recording: Recording, text: str = "") -> Outcome:
    opening = recording.opening
    if opening.cause != "message":
        return Outcome(f"{opening.cause} {opening.name or ''}".strip(), {opening.cause: opening.name})
    text = (recording.vault or Vault()).star(text or opening.heard.text)
    return Outcome(show(text) if text or not opening.heard.withheld else "(withheld)", text)


def _outcome(replayed: Replayed, state: State, would: str) -> Outcome:
    turn, calls = replayed.turn, list(_calls(replayed))
    data = {"calls": [{"tool": tool, "arguments": to_plain(dict(arguments))} for tool, arguments in calls]}
    spelt = [spell_call(*call) for call in calls]
    if replayed.unrecorded:
        return Outcome(f"{would} call {spelt[-1]}", data)
    if turn is None:
        return Outcome(replayed.difference or "", {"error": replayed.difference})
    alarm = _alarm(state)
    parts = [
        f"route {turn.route}" if turn.route else "",
        turn.status + (f" ({turn.reason})" if turn.reason else ""),
        f"until {show(datetime.fromtimestamp(round(alarm), replayed.rules.zone))}" if alarm else "",
        f"calls {', '.join(spelt)}" if spelt else "",
        f'says "{turn.reply}"' if turn.reply else "",
    ]
    told = {key: getattr(turn, key) for key in ("route", "status", "reason", "reply")}
    return Outcome(", ".join(filter(None, parts)), told | data)
