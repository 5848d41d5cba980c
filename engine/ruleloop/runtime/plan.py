"""What the loop works out once for a ruleset."""

from __future__ import annotations

from collections.abc import Callable
from datetime import tzinfo
from functools import cache, lru_cache
from typing import Any

from ruleloop.language import ANY, fitter, overlaps, type_at
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.links import link_of
from ruleloop.ruleset.model import Field, Memory, Ruleset
from ruleloop.ruleset.steps import Run, WaitFor, walk
from ruleloop.runtime.outlines import outline
from ruleloop.runtime.state import SESSION_SCOPE, TURN_SCOPE, Cell

_SCOPES = {"session": SESSION_SCOPE, "turn": TURN_SCOPE}


class Plan:
    def __init__(self, rules: Ruleset) -> None:
        fields, routes = rules.fields.values(), rules.routes.values()
        self.version = rules.digest[:16]
        self.homes = {field.name.partition(".")[0]: _SCOPES[field.keep] for field in fields if field.keep in _SCOPES}
        # An object is remembered whole, on the terms of whichever of its keys states them.
        kept = sorted((field for field in fields if field.keep == "user"), key=lambda field: field.memory is not None)
        self.remembered = {field.name.partition(".")[0]: field.memory or Memory() for field in kept}
        self.extracted = {field.name: field for field in fields if field.extract or field.entity}
        self.per = {name: memory.per for name, memory in self.remembered.items() if memory.per}
        self.watches_reads = bool(self.extracted or self.per)
        self.chain = [(position, name, link_of(router)) for position, (name, router) in enumerate(rules.routing.chain)]
        self.interrupts = frozenset(route.name for route in routes if route.interrupt)
        self.waits = [step for route in routes for step in walk(route.do) if isinstance(step, WaitFor)]
        self.events = frozenset(step.event for step in self.waits)
        self.keeps_history = any(model.can_chat for model in rules.models.values())
        self._restricted = [field for field in fields if field.visible_to]
        self._rules = rules
        self.why_not_sent = lru_cache(1024)(self._why_not_sent)
        self.outline: Callable[[str], Cell] = cache(lambda route: Cell.of(outline(rules.routes[route])))
        self.extracted_among: Callable[[tuple[str, ...]], list[str]] = cache(
            lambda paths: [name for name in self.extracted if overlaps(paths, (name,))]
        )
        self.fitter: Callable[[str], Callable[[Any, tzinfo], Any]] = cache(
            lambda path: fitter(type_at(rules.types, path) or ANY, path)
        )

    def _why_not_sent(self, path: str) -> str | None:
        if path.partition(".")[0] in ("message", "task"):
            return "belongs to the engine"
        return "is written by a step" if overlaps((path,), self._rules.results) else None

    def hidden_from(self, route: str | None) -> list[Field]:
        return [field for field in self._restricted if route not in (field.visible_to or ())]

    def restricted_within(self, route: str | None) -> set[str]:
        """The fields with `visible_to` that a turn of this route may have spoken of."""
        if not self._restricted:
            return set()
        routes = self._rules.routes

        def run_by(name: str) -> list[str]:
            steps = walk(routes[name].do if name in routes else ())
            return [other for step in steps if isinstance(step, Run) for other in step.routes]

        entered = set(reachable(filter(None, (route, self._rules.routing.on_escalate)), run_by))
        return {field.name for field in self._restricted if not entered.isdisjoint(field.visible_to or ())}


@lru_cache(maxsize=8)
def plan_of(rules: Ruleset) -> Plan:
    return Plan(rules)
