"""Hit policies: how the rules that match, and those that might, make one answer."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import reduce
from typing import Any, Literal

from ruleloop.language import INTEGER, EvaluationError, Type, Unknown, kind_of, show
from ruleloop.language.operators import ADD, COMPARISONS, described
from ruleloop.language.types import MOMENTS, NUMERIC
from ruleloop.language.values import Kind
from ruleloop.rules.decisions import Decision, decided
from ruleloop.rules.fast import Doubt

Hit = Literal["first", "unique", "all", "sum", "min", "max", "count"]


@dataclass(frozen=True, slots=True)
class Policy:
    """`combine` makes the answer from the matches' values, and `absorbs` tells whether one more would leave it as is.

    `sorts` are the kinds of value that it can combine, by their name in words. Without them, any will do.
    """

    combine: Callable[[list[Any], tzinfo], Any]
    absorbs: Callable[[Any, Any, tzinfo], bool]
    type: Callable[[Type], Type] = lambda then: then
    sorts: Mapping[str, frozenset[Kind]] = field(default_factory=dict)


def same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells true from 1 at every depth."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(part, other[key]) for key, part in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _extreme(op: type[ast.cmpop]) -> Policy:
    beats = COMPARISONS[op]
    return Policy(
        combine=lambda values, zone: reduce(lambda best, value: value if beats(value, best, zone) else best, values),
        absorbs=lambda answer, value, zone: not beats(value, answer, zone),
        sorts={"a number": NUMERIC, "a date": MOMENTS},
    )


_ONE_VALUE = Policy(lambda values, _: values[0], lambda answer, value, _: same(answer, value))
POLICIES: Mapping[Hit, Policy] = {
    "first": _ONE_VALUE,
    "unique": _ONE_VALUE,
    "all": Policy(lambda values, _: values, lambda *_: False, lambda then: Type("array", items=then)),
    "count": Policy(lambda values, _: len(values), lambda *_: False, lambda _: INTEGER),
    "sum": Policy(
        combine=lambda values, zone: reduce(lambda total, value: ADD(total, value, zone), values),
        absorbs=lambda _answer, value, _zone: same(value, 0),
        type=lambda then: Type(then.kind),
        sorts={"a number": NUMERIC},
    ),
    "min": _extreme(ast.Lt),
    "max": _extreme(ast.Gt),
}


@dataclass(slots=True)
class Tally:
    """The rules that were considered and are not false. `then` and `otherwise` work values out as they are needed."""

    hit: Hit
    names: Sequence[str]
    matches: Sequence[int]
    doubts: Mapping[int, Doubt]
    then: Callable[[int], Any]
    otherwise: Callable[[], Any] | None
    zone: tzinfo

    def settle(self) -> Decision:
        try:
            return self._settle()
        except EvaluationError as error:
            return Decision("error", self.names, self.matches, error=str(error))

    def _settle(self) -> Decision:
        lacks: dict[int, Unknown] = {}
        for position, doubt in self.doubts.items():
            if isinstance(doubt, EvaluationError):
                raise _blamed(self.names[position], doubt)
            lacks[position] = doubt
        values = {position: self._value(position) for position in self.matches}
        known = {position: value for position, value in values.items() if not isinstance(value, Unknown)}
        if self.hit == "unique":
            self._check_agreement(known)
        if len(known) < len(values):
            return self._undecided([result for _, result in sorted((lacks | values).items())])
        if values:
            answer = POLICIES[self.hit].combine(list(values.values()), self.zone)
        elif self.otherwise is None:
            return self._undecided(list(lacks.values())) if lacks else Decision("no_match")
        elif isinstance(answer := self._fallback(self.otherwise), Unknown):
            return self._undecided([*lacks.values(), answer])
        if decisive := self._decisive(list(lacks), answer):
            return self._undecided([lacks[position] for position in decisive])
        return decided(answer, self.names, self.matches)

    def _decisive(self, unknown: list[int], answer: Any) -> list[int]:
        """The unknown rules on which the answer still depends."""
        if self.hit == "first":
            # A rule that agrees still matters if it lies above one that doesn't.
            while unknown and self._leaves(answer, unknown[-1], alone=False):
                unknown.pop()
            return unknown
        if self.matches:
            return [position for position in unknown if not self._leaves(answer, position, alone=False)]
        # Any of them would replace `otherwise`, so each must give just that, and so must several together.
        harmless = all(
            self._leaves(answer, position, alone=True) and (len(unknown) == 1 or self._leaves(answer, position, False))
            for position in unknown
        )
        return [] if harmless else unknown

    def _leaves(self, answer: Any, position: int, alone: bool) -> bool:
        """Whether the answer would be the same if this rule matched too, or else `alone`."""
        policy = POLICIES[self.hit]
        try:
            value = None if self.hit == "all" and not alone else self._value(position)
            if isinstance(value, Unknown):
                return False
            if alone:
                return same(policy.combine([value], self.zone), answer)
            return policy.absorbs(answer, value, self.zone)
        except EvaluationError:
            return False

    def _value(self, position: int) -> Any:
        sorts = POLICIES[self.hit].sorts
        try:
            value = None if self.hit == "count" else self.then(position)
            if sorts and not isinstance(value, Unknown) and all(kind_of(value) not in sort for sort in sorts.values()):
                raise EvaluationError(f'"hit: {self.hit}" needs {" or ".join(sorts)}, not {described(value)}.')
        except EvaluationError as error:
            raise _blamed(self.names[position], error) from None
        return value

    def _fallback(self, otherwise: Callable[[], Any]) -> Any:
        try:
            return otherwise()
        except EvaluationError as error:
            if self.doubts:  # It may never come to that.
                return Unknown(())
            raise _blamed("otherwise", error) from None

    def _check_agreement(self, values: Mapping[int, Any]) -> None:
        first = next(iter(values), 0)
        for position, value in values.items():
            if not same(value, values[first]):
                raise EvaluationError(
                    f'Rules that match must agree under "hit: unique", but "{self.names[first]}" gives '
                    f'{show(values[first], self.zone)} and "{self.names[position]}" gives {show(value, self.zone)}.'
                )

    def _undecided(self, results: list[Any]) -> Decision:
        return Decision("undecided", self.names, self.matches, missing=Unknown.among(results).missing)


def _blamed(rule: str, error: EvaluationError) -> EvaluationError:
    return EvaluationError(f'In "{rule}": {error}')
