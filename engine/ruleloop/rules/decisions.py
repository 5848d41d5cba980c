"""What a table answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from ruleloop.diagnostics import Place
from ruleloop.language import to_plain

Copier = Callable[[], Any]
Status = Literal["decided", "no_match", "undecided", "error"]
Truth = Literal["yes", "no", "unknown", "error"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """How one rule's condition came out, and `why`. `position` counts the table's rules from 0."""

    position: int
    rule: str
    place: Place
    truth: Truth
    why: str
    missing: tuple[str, ...] = ()


class Decision:
    """One decision may be handed to many callers, so it is read-only, and each list or object read from it is a copy.

    It is not a frozen dataclass because making one of those costs as much as all the rest of a decision.
    """

    __slots__ = ("_error", "_exact", "_explanation", "_matches", "_missing", "_names", "_status", "_value", "_verdicts")

    def __init__(
        self,
        status: Status,
        names: Sequence[str] = (),
        matches: Sequence[int] = (),
        exact: Copier = lambda: None,
        value: Copier = lambda: None,
        missing: Sequence[str] = (),
        error: str | None = None,
        explanation: str | None = None,
        verdicts: tuple[Verdict, ...] = (),
    ) -> None:
        self._status, self._names, self._matches = status, names, matches
        self._exact, self._value, self._missing = exact, value, missing
        self._error, self._explanation, self._verdicts = error, explanation, verdicts

    @property
    def status(self) -> Status:
        return self._status

    @property
    def value(self) -> Any:
        """As JSON holds it. None unless the status is `decided`."""
        return self._value()

    @property
    def exact(self) -> Any:
        """The value with its exact decimals and its dates."""
        return self._exact()

    @property
    def rules(self) -> list[str]:
        """The names of the rules that matched."""
        return [self._names[position] for position in self._matches]

    @property
    def missing(self) -> list[str]:
        """The fields that could settle an `undecided` decision."""
        return list(self._missing)

    @property
    def error(self) -> str | None:
        return self._error

    @property
    def explanation(self) -> str | None:
        """None unless it was asked for."""
        return self._explanation

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        """One for each rule that was considered, if an explanation was asked for."""
        return self._verdicts

    def explained(self, explanation: str, verdicts: tuple[Verdict, ...] = ()) -> Decision:
        outcome = (self._exact, self._value, self._missing, self._error)
        return Decision(self._status, self._names, self._matches, *outcome, explanation, verdicts)

    def to_json(self) -> dict[str, Any]:
        plain = {"status": self._status, "value": self._value(), "rules": self.rules, "missing": [*self._missing]}
        if self._error is not None:
            plain["error"] = self._error
        if self._explanation is not None:
            plain["explanation"] = self._explanation
        return plain

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"Decision({', '.join(f'{key}={value!r}' for key, value in self.to_json().items())})"


def decided(value: Any, names: Sequence[str], matches: Sequence[int]) -> Decision:
    return Decision("decided", names, matches, copier(value), copier(to_plain(value)))


def copier(value: Any) -> Copier:
    """The quickest function that gives a copy of the value."""
    if not isinstance(value, (list, dict)):
        return lambda: value
    parts = value.values() if isinstance(value, dict) else value
    return partial(_copy, value) if any(isinstance(part, (list, dict)) for part in parts) else value.copy


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(part) for key, part in value.items()}
    return [_copy(part) for part in value] if isinstance(value, list) else value
