"""The counting behind every breaker. It lives in the store, so it holds across processes and restarts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from msgspec import json

from ruleloop.fronts import has_front
from ruleloop.ruleset.model import Trip
from ruleloop.stores import Store

# The store forgets by the real clock, which a turn's clock may trail.
_SLACK_SECONDS = 3600.0


@dataclass(frozen=True, slots=True)
class Circuit:
    """A breaker's state for one subject at one moment. Only what came after `reset` counts."""

    store: Store
    key: str
    trip: Trip
    now: float
    owner: str | None
    reset: float = float("-inf")
    until: float | None = None

    @classmethod
    async def read(cls, store: Store, key: str, trip: Trip, now: float, owner: str | None = None) -> Circuit:
        kept = await store.get(key)
        return cls(store, key, trip, now, owner, *(json.decode(kept) if kept else ()))

    @property
    def is_open(self) -> bool:
        return self.until is not None and self.reset - self.trip.within <= self.now < self.until

    async def count(self) -> int:
        """Note one more, open at the threshold, and return how many there now are."""
        since = self.now - self.trip.within
        if since < self.reset <= self.now:
            since = self.reset
        note = partial(self.store.count_towards, self.trip.threshold) if has_front(self.store) else self.store.count
        count = await note(self.key, self.now, since, self.trip.within + _SLACK_SECONDS, self.owner)
        if count >= self.trip.threshold:
            await self.open()
        return count

    async def open(self) -> None:
        await self._keep(self.now + self.trip.cooldown)

    async def close(self) -> None:
        await self._keep(None)

    async def claim_trial(self, seconds: float) -> bool:
        """After the cooldown, let one caller through, and another only if the first has had `seconds` to report."""
        assert self.until is not None
        trial = f"{self.key}:{self.until}:{(self.now - self.until) // seconds}"
        return await self.store.count(trial, 0, -1, seconds + _SLACK_SECONDS) == 1

    async def _keep(self, until: float | None) -> None:
        keep = self.trip.cooldown + self.trip.within + _SLACK_SECONDS
        await self.store.put(self.key, json.encode((self.now, until)), keep, self.owner)
