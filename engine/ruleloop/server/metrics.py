"""Prometheus metrics. Their labels are names from the ruleset, never a user's words."""

from __future__ import annotations

import os

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    start_http_server,
)
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from ruleloop.errors import RuleloopError
from ruleloop.runtime.events import Called, Closed, Decided, Event

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._turns = self._counter("turns", "Turns committed.", "route", "status", "reason")
        self._turn_seconds = self._histogram("turn_seconds", "From a turn's start until it is on disk.", "route")
        self._decisions = self._counter("decisions", "Tables consulted.", "table", "status")
        self._rules = self._counter("rule_hits", "Rules that matched.", "table", "rule")
        self._filters = self._counter("filter_hits", "Turns in which a filter hit.", "filter")
        self._calls = self._counter("calls", "Tool calls. Those that failed have a reason.", "tool", "reason")
        self._call_seconds = self._histogram("call_seconds", "How long tool calls took.", "tool")
        self._breakers = self._counter("breakers", "Turns that tripped a breaker or found it open.", "breaker", "state")

    def watch(self, event: Event) -> None:
        match event:
            case Decided(table=table, decision=decision):
                self._decisions.labels(table, decision.status).inc()
                for rule in decision.rules:
                    self._rules.labels(table, rule).inc()
            case Called(tool=tool, outcome=outcome):
                self._calls.labels(tool, outcome.reason or "").inc()
                self._call_seconds.labels(tool).observe(outcome.milliseconds / 1000)
            case Closed(turn=turn, progress=progress):
                self._turns.labels(turn.route or "", turn.status, turn.reason or "").inc()
                self._turn_seconds.labels(turn.route or "").observe(event.seconds)
                for name in progress.tags:
                    self._filters.labels(name).inc()
                for state, names in (("tripped", progress.tripped), ("open", progress.open_breakers)):
                    for name in names:
                        self._breakers.labels(name, state).inc()

    def scrape(self, request: Request) -> Response:
        """Several workers each count into a file of one folder, and whichever is asked adds them up."""
        shared = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
        counts = MultiProcessCollector(None, shared) if shared else self._registry  # type: ignore[no-untyped-call]
        return Response(generate_latest(counts), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def expose(self, host: str, port: int) -> int:
        """For a process that has no server of its own. Returns the port that it got."""
        try:
            return start_http_server(port, host, self._registry)[0].server_port
        except (OSError, UnicodeError) as error:
            raise RuleloopError(f"Cannot give metrics on {host}, port {port}: {error}.") from None

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "ruleloop", registry=self._registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, "ruleloop", registry=self._registry, buckets=_SECONDS)
