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
        self._names = [route.name for route in routes]
        self._only_when = [rank for rank, route in enumerate(routes) if route.has_only_when]
        self._keywords = [(rank, keyword) for rank, route in enumerate(routes) for keyword in route.keywords]
        self._matcher = ruleloop.TermMatcher([keyword for _, keyword in self._keywords])

    async def route(self, request: ruleloop.RouteRequest) -> ruleloop.RouteChoice | None:
        # Reversed, so that each route keeps the keyword that comes first in the message.
        heard = dict(self._keywords[index] for index, _, _ in reversed(self._matcher.find(request.text)))
        for rank in sorted([*heard, *self._only_when]):
            if request.allows(self._names[rank]):
                why = f'the message has the keyword "{heard[rank]}"' if rank in heard else "it has only a `when`"
                return ruleloop.RouteChoice(self._names[rank], why=why)
        return None
