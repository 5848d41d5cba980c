"""What a router plugin is given, and what it answers."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

if TYPE_CHECKING:
    from ruleloop.models import Encoder

Consult = Callable[[str, Mapping[str, Any]], Awaitable[Any]]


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


class RouteRequest(Struct, frozen=True):
    """A message to route, after masking. The engine ignores a choice that `allows` refuses.

    A router that `uses = "chat"` gets `consult(instructions, schema)`. That shows its model the conversation, and
    gives JSON that fits the schema, or raises.
    """

    text: str
    allows: Callable[[str], bool]
    consult: Consult | None = None


class RouteChoice(Struct, frozen=True, omit_defaults=True):
    """One that is `declined` is not taken, and only tells what came closest. `why` is stored: quote no message."""

    route: str
    confidence: float = 1.0
    why: str = ""
    runners_up: tuple[tuple[str, float], ...] = ()
    nearest: tuple[str, ...] = ()
    declined: bool = False


class NamedModel(Protocol):
    """An entry of the ruleset's `models`."""

    @property
    def name(self) -> str: ...

    @property
    def remote(self) -> bool: ...

    def encoder(self) -> Encoder:
        """The first call may block, to load or download the model."""


class Router(Protocol):
    """It may also have `async prepare()`, for slow work that is best done before the first message."""

    async def route(self, request: RouteRequest) -> RouteChoice | None:
        """Suggest a route, or None to let the next router try."""


class RouterFactory(Protocol):
    """What `ruleloop_routers` returns: usually a class.

    With `uses = "embed"`, its option `model` arrives as a `NamedModel`. `pick`, `cache` and `timeout` never do.
    """

    @property
    def name(self) -> str: ...

    def __call__(self, routes: Sequence[RouteSummary], options: Mapping[str, Any]) -> Router:
        """Build a router at load, with no side effect. Bad `options` raise `ProblemError`."""
