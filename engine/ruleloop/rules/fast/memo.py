"""A bounded memory for answers that callers ask for again and again."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_CAPACITY = 200_000
_ENTRY_WEIGHT = 8


class Memo(dict[Key, Value]):
    """`memo[key]` computes what it lacks. It is bounded by the weight of its keys, which `lru_cache` cannot be.

    Threads that race compute a value twice, and no worse.
    """

    def __init__(self, compute: Callable[[Key], Value], weigh: Callable[[Key], int] = lambda _: 0) -> None:
        self._compute, self._weigh, self._load = compute, weigh, 0

    def __missing__(self, key: Key) -> Value:
        if self._load > _CAPACITY:
            self.clear()
            self._load = 0
        self._load += _ENTRY_WEIGHT + self._weigh(key)
        value = self[key] = self._compute(key)
        return value
