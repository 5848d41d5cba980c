"""Structured logs. They never carry a message's text, a field's value or a call's arguments."""

from __future__ import annotations

import logging
import sys
from functools import cache
from typing import Any

from ruleloop.runtime.events import Called, Consulted, Decided, Event, Noted, Reached, Routed, Stopped, Watcher

_standard = logging.getLogger("ruleloop")


def warn(event: str, **context: object) -> None:
    _logger().warning(event, **context)


def log_watcher(session: str) -> Watcher | None:
    """A watcher that logs a turn, if anyone is listening."""
    if not (_standard.isEnabledFor(logging.INFO) or _application_uses_structlog()):
        return None
    log = _logger().bind(session=session)
    steps: dict[str, str] = {}

    def watch(event: Event) -> None:
        if isinstance(event, Reached):
            steps[event.task] = f"{event.route}:{event.step.place.line}"
        here = log.bind(task=event.task, step=steps.get(event.task))
        match event:
            case Reached(step=step):
                here.debug("step", component="loop", kind=type(step).__name__.lower())
            case Routed():
                here.info("routed", component="router", route=event.route, router=event.router)
            case Decided(decision=decision):
                here.info("decided", component="table", table=event.table, status=decision.status, rules=decision.rules)
            case Called(outcome=got):
                here.info("called", component="tool", tool=event.tool, reason=got.reason, milliseconds=got.milliseconds)
            case Consulted(answer=answer):
                tokens = {"input_tokens": answer.input_tokens, "output_tokens": answer.output_tokens}
                here.info("consulted", component="model", model=event.model, milliseconds=answer.milliseconds, **tokens)
            case Noted():
                here.info(event.note, component="loop")
            case Stopped(ending=ending):
                here.info("stopped", component="loop", status=ending.status, reason=ending.reason)

    return watch


def _application_uses_structlog() -> bool:
    return "structlog" in sys.modules and sys.modules["structlog"].is_configured()


def _logger() -> Any:
    return sys.modules["structlog"].get_logger("ruleloop") if _application_uses_structlog() else _json_lines()


@cache
def _json_lines() -> Any:
    import structlog

    processors: list[Any] = [
        structlog.stdlib.filter_by_level,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.JSONRenderer(),
    ]
    return structlog.wrap_logger(_standard, processors, wrapper_class=structlog.stdlib.BoundLogger)
