"""Where spans begin. OpenTelemetry is imported only once there is a provider to take them."""

from __future__ import annotations

import os
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from ruleloop.extras import needs_extra

if TYPE_CHECKING:
    from ruleloop.models import Prompt
    from ruleloop.rules.decisions import Decision
    from ruleloop.ruleset.model import Model
    from ruleloop.runtime.choosing.routing import Suggestion
    from ruleloop.runtime.scene import Scene
    from ruleloop.runtime.storing.entries import Answer, Outcome, Turn
    from ruleloop.runtime.tools.runner import Request

_EXPORT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER")


class Tracer:
    """Each method puts some `work` in a span. This one records nothing."""

    def turn(self, scene: Scene, work: Awaitable[Turn]) -> Awaitable[Turn]:
        return work

    def route(self, work: Awaitable[Suggestion | None]) -> Awaitable[Suggestion | None]:
        return work

    def decide(self, table: str, work: Callable[[], Decision], *, alone: bool = False) -> Decision:
        """Outside a live turn, only a decision that is made `alone` has a span: any other is a replay's."""
        return work()

    def call(self, request: Request, work: Awaitable[Outcome]) -> Awaitable[Outcome]:
        return work

    def chat(self, model: Model, prompt: Prompt, work: Awaitable[Answer]) -> Awaitable[Answer]:
        return work

    def continuing(self, headers: Mapping[str, str]) -> AbstractContextManager[object]:
        """Spans within belong to the trace that these name, or else start their own."""
        return nullcontext()

    def headers(self) -> dict[str, str]:
        return {}


tracer = Tracer()


def trace_headers() -> dict[str, str]:
    """`traceparent` and `tracestate` for a request made on behalf of the work under way. Empty without tracing."""
    return tracer.headers()


def follow_application() -> bool:
    """Trace from now on if a tracer provider has been set. Returns whether one has."""
    global tracer
    if "opentelemetry.trace" not in sys.modules:
        return False
    from opentelemetry import trace

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        return False
    from ruleloop.runtime.telemetry.spans import Spans

    tracer = Spans()
    return True


def follow_environment() -> bool:
    """For a command: the same, but it sets a provider itself if OpenTelemetry's variables ask for one."""
    exporter, disabled = os.environ.get("OTEL_TRACES_EXPORTER", ""), os.environ.get("OTEL_SDK_DISABLED", "")
    wanted = any(map(os.environ.get, _EXPORT_VARIABLES)) and exporter.lower() != "none" and disabled.lower() != "true"
    if wanted and not follow_application():
        with needs_extra("otel"):
            from ruleloop.runtime.telemetry.exporting import export
        export()
    return follow_application()
