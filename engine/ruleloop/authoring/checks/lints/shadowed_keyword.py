"""A keyword that a filter or an earlier route always takes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from ruleloop.authoring.checks.guards import always_comes_after
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import show
from ruleloop.rules.filters import FilterSet
from ruleloop.ruleset.compiling.context import listed
from ruleloop.text import TermMatcher

# A pattern may hit a word only when it stands alone, or only in a sentence.
_SENTENCES = ("{}", "so {} then", "好，{}。")
_MOST_RIVALS = 50


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    if not rules.routes or "rules" not in review.routers:
        return
    routes = list(rules.routes.values())
    owners = [rank for rank, route in enumerate(routes) for _ in route.summary.keywords]
    matcher = TermMatcher([keyword for route in routes for keyword in route.summary.keywords])
    only_when = [rank for rank, route in enumerate(routes) if route.summary.has_only_when][:_MOST_RIVALS]

    @cache
    def loses(rank: int, *rivals: int) -> bool:
        return always_comes_after(rules, routes[rank], [routes[rival] for rival in rivals])

    for rank, route in enumerate(routes):
        for node in listed(review.entries["routes"][route.name], "keywords"):
            keyword = node.text
            hits = sorted({owners[index] for index, _, _ in matcher.find(keyword)})[:_MOST_RIVALS]
            rivals = [rival for rival in (*hits, *only_when) if rival < rank]
            lost = f"The keyword {show(keyword)} never leads to {show(route.name)}"
            if verdict := _filtered(rules.input_filters, keyword):
                yield Flaw(node.place, f"{lost}: {verdict}.", "Narrow the filter, or remove the keyword.")
            elif loses(rank, *rivals):
                alone = next(([rival] for rival in rivals if loses(rank, rival)), rivals[:3])
                takers = " or ".join(show(routes[rival].name) for rival in alone)
                hint = 'Move this route up, give it a higher "priority", or remove the keyword.'
                yield Flaw(node.place, f"{lost}: the route {takers} takes every such message first.", hint)


def _filtered(filters: FilterSet, keyword: str) -> str | None:
    if not filters.scan(keyword).hits:
        return None
    scans = [filters.scan(sentence.format(keyword)) for sentence in _SENTENCES]
    if all(scan.blocked for scan in scans):
        return f"the filter {show(scans[0].blocked_by)} blocks every message that has it"
    matcher = TermMatcher([keyword])
    maskers = [each.name for each in filters.filters if each.then == "mask" and each.name in scans[0].tags]
    if maskers and not any(matcher.find(scan.text) for scan in scans):
        return f"the filter {show(maskers[0])} masks it before any route is chosen"
    return None


LINT = Lint("shadowed-keyword", _find)
