"""Tells a turn in its author's words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from textwrap import indent

from ruleloop.authoring.replay import Replayed, spell_call
from ruleloop.language import show
from ruleloop.runtime import events
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.storing.codec import decode
from ruleloop.runtime.storing.entries import Answer, Entry, Intent, Opening, Outcome

_VERDICTS = {True: "yes", False: "no", None: "unknown"}


def tell_turn(number: int, replayed: Replayed, steps: Iterator[int]) -> str:
    """`steps` numbers the steps, and goes on from one turn to the next."""
    recording = replayed.recording
    opening, closing = recording.opening, recording.closing
    moment = datetime.fromtimestamp(opening.now, replayed.rules.zone).strftime("%Y-%m-%d %H:%M:%S %Z")
    taken = f"{closing.milliseconds:g} ms" if closing else "not finished"
    lines = [*_tell_opening(opening, recording.vault or Vault()), tell_events(replayed.events, steps)]
    if closing and not any(isinstance(event, events.Stopped) for event in replayed.events):
        lines.append(_tell_status(closing.turn.status, closing.turn.reason, closing.turn.detail))
    if not closing:
        lines += _tell_open_calls(recording.entries)
    if replayed.difference:
        lines.append(f"This account differs from what was recorded. {replayed.difference}")
    return f"Turn {number}, {moment}, {taken}\n" + indent("\n".join(filter(None, lines)), "  ")


def tell_events(happened: Iterable[events.Event], steps: Iterator[int] | None = None) -> str:
    """What a step did stands indented under it."""
    steps = steps or count(1)
    lines, margin = [], ""
    for event in happened:
        if isinstance(event, events.Closed):
            continue
        if isinstance(event, events.Reached):
            lines.append(f"{next(steps)}. {event.step.source}  ({event.route}, line {event.step.place.line})")
            margin = "     "
            continue
        if isinstance(event, events.Routed | events.Stopped | events.Noted):
            margin = ""
        lines.append(indent(_tell(event), margin))
    return "\n".join(lines)


def _tell_opening(opening: Opening, vault: Vault) -> Iterator[str]:
    heard = opening.heard
    if opening.cause == "message":
        yield "user: (withheld)" if heard.withheld and not heard.text else f"user: {vault.star(heard.text)}"
    elif opening.cause == "event":
        data = vault.veil(decode(opening.data))
        yield f"event: {opening.name}" + ("" if data is None else f" {show(data)}")
    else:
        yield "a wait is over" if opening.cause == "timer" else f"asked to {opening.cause}"
    if heard.tags:
        yield f"filters: {', '.join(heard.tags)}"


def _tell_open_calls(entries: Sequence[Entry]) -> Iterator[str]:
    ended = {entry.key for entry in entries if isinstance(entry, Outcome)}
    for entry in entries:
        if isinstance(entry, Intent) and entry.task and entry.key not in ended:
            yield f"{entry.tool} has no result yet, and may have happened (call {entry.key})"


def _tell(event: events.Event) -> str:
    match event:
        case events.Routed():
            return f"route: {event.route}, by {event.router}" + (f": {event.why}" if event.why else "")
        case events.Tested():
            return f"{event.condition}? {_VERDICTS[event.verdict]}: {event.why}"
        case events.Decided():
            return event.decision.explanation or event.table
        case events.Called():
            return f"{spell_call(event.tool, event.arguments)} {_tell_outcome(event.outcome)}"
        case events.Consulted(answer=answer):
            return f"model {event.model} {_tell_answer(answer)}"
        case events.Wrote(new=None):
            return f"{event.field} is cleared"
        case events.Wrote():
            was = "" if event.old is None else f", was {show(event.old)}"
            return f"{event.field} = {show(event.new)} ({event.source}{was})"
        case events.Replied():
            return f"agent: {event.text}"
        case events.Stopped(ending=ending):
            return _tell_status(ending.status, ending.reason, ending.detail)
    assert isinstance(event, events.Noted)
    return event.note


def _tell_outcome(outcome: Outcome) -> str:
    notes = ["from the cache" if outcome.cached else f"{outcome.milliseconds} ms"]
    if outcome.attempts > 1:
        notes.append(f"{outcome.attempts} attempts")
    if outcome.tags:
        notes.append(f"filters: {', '.join(outcome.tags)}")
    if outcome.reason:
        return f"failed, {outcome.reason}: {outcome.detail} ({', '.join(notes)}; call {outcome.key})"
    return f"gave {show(outcome.value)} ({', '.join(notes)})"


def _tell_answer(answer: Answer) -> str:
    if answer.error:
        return f"failed: {answer.error} ({answer.milliseconds} ms)"
    chosen = ", ".join(f"{name}({arguments})" for _, name, arguments in answer.choices)
    gave = f"chose {chosen}" if chosen else "was blocked" if answer.blocked_by else f"wrote {show(answer.text)}"
    return f"{gave} ({answer.input_tokens} tokens in, {answer.output_tokens} out, {answer.milliseconds} ms)"


def _tell_status(status: str, reason: str | None, detail: str | None) -> str:
    return status + (f" ({reason})" if reason else "") + (f": {detail}" if detail else "")
