"""Tests and replays reach no service, and download no model. Where that changes what they do, they say so."""

from __future__ import annotations

from dataclasses import dataclass, replace

from msgspec import structs

from ruleloop.routers import RouteChoice, Router, RouteRequest
from ruleloop.ruleset.links import link_of, needs_network
from ruleloop.ruleset.model import Model, Ruleset


@dataclass(frozen=True, slots=True)
class _StandIn:
    """A router without its encoder, which owns up to that in each explanation."""

    router: Router
    excuse: str
    local = True

    async def route(self, request: RouteRequest) -> RouteChoice | None:
        choice = await self.router.route(request)
        return choice and structs.replace(choice, why="; ".join(filter(None, (self.excuse, choice.why))))


def without_remote_encoders(rules: Ruleset) -> Ruleset:
    """What would ask such an encoder goes by wording alone."""
    absent = _out_of_reach(rules)

    def kept(name: str | None) -> str | None:
        return None if name in absent else name

    def at_hand(router: Router) -> Router:
        link = link_of(router)
        if link.unaided and link.model and link.model.name in absent:
            excuse = f"by wording alone, since the model {_absence(link.model)}"
            return replace(link, router=_StandIn(link.unaided, excuse), model=None, unaided=None)
        return router

    if not absent:
        return rules
    return replace(
        rules,
        routing=replace(rules.routing, chain=tuple((name, at_hand(router)) for name, router in rules.routing.chain)),
        documents={name: replace(each, model=kept(each.model)) for name, each in rules.documents.items()},
        recall_model=kept(rules.recall_model),
    )


def encoder_notes(rules: Ruleset) -> list[str]:
    """What to tell whoever runs these rules `without_remote_encoders`."""
    return [
        f"The model {_absence(model)}, so this run goes by wording alone, and an Agent may route or search otherwise. "
        + ('"ruleloop route" and "ruleloop run" ask it.' if model.remote else 'Run "ruleloop index" first to use it.')
        for model in _out_of_reach(rules).values()
    ]


def _out_of_reach(rules: Ruleset) -> dict[str, Model]:
    links = [link_of(router) for _, router in rules.routing.chain]
    used = {link.model.name for link in links if link.unaided and link.model}
    used.update(filter(None, (rules.recall_model, *(each.model for each in rules.documents.values()))))
    return {name: model for name, model in rules.models.items() if name in used and needs_network(model)}


def _absence(model: Model) -> str:
    return f'"{model.name}" is {"remote" if model.remote else "not downloaded"}'
