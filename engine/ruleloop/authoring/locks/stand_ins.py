"""Enrichers whose plugins are absent. Conditions are checked against their types, but nothing can be worked out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ruleloop.enrichers import Enricher
from ruleloop.registry import Kind, Registry


class PluginNotInstalled(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _StandIn:
    name: str
    returns: Mapping[str, Any]

    def __call__(self, text: str, now: datetime) -> Any:
        raise PluginNotInstalled


class WithStandIns(Registry):
    def __init__(self, registry: Registry, returns: Mapping[str, Mapping[str, Any]]) -> None:
        super().__init__(registry._given)
        self._returns = returns

    def enricher(self, name: str) -> Enricher:
        return _StandIn(name, self._returns[name]) if name in self._returns else super().enricher(name)

    def names(self, kind: Kind) -> list[str]:
        return sorted({*super().names(kind), *(self._returns if kind == "enricher" else ())})
