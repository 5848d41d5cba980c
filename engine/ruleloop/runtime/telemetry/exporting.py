"""The tracer provider of a command. The SDK reads the rest of its variables itself."""

from __future__ import annotations

import os
import sys

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter

from ruleloop.errors import RuleloopError

_PROTOCOL = "http/protobuf"


def export() -> None:
    resource = Resource.create({"service.name": "ruleloop", **OTELResourceDetector().detect().attributes})
    try:
        provider = TracerProvider(resource=resource)
        for name in (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").split(","):
            provider.add_span_processor(BatchSpanProcessor(_exporter(name.strip().lower())))
    except ValueError as error:
        raise RuleloopError(f"An OTEL_ variable cannot be used: {error}") from None
    trace.set_tracer_provider(provider)


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)
    if name != "otlp":
        raise ValueError(f'OTEL_TRACES_EXPORTER is otlp, console or none, not "{name}".')
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol != _PROTOCOL:
        raise ValueError(f'ruleloop sends OTLP as {_PROTOCOL}, usually to port 4318, and not as "{protocol}".')
    return OTLPSpanExporter()
