"""`message`, whose enriched keys cost nothing until they are read."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from ruleloop.diagnostics import ProblemError
from ruleloop.language import EvaluationError
from ruleloop.rules.entities import Mention
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.plan import plan_of

ENTITIES = "entities"
TIMES = "times"


def enrich(rules: Ruleset, name: str, text: str, now: datetime) -> Any:
    if name == ENTITIES:
        return [mention.to_json() for mention in mentions(rules, text)]
    enricher = rules.enrichers.get(name)
    if enricher is None or now.tzinfo is None:
        return None
    try:
        return plan_of(rules).fitter(f"message.{name}")(enricher(text, now), now.tzinfo)
    except ProblemError as error:
        raise EvaluationError(f"message.{name} could not be worked out. {error}") from error
    except Exception as error:
        # Only its kind, since what an exception says may quote the user.
        raise EvaluationError(f"message.{name} could not be worked out ({type(error).__name__}).") from error


def mentions(rules: Ruleset, text: str) -> list[Mention]:
    found = (mention for entities in rules.entities.values() for mention in entities.find(text))
    return sorted(found, key=lambda mention: mention.start)


class _Failed(NamedTuple):
    why: str


class EnrichedMessage(dict[str, Any]):
    """`worked_out` holds the enriched keys so far. They are no part of the dict, and so are never stored."""

    __slots__ = ("_now", "_rules", "_worked_out")

    def __init__(self, plain: Mapping[str, Any], rules: Ruleset, now: datetime, worked_out: dict[str, Any]) -> None:
        super().__init__(plain)
        self._rules, self._now, self._worked_out = rules, now, worked_out

    def __missing__(self, name: str) -> Any:
        if name not in self._worked_out:
            try:
                self._worked_out[name] = enrich(self._rules, name, self["text"], self._now)
            except EvaluationError as error:
                self._worked_out[name] = _Failed(str(error))
        if isinstance(value := self._worked_out[name], _Failed):
            raise EvaluationError(value.why)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]
