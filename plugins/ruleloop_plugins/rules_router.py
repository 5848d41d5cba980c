"""The `rules` router: the first route whose keywords are in the message, or that has only a `when`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import ruleloop


class RulesRouter:
    name = "rules"
    local = True

    def __init__(self, routes: Sequence[ruleloop.RouteSummary], options: Mapping[str, Any]) -> None:
        if options:
            message, hint = 'The "rules" router has no such option.', "Write just its name in the chain."
            raise ruleloop.ProblemError(*(ruleloop.Problem("unknown-key", message, hint, path=(k,)) for k in options))
        self._only_when = {
            rank: ruleloop.RouteChoice(route.name, why="it has only a `when`")
            for rank, route in enumerate(routes)
            if route.has_only_when
        }
        self._by_keyword = [
            (rank, ruleloop.RouteChoice(route.name, why=f'the message has the keyword "{keyword}"'))
            for rank, route in enumerate(routes)
            for keyword in route.keywords
        ]
        self._matcher = ruleloop.TermMatcher([keyword for route in routes for keyword in route.keywords])

    async def route(self, request: ruleloop.RouteRequest) -> ruleloop.RouteChoice | None:
        choices = self._only_when.copy()
        for index, _, _ in self._matcher.find(request.text):
            choices.setdefault(*self._by_keyword[index])  # Each route keeps its first keyword in the message.
        for rank in sorted(choices):
            if request.allows(choices[rank].route):
                return choices[rank]
        return None
