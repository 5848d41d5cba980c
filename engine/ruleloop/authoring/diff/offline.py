"""Keeps a comparison from asking any router that may be a remote service."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ruleloop.routers import RouteChoice, RouteRequest
from ruleloop.ruleset.links import link_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.choosing.asking import RULES


class NotAsked(BaseException):
    """Routing came to such a router. It is no `Exception`, which would only make the chain skip that router."""


@dataclass(frozen=True, slots=True)
class _StandIn:
    name: str

    async def route(self, request: RouteRequest) -> RouteChoice | None:
        raise NotAsked(f'the router "{self.name}" would be asked, and may be a remote service')


def offline(rules: Ruleset) -> Ruleset:
    """A router is asked only if it has `local = True`, and its model is on this machine."""
    chain = tuple(
        (name, router if name == RULES or link_of(router).local else _StandIn(name))
        for name, router in rules.routing.chain
    )
    return replace(rules, routing=replace(rules.routing, chain=chain))
