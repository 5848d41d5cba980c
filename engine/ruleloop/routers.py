"""What a router plugin is given, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class RouteSummary:
    """What a router may know of a route. Routers get these by priority, then in the order written."""

    name: str
    keywords: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    intent: str | None = None
    group: str | None = None
    has_when: bool = False

    @property
    def has_only_when(self) -> bool:
        return self.has_when and not (self.keywords or self.examples or self.intent)


@dataclass(frozen=True, slots=True)
class RouteRequest:
    """A message to route, after masking. The engine ignores a choice that `allows` refuses."""

    text: str
    allows: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class RouteChoice:
    route: str
    confidence: float = 1.0
    why: str = ""


class Router(Protocol):
    async def route(self, request: RouteRequest) -> RouteChoice | None:
        """Suggest a route, or None to let the next router try."""


class RouterFactory(Protocol):
    """What `ruleloop_routers` returns: usually a class."""

    @property
    def name(self) -> str: ...

    def __call__(self, routes: Sequence[RouteSummary], options: Mapping[str, Any]) -> Router:
        """Build a router at load, with no side effect. Bad `options` raise `ProblemError`."""
