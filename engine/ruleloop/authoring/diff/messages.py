"""Compares what the filters and routers make of single messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations, islice
from typing import Any

from ruleloop.authoring.diff.edits import filters_of
from ruleloop.authoring.diff.findings import Cause, Example, Outcome, Tally
from ruleloop.authoring.diff.offline import NotAsked
from ruleloop.errors import MessageError, RuleloopError
from ruleloop.language import show
from ruleloop.rules.filters import FilterSet, Scan
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.choosing.dry import route_message

_KEYWORD_PAIRS = 2_000


@dataclass(frozen=True, slots=True)
class MessageLine:
    where: str
    sent: Mapping[str, Any] | RuleloopError


@dataclass(frozen=True, slots=True)
class _Handling:
    """What one version makes of a text. `route` is words, since there may be none, or the message may be refused."""

    scan: Scan
    route: str = ""
    error: str | None = None

    @property
    def effect(self) -> tuple[object, ...]:
        scan = self.scan
        return (self.route, scan.blocked_by or (scan.text, set(scan.tags)))


async def compare_messages(
    tally: Tally, old: Ruleset, new: Ruleset, lines: Iterable[MessageLine], now: datetime
) -> None:
    judges = [[judge for judge in rules.judges if "input" in judge.scans] for rules in (old, new)]
    for line in lines:
        if isinstance(line.sent, RuleloopError):
            tally.doubt("an error under both", _mere(line.where, str(line.sent)))
        elif "event" in line.sent:
            tally.doubt("an event, which meets no filter or router", _mere(line.where, show(line.sent["event"])))
        elif judges[0] != judges[1]:
            tally.doubt("the filters that a model applies differ", _mere(line.where, ""))
        else:
            await _compare(tally, old, new, line.where, {"now": now, "session": "diff", **line.sent})


async def compare_words(tally: Tally, old: Ruleset, new: Ruleset, now: datetime) -> None:
    """Makes a text of each keyword, example and term that has come, gone, or changed its effect."""
    cues = _cues(old) ^ _cues(new)
    texts = [cue[0] for cue in sorted(cues)] + _terms(old.input_filters, new.input_filters)
    for text in dict.fromkeys([*texts, *islice(_rival_keywords(old, new), _KEYWORD_PAIRS)]):
        await _compare(tally, old, new, "", {"now": now, "session": "diff", "text": text})
    others = {
        "in a reply": (old.output_filters, new.output_filters),
        "in a tool's result": (old.result_filters, new.result_filters),
    }
    for where, (before, after) in others.items():
        for text in _terms(before, after):
            _judge(tally, new, where, text, _Handling(before.scan(text)), _Handling(after.scan(text)))


def filter_cause(new: Ruleset, was: Iterable[str], now: Iterable[str]) -> Cause:
    """`was` and `now` are the filters that hit. If they are the same, it is what they do that differs."""
    before, after = set(was), set(now)
    name = min(before ^ after or after)
    place = filters[name].place if name in (filters := filters_of(new)) else None
    return Cause(f"filter {name}", "hit" if name in before else "no hit", "hit" if name in after else "no hit", place)


def route_cause(new: Ruleset, was: str | None, now: str | None) -> Cause:
    route = new.routes.get(now or "") or new.routes.get(was or "")
    return Cause("route", was or "no route", now or "no route", route.place if route else None)


async def _compare(tally: Tally, old: Ruleset, new: Ruleset, where: str, sent: Mapping[str, Any]) -> None:
    try:
        before, after = await _handle(old, sent), await _handle(new, sent)
    except NotAsked as error:
        return tally.doubt(str(error), _mere(where, _masked(old, new, sent["text"])))
    if before.error and after.error:
        return tally.doubt("an error under both", _mere(where, after.error))
    # A made-up text is the author's own. A real one may hold what a filter is there to hide.
    return _judge(tally, new, where, _masked(old, new, sent["text"]) if where else sent["text"], before, after)


async def _handle(rules: Ruleset, sent: Mapping[str, Any]) -> _Handling:
    try:
        route = (await route_message(rules, sent))["route"]
    except MessageError as error:
        return _Handling(Scan(""), "refused", str(error))
    scan = rules.scan(sent["text"])
    return _Handling(scan, "" if scan.blocked else route or rules.routing.fallback or "no route")


def _judge(tally: Tally, new: Ruleset, where: str, text: str, before: _Handling, after: _Handling) -> None:
    if before.effect == after.effect:
        tally.same += 1
        return
    if before.effect[1] == after.effect[1] or before.error or after.error:
        cause = route_cause(new, before.route or "blocked", after.route or "blocked")
    else:
        cause = filter_cause(new, before.scan.tags, after.scan.tags)
    tally.change(cause, lambda: Example(where, Outcome(show(text), text), _outcome(before), _outcome(after)))


def _outcome(handling: _Handling) -> Outcome:
    scan, route = handling.scan, None if handling.route in ("", "no route") else handling.route
    if handling.error:
        return Outcome(f"refused. {handling.error}", {"error": handling.error})
    masked = scan.text.count("*")
    parts = [
        f"route {route}" if route else handling.route,
        f"filters {', '.join(scan.tags)}" if scan.tags else "",
        f"{masked} characters masked" if scan.tags and masked else "",
    ]
    words = f"blocked by {scan.blocked_by}" if scan.blocked else ", ".join(filter(None, parts)) or "passes"
    return Outcome(words, {"route": route, "blocked": scan.blocked, "filters": list(scan.tags)})


def _masked(old: Ruleset, new: Ruleset, text: str) -> str:
    first, second = old.scan(text).text, new.scan(text).text
    return "".join(one if one == other else "*" for one, other in zip(first, second, strict=True))


def _mere(where: str, words: str) -> Example:
    return Example(where, Outcome(words, words))


def _cues(rules: Ruleset) -> set[tuple[str, str, str]]:
    return {
        (text, route.name, route.when.text if route.when else "")
        for route in rules.routes.values()
        for text in (*route.summary.keywords, *route.summary.examples)
    }


def _terms(old: FilterSet, new: FilterSet) -> list[str]:
    was, now = ({(term, each.name, each.then) for each in side.filters for term in each.terms} for side in (old, new))
    return sorted({term for term, _, _ in was ^ now})


def _rival_keywords(old: Ruleset, new: Ruleset) -> Iterator[str]:
    """A text for each two routes that have changed places, with a keyword of both."""
    was, now = (
        [route for route in sorted(rules.routes.values(), key=lambda route: -route.priority) if route.summary.keywords]
        for rules in (old, new)
    )
    rank = {route.name: position for position, route in enumerate(now)}
    for first, second in combinations([route for route in was if route.name in rank], 2):
        if rank[first.name] > rank[second.name]:
            yield f"{first.summary.keywords[0]}, {second.summary.keywords[0]}"
