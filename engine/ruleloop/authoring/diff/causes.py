"""Finds, in the events of one turn under both versions, the point at which they parted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ruleloop.authoring.diff.decisions import Rivals, differ
from ruleloop.authoring.diff.edits import own_meaning
from ruleloop.authoring.diff.findings import Cause
from ruleloop.authoring.diff.messages import filter_cause, route_cause
from ruleloop.authoring.replay import Replayed
from ruleloop.ruleset.steps import If, While
from ruleloop.runtime.events import Decided, Event, Reached, Routed, Stopped


class _Fork(NamedTuple):
    """An `if` or a `while`, and whether the steps under it came next."""

    at: Reached
    entered: bool

    def __str__(self) -> str:
        return f"[{self.at.step.source}] {'yes' if self.entered else 'no'}"


def parting(old: Replayed, new: Replayed, tables: Mapping[str, Rivals]) -> Cause | None:
    """The first filter, route, rule or condition whose verdict differs."""
    before, after = old.heard, new.heard
    if (before.blocked_by, before.text) != (after.blocked_by, after.text) and (before.tags or after.tags):
        return filter_cause(new.rules, before.tags, after.tags)
    for was, now in zip_longest(_verdicts(old.events), _verdicts(new.events)):
        match was, now:
            case Decided(), Decided() if was.table == now.table:
                if differ(was.decision, now.decision):
                    return tables[now.table].cause(was.decision, now.decision)
            case _Fork(), _Fork():
                if was.entered != now.entered:
                    return Cause(f"route {now.at.route}", str(was), str(now), now.at.step.place)
            case (Routed(), Routed() | None) | (None, Routed()):
                routes = [event.route if isinstance(event, Routed) else None for event in (was, now)]
                if routes[0] != routes[1]:
                    if set(before.tags) != set(after.tags):
                        return filter_cause(new.rules, before.tags, after.tags)
                    return route_cause(new.rules, *routes)
            case _:
                break
    return None


def other_cause(old: Replayed, new: Replayed, earlier: Cause | None) -> Cause:
    """Where no verdict of this turn differs: an edited step, a filter on the way out, or what the last step came to."""
    steps = [[event for event in side.events if isinstance(event, Reached)] for side in (old, new)]
    blockers = [_blockers(side.events) for side in (old, new)]
    for was, now in zip(*steps, strict=False):
        if own_meaning(was.step) != own_meaning(now.step) and not _both_forks(was, now):
            return Cause(f"route {now.route}", f"[{was.step.source}]", f"[{now.step.source}]", now.step.place)
    if blockers[0] != blockers[1]:
        return filter_cause(new.rules, *blockers)
    if earlier:
        return earlier
    shared = min(map(len, steps))
    if _ending(old.events) == _ending(new.events) and len(steps[0]) != len(steps[1]):
        extra = max(steps, key=len)[shared]
        told = [f"[{extra.step.source}]" if len(side) > shared else "no more steps" for side in steps]
        return Cause(f"route {extra.route}", told[0], told[1], extra.step.place)
    if shared:
        last = steps[1][shared - 1]
        return Cause(f"route {last.route}", f"[{last.step.source}]", f"[{last.step.source}]", last.step.place)
    return Cause("fields, phrases or limits")


def _verdicts(events: Sequence[Event]) -> Iterator[Routed | Decided | _Fork]:
    told = [event for event in events if isinstance(event, Routed | Decided | Reached)]
    for event, following in pairwise([*told, None]):
        if isinstance(event, Routed | Decided):
            yield event
        elif isinstance(event, Reached) and isinstance(step := event.step, If | While):
            under = step.then if isinstance(step, If) else step.do
            yield _Fork(event, isinstance(following, Reached) and any(following.step is each for each in under))


def _both_forks(was: Reached, now: Reached) -> bool:
    """Had their edit mattered, their verdicts would have differed."""
    return isinstance(was.step, If) and isinstance(now.step, If)


def _blockers(events: Sequence[Event]) -> list[str]:
    endings = (event.ending for event in events if isinstance(event, Stopped))
    return [ending.error for ending in endings if ending.status == "blocked" and ending.error]


def _ending(events: Sequence[Event]) -> list[str]:
    return [event.ending.status for event in events if isinstance(event, Stopped)]
