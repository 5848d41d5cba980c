"""Knows how long a tool usually takes."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, sqrt

SAMPLES = 20
DEVIATIONS = 3
FLOOR_SECONDS = 2.0


@dataclass(slots=True)
class Watchdog:
    """A running mean and variance, by Welford's method."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0

    @property
    def patience(self) -> float:
        """The seconds after which a call is far beyond its history. A very steady tool still gets twice its mean."""
        if self.count < SAMPLES:
            return inf
        return max(FLOOR_SECONDS, 2 * self.mean, self.mean + DEVIATIONS * sqrt(self.squares / (self.count - 1)))

    def learn(self, seconds: float) -> None:
        self.count += 1
        distance = seconds - self.mean
        self.mean += distance / self.count
        self.squares += distance * (seconds - self.mean)

    def forget(self) -> None:
        """Start again, so that a tool that has become slower for good is not cut short for good."""
        self.count, self.mean, self.squares = 0, 0.0, 0.0
