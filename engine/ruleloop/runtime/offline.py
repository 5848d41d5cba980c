"""Tests and replays reach no service, and download no model."""

from __future__ import annotations

from dataclasses import replace

from ruleloop.routers import Router
from ruleloop.ruleset.links import link_of, needs_network
from ruleloop.ruleset.model import Ruleset


def without_remote_encoders(rules: Ruleset) -> Ruleset:
    """What would ask such an encoder goes by wording alone."""

    def kept(name: str | None) -> str | None:
        return name if name and not needs_network(rules.models[name]) else None

    def at_hand(router: Router) -> Router:
        link = link_of(router)
        if link.unaided and link.model and needs_network(link.model):
            return replace(link, router=link.unaided, model=None, unaided=None)
        return router

    if not rules.models:
        return rules
    return replace(
        rules,
        routing=replace(rules.routing, chain=tuple((name, at_hand(router)) for name, router in rules.routing.chain)),
        documents={name: replace(each, model=kept(each.model)) for name, each in rules.documents.items()},
        recall_model=kept(rules.recall_model),
    )
