"""A router in its place in the chain, with the options that the engine applies to any router."""

from __future__ import annotations

from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from ruleloop.routers import RouteChoice, Router, RouteRequest
from ruleloop.ruleset.model import Model


@dataclass(frozen=True, slots=True)
class Link:
    """`fingerprint` changes with all that the router was built from. `unaided` is the same router with no model.

    With `buckets`, the router picks one of those, and each has its routes.
    """

    router: Router
    fingerprint: str = ""
    model: Model | None = None
    chats: bool = False
    unaided: Router | None = None
    buckets: Mapping[str, tuple[str, ...]] | None = None
    cache: float | None = None
    timeout: float | None = None

    @property
    def local(self) -> bool:
        """Whether asking it reaches nothing outside this machine."""
        return getattr(self.router, "local", False) and not (self.model and needs_network(self.model))

    async def prepare(self) -> None:
        if prepare := getattr(self.router, "prepare", None):
            await prepare()

    def route(self, request: RouteRequest) -> Coroutine[Any, Any, RouteChoice | None]:
        return self.router.route(request)


def link_of(router: Router) -> Link:
    return router if isinstance(router, Link) else Link(router)


def needs_network(model: Model) -> bool:
    return model.remote or getattr(model.provided, "must_download", False)
