"""Spans by OpenTelemetry's GenAI conventions. Unless content is asked for, they hold only names, ids and counts."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from msgspec import json
from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ruleloop.errors import Overtaken
from ruleloop.language import to_plain
from ruleloop.models import Prompt
from ruleloop.rules.decisions import Decision
from ruleloop.ruleset.model import Model
from ruleloop.runtime.choosing.routing import Suggestion
from ruleloop.runtime.privacy.veils import Veil
from ruleloop.runtime.scene import Scene
from ruleloop.runtime.storing.entries import Answer, Outcome, Turn
from ruleloop.runtime.telemetry.tracing import Tracer
from ruleloop.runtime.tools.runner import Request

T = TypeVar("T")
Attributes = dict[str, Any]

_CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_FAULTS = ("error", "contract", "tool_error", "outcome_unknown", "timeout")

# Not the global propagator, which would hand the application's baggage to every API that a ruleset calls.
_w3c = TraceContextTextMapPropagator()
_live_scene: ContextVar[Scene | None] = ContextVar("live_scene", default=None)


class Spans(Tracer):
    def __init__(self) -> None:
        self._tracer = trace.get_tracer("ruleloop")
        self._shows_content = os.environ.get(_CONTENT_VARIABLE, "").lower() in ("true", "span_only", "span_and_event")

    async def turn(self, scene: Scene, work: Awaitable[Turn]) -> Turn:
        def ended(turn: Turn) -> Attributes:
            return {
                "ruleloop.task": turn.task,
                "ruleloop.route": turn.route,
                "ruleloop.status": turn.status,
                "ruleloop.reason": turn.reason,
                "ruleloop.filters": scene.progress.tags or None,
                "error.type": turn.reason if turn.reason in _FAULTS else None,
                "gen_ai.input.messages": self._message(scene, scene.opening.heard.text, role="user"),
                "gen_ai.output.messages": self._message(scene, turn.reply, role="assistant", finish_reason="stop"),
            }

        known = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": "ruleloop",
            "gen_ai.agent.name": scene.rules.name,
            "gen_ai.agent.version": scene.rules.digest,
            "gen_ai.conversation.id": scene.session,
            "ruleloop.cause": scene.opening.cause,
        }
        token = _live_scene.set(scene)
        try:
            return await self._around(work, f"invoke_agent {scene.rules.name}", known, ended)
        finally:
            _live_scene.reset(token)

    def route(self, work: Awaitable[Suggestion | None]) -> Awaitable[Suggestion | None]:
        def ended(found: Suggestion | None) -> Attributes:
            if found is None or found.choice.declined:
                return {}
            return {
                "ruleloop.route": found.choice.route,
                "ruleloop.router": found.router,
                "ruleloop.confidence": found.choice.confidence,
            }

        return self._around(work, "route", {}, ended) if _live_scene.get() else work

    def decide(self, table: str, work: Callable[[], Decision], *, alone: bool = False) -> Decision:
        def ended(decision: Decision) -> Attributes:
            return {
                "ruleloop.status": decision.status,
                "ruleloop.rules": tuple(decision.rules) or None,
                "ruleloop.missing": tuple(decision.missing) or None,
                "error.type": "error" if decision.status == "error" else None,
            }

        if not (alone or _live_scene.get()):
            return work()
        with self._span(f"decide {table}", {"ruleloop.table": table}, ended) as end:
            return end(work())

    def call(self, request: Request, work: Awaitable[Outcome]) -> Awaitable[Outcome]:
        def ended(outcome: Outcome) -> Attributes:
            return {
                "ruleloop.attempts": outcome.attempts,
                "ruleloop.cached": outcome.cached,
                "error.type": outcome.reason,
            }

        known = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": request.tool.name,
            "gen_ai.tool.call.id": request.key,
            "ruleloop.action": request.tool.action_name,
            "ruleloop.queue": request.tool.queue,
        }
        if self._shows_content and (scene := _live_scene.get()):
            shown = Veil(scene.rules, (scene.state.vault,)).arguments(request.tool.name, request.arguments.ours)
            known["gen_ai.tool.call.arguments"] = json.encode(to_plain(shown)).decode()
        return self._around(work, f"execute_tool {request.tool.name}", known, ended)

    def chat(self, model: Model, prompt: Prompt, work: Awaitable[Answer]) -> Awaitable[Answer]:
        def ended(answer: Answer) -> Attributes:
            if answer.error:
                return {"error.type": "no_answer"}
            return {
                "gen_ai.usage.input_tokens": answer.input_tokens,
                "gen_ai.usage.output_tokens": answer.output_tokens,
            }

        scene = _live_scene.get()
        known = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": model.provider,
            "gen_ai.request.model": model.model,
            "gen_ai.request.max_tokens": prompt.max_tokens or model.max_tokens,
            "gen_ai.output.type": "json" if prompt.schema else None,
            "gen_ai.conversation.id": scene and scene.session,
        }
        return self._around(work, f"chat {model.model}", known, ended, trace.SpanKind.CLIENT)

    @contextmanager
    def continuing(self, headers: Mapping[str, str]) -> Iterator[None]:
        token = context.attach(_w3c.extract(headers))
        try:
            yield
        finally:
            context.detach(token)

    def headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        _w3c.inject(headers)
        return headers

    async def _around(
        self,
        work: Awaitable[T],
        name: str,
        known: Attributes,
        ended: Callable[[T], Attributes],
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> T:
        with self._span(name, known, ended, kind) as end:
            return end(await work)

    @contextmanager
    def _span(
        self,
        name: str,
        known: Attributes,
        ended: Callable[[T], Attributes],
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> Iterator[Callable[[T], T]]:
        """Of an exception it keeps only the type, since its words may be a user's."""
        with self._tracer.start_as_current_span(
            name, kind=kind, attributes=_given(known), record_exception=False, set_status_on_exception=False
        ) as span:

            def note(attributes: Attributes) -> None:
                span.set_attributes(_given(attributes))
                if attributes.get("error.type"):
                    span.set_status(trace.StatusCode.ERROR)

            def end(result: T) -> T:
                note(ended(result))
                return result

            try:
                yield end
            except Overtaken:
                raise  # No fault: the turn starts again, in a span of its own.
            except Exception as error:
                note({"error.type": type(error).__name__})
                raise

    def _message(self, scene: Scene, text: str, **about: str) -> str | None:
        if not (self._shows_content and text):
            return None
        return json.encode([{**about, "parts": [{"type": "text", "content": scene.state.vault.star(text)}]}]).decode()


def _given(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}
