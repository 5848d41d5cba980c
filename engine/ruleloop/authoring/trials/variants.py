"""Tables with one rule's condition changed. Each is consulted a few times at most, so none is worth an index."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ruleloop.authoring.trials.probes import parts_of
from ruleloop.language import Env, EvaluationError, Expression, Facts
from ruleloop.rules.tables import Decision, Table

Truth = Callable[[Facts, Env], Any]


def truth_of(condition: Expression) -> Truth:
    """The way to True, False, an Unknown, or the error that the condition raises."""

    def truth(facts: Facts, env: Env) -> Any:
        try:
            return condition.evaluate(facts, env)
        except EvaluationError as error:
            return error

    return truth


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Variant(Table):
    """A table that goes by `truths` in place of its rules' own conditions. It explains nothing."""

    truths: Sequence[Truth]

    @classmethod
    def of(cls, table: Table) -> Variant:
        return cls(**parts_of(table), truths=[truth_of(rule.when) for rule in table.rules])

    def with_condition(self, position: int, condition: Expression) -> Variant:
        truths = [*self.truths[:position], truth_of(condition), *self.truths[position + 1 :]]
        return replace(self, truths=truths)

    def decide(self, facts: Facts, env: Env, explain: bool = False) -> Decision:
        matches, doubts = [], {}
        for position, truth in self.not_false(facts, env):
            if truth is not True:
                doubts[position] = truth
                continue
            matches.append(position)
            if self.hit == "first":
                break
        return self.tally(matches, doubts, facts, env)

    def not_false(self, facts: Facts, env: Env) -> Iterator[tuple[int, Any]]:
        truths = (truth(facts, env) for truth in self.truths)
        return ((position, truth) for position, truth in enumerate(truths) if truth is not False)
