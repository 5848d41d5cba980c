"""A condition, or the inside of a template's braces, checked and ready to run."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop.diagnostics import ProblemError
from ruleloop.language.checker import Checker
from ruleloop.language.closures import DETOURS, Closure, closure_of
from ruleloop.language.evaluator import evaluate
from ruleloop.language.explain import explain
from ruleloop.language.parser import parse
from ruleloop.language.tree import paths, type_of
from ruleloop.language.types import BOOLEAN, Scope, Type
from ruleloop.language.values import Env, Facts

_NONE_TESTED: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Expression:
    """`reads` holds the dotted names of the fields in it, and `null_tested` those that it tests with IS NULL."""

    text: str
    tree: ast.expr = field(repr=False)
    type: Type
    reads: tuple[str, ...]
    null_tested: frozenset[str]
    is_condition: bool

    def evaluate(self, facts: Facts, env: Env) -> Any:
        """The value, or Unknown: for a condition, True, False or Unknown. Raises EvaluationError."""
        if closure := self.closure:
            try:
                value = closure(facts, env)
                if type(value) is bool or not (value is None or self.is_condition):
                    return value
            except DETOURS:
                pass
        return self.interpret(facts, env)

    def interpret(self, facts: Facts, env: Env) -> Any:
        """As `evaluate`, by the evaluator alone."""
        return evaluate(self.text, self.tree, facts, env, self.is_condition)

    @cached_property
    def closure(self) -> Closure | None:
        """Made when first needed, since most rules of a long table are never evaluated."""
        return closure_of(self.tree)

    def evaluate_part(self, node: ast.expr, facts: Facts, env: Env) -> Any:
        """The value of one node of `tree` that lies in no comprehension."""
        return evaluate(self.text, node, facts, env)

    def explain(self, facts: Facts, env: Env) -> str:
        """The values that decided it, the fields that it lacks, or its error."""
        return explain(self.text, self.tree, facts, env, self.is_condition)


def compile_condition(text: str, scope: Scope, zone: ZoneInfo) -> Expression:
    """Raises ProblemError, with offsets into `text`. A time written with no zone is in `zone`."""
    return _compile(text, scope, zone, is_condition=True)


def compile_expression(text: str, scope: Scope, zone: ZoneInfo) -> Expression:
    """As `compile_condition`, for a value of any type."""
    return _compile(text, scope, zone, is_condition=False)


def _compile(text: str, scope: Scope, zone: ZoneInfo, *, is_condition: bool) -> Expression:
    checker = Checker(text, scope, zone)
    parsed = parse(text, scope, zone)
    tree = checker.condition(parsed) if is_condition else checker.check(parsed)
    if checker.problems:
        raise ProblemError(*sorted(dict.fromkeys(checker.problems), key=lambda problem: problem.start))
    null_tested = frozenset(paths(checker.null_tested)) if checker.null_tested else _NONE_TESTED
    found = BOOLEAN if is_condition else type_of(tree)
    return Expression(text, tree, found, paths(checker.fields), null_tested, is_condition)
