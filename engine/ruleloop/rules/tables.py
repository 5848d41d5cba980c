"""Knowledge tables: rules in order, and a hit policy that makes one answer of those that match."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import call
from typing import Any, overload
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import Place
from ruleloop.language import Env, EvaluationError, Expression, Facts, Template, Type, Unknown, to_plain
from ruleloop.language.values import TIMELESS
from ruleloop.rules.decisions import Copier, Decision, Verdict, copier
from ruleloop.rules.explanation import explanation_of
from ruleloop.rules.fast import Doubt, Index, Memo, outcome_of
from ruleloop.rules.policies import Hit, Tally

__all__ = ["Decision", "Hit", "Rule", "Rules", "Table", "Verdict"]


@dataclass(frozen=True, slots=True)
class Rule:
    name: str
    place: Place
    when: Expression
    then: Template


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Sequence[Rule]):
    """A table's rules. `when` and `then` go by position, so that a cached table compiles only those that it needs."""

    names: Sequence[str]
    places: Sequence[Place]
    when: Callable[[int], Expression]
    then: Callable[[int], Template]

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> list[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | list[Rule]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[position] for position in at]
        return Rule(self.names[at], self.places[at], self.when(at), self.then(at))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Table:
    """`type` is that of its decisions, and `reads` are the dotted names of the fields that it mentions.

    It is `timeless` if it reads neither the clock nor a source.
    """

    name: str
    place: Place
    hit: Hit
    rules: Rules
    otherwise: Template | None
    type: Type
    reads: tuple[str, ...]
    zone: ZoneInfo
    timeless: bool
    index: Index

    def decide(self, facts: Facts, env: Env, explain: bool = False) -> Decision:
        """`facts` must be fitted. To `explain`, it evaluates each rule in turn rather than using the index."""
        if explain:
            return self._explain(facts, env)
        matches = self.index.glance(facts, env)
        if matches is None:
            return self.search(facts, env)
        return self.decisions[matches] or self.tally(matches, {}, facts, env)

    def search(self, facts: Facts, env: Env) -> Decision:
        """`decide`, where a glance at the index is known not to be enough."""
        matches, doubts = self.index.search(facts, env)
        return (None if doubts else self.decisions[matches]) or self.tally(matches, doubts, facts, env)

    def tally(self, matches: Sequence[int], doubts: Mapping[int, Doubt], facts: Facts, env: Env) -> Decision:
        """The decision, given which rules are true and which are neither true nor false."""

        def then(position: int) -> Any:
            return self.rules.then(position).evaluate(facts, env)

        fallback = self.otherwise
        otherwise = None if fallback is None else lambda: fallback.evaluate(facts, env)
        return Tally(self.hit, self.rules.names, matches, doubts, then, otherwise, env.zone).settle()

    @cached_property
    def decisions(self) -> Memo[tuple[int, ...], Decision | None]:
        """The decision for each set of matches, or None where a value that it needs must be computed."""
        env, names, then = Env(TIMELESS.now, self.zone), self.rules.names, self.rules.then
        exact: Memo[int, Copier] = Memo(lambda position: copier(then(position).evaluate({}, env)))
        plain: Memo[int, Any] = Memo(lambda at: copier(to_plain(exact[at]())) if then(at).constant else None)

        def decide(matches: tuple[int, ...]) -> Decision | None:
            copiers: list[Copier] = list(map(plain.__getitem__, matches))
            if not all(copiers) or (not matches and self.otherwise and not self.otherwise.constant):
                return None
            if matches and self.hit == "first":
                return Decision("decided", names, matches, exact[matches[0]], copiers[0])
            if matches and self.hit == "all":
                return Decision(
                    "decided", names, matches, lambda: [exact[at]() for at in matches], lambda: [*map(call, copiers)]
                )
            return self.tally(matches, {}, {}, env)

        return Memo(decide, len)

    def _explain(self, facts: Facts, env: Env) -> Decision:
        truths = dict(self._truths(facts, env))
        matches = [position for position, truth in truths.items() if truth is True]
        doubts = {position: truth for position, truth in truths.items() if not isinstance(truth, bool)}
        decision = self.tally(matches, doubts, facts, env)
        verdicts = tuple(self._verdict(position, truth, facts, env) for position, truth in truths.items())
        return decision.explained(explanation_of(self.name, decision, verdicts, env.zone), verdicts)

    def _truths(self, facts: Facts, env: Env) -> Iterator[tuple[int, bool | Doubt]]:
        for position in range(len(self.rules)):
            truth = outcome_of(self.rules.when(position), facts, env)
            yield position, truth
            if truth is True and self.hit == "first":
                break

    def _verdict(self, position: int, truth: bool | Doubt, facts: Facts, env: Env) -> Verdict:
        rule = (position, self.rules.names[position], self.rules.places[position])
        if isinstance(truth, EvaluationError):
            return Verdict(*rule, "error", str(truth))
        why = self.rules.when(position).explain(facts, env)
        if isinstance(truth, Unknown):
            return Verdict(*rule, "unknown", why, truth.missing)
        return Verdict(*rule, "yes" if truth else "no", why)
