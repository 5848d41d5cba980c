"""What a plugin provides to put something quicker in front of any store. Losing a front must lose nothing promised."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeGuard, runtime_checkable

from ruleloop.stores import Store


@runtime_checkable
class Front(Protocol):
    """What a store gains from its front.

    Its `get` may also give an outdated copy of a key that starts with `cache:` or `route:`, since such a value says
    how old it is. No copy can be read once `erase` has returned.
    """

    async def copy(self, key: str) -> bytes | None:
        """What any process gave to `keep_copy`, if that is still there."""

    async def keep_copy(self, key: str, value: bytes) -> None: ...

    async def count_towards(self, limit: int, key: str, at: float, since: float, keep: float, owner: str | None) -> int:
        """The store's `count`, which need not be waited for while `limit` is far off."""

    async def follow(self, ruleset: str, receive: Callable[[Mapping[str, Any]], Awaitable[object]]) -> None:
        """Until cancelled, pass on the events that come for the ruleset of that name, as messages with ids."""


@runtime_checkable
class FrontFactory(Protocol):
    """Offered by `ruleloop_stores`, and asked about each store that is opened by its URL."""

    async def before(self, store: Store) -> Store:
        """Given an open store, the same one, or one that is also a `Front` and closes it."""


def has_front(store: object) -> TypeGuard[Front]:
    return issubclass(type(store), Front)  # Unlike `isinstance`, this remembers its answer.
