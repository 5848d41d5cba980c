"""Reads a condition as tests of subjects, joined by AND and OR. NOT is pushed inwards, as SQL's logic allows."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeAlias

from ruleloop.authoring.witnesses.subjects import Subject
from ruleloop.language import BOOLEAN, INTEGER, Env, EvaluationError, Expression, Type, Unknown, path_of, type_of
from ruleloop.language.operators import COMPARISONS, ORDERINGS
from ruleloop.language.tree import constant_list, placed, span, typed
from ruleloop.language.values import TIMELESS
from ruleloop.rules.fast.columns import family_of
from ruleloop.rules.fast.plan import Family
from ruleloop.ruleset.model import Ruleset

Operator = type[ast.cmpop]

_DAY = timedelta(days=1)
_MIRRORED: dict[Operator, Operator] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}


@dataclass(frozen=True, slots=True)
class Test:
    """True where `subject op constants` has the `wanted` truth. The `op` of IS NULL is `ast.Is`."""

    subject: Subject
    op: Operator
    constants: tuple[Any, ...]
    wanted: bool


@dataclass(frozen=True, slots=True)
class Junction:
    """`every` part must hold, or else any one. With no parts, that is TRUE or FALSE."""

    every: bool
    parts: tuple[Formula, ...] = ()


Formula: TypeAlias = Test | Junction


def tests_in(formula: Formula) -> Iterator[Test]:
    if isinstance(formula, Test):
        yield formula
    else:
        for part in formula.parts:
            yield from tests_in(part)


def functions_in(node: ast.expr) -> set[str]:
    return {call.func.id for call in ast.walk(node) if type(call) is ast.Call and type(call.func) is ast.Name}


def reads_the_env(node: ast.expr) -> bool:
    return not functions_in(node).isdisjoint(("now", "today", "source"))


def fields_in(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.expr) and path_of(node):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from fields_in(child)


class FormulaReader:
    """Parts that are written alike, in any of the conditions that it reads, become one subject."""

    def __init__(self, rules: Ruleset) -> None:
        self.subjects: dict[str, Subject] = {}
        self._rules = rules
        self._preset = {name: rules.facts.complete(name, None) for name in rules.types}
        self._env = Env(TIMELESS.now, rules.zone)

    def read(self, condition: Expression, wanted: bool = True) -> Formula:
        return self._formula(condition, condition.tree, wanted)

    def is_constant(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{name}.") for name in self._rules.facts.constants)

    def _formula(self, within: Expression, node: ast.expr, wanted: bool) -> Formula:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._formula(within, operand, not wanted)
            case ast.BoolOp(op, operands):
                parts = tuple(self._formula(within, operand, wanted) for operand in operands)
                return Junction(isinstance(op, ast.And) is wanted, parts)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op]):
                return Test(self._subject(within, left), ast.Is, (), isinstance(op, ast.Is) is wanted)
            case ast.Compare(left, ops, rights):
                links = zip([left, *rights], map(type, ops), rights, strict=False)
                return Junction(wanted, tuple(self._comparison(within, *link, wanted) for link in links))
        if isinstance(truth := self._constant(within, node), bool):
            return Junction(truth is wanted)
        return self._test(within, node, ast.Eq, [True], wanted) or self._opaque(within, node, wanted)

    def _comparison(self, within: Expression, left: ast.expr, op: Operator, right: ast.expr, wanted: bool) -> Formula:
        first, second = self._constant(within, left), self._constant(within, right)
        if first is not None and second is not None and not (isinstance(second, list) and None in second):
            with suppress(EvaluationError):
                return Junction(COMPARISONS[op](first, second, self._rules.zone) is wanted)
        if op in (ast.In, ast.NotIn):
            wanted = wanted is (op is ast.In)
            test = self._test(within, left, ast.In, second, wanted) if isinstance(second, list) else None
            return test or self._opaque(within, placed(ast.Compare(left, [ast.In()], [right]), *span(left)), wanted)
        if second is not None and (test := self._test(within, left, op, [second], wanted)):
            return test
        if first is not None and (test := self._test(within, right, _MIRRORED.get(op, op), [first], wanted)):
            return test
        if test := self._offset(within, left, op, right, wanted):
            return test
        if test := self._offset(within, right, _MIRRORED.get(op, op), left, wanted):
            return test
        if ast.dump(left) > ast.dump(right):
            left, op, right = right, _MIRRORED.get(op, op), left
        contest = Subject(within, left, INTEGER, self._rules.zone, "number", rival=right, marks={0})
        return Test(self.subjects.setdefault(f"{ast.dump(left)} ? {ast.dump(right)}", contest), op, (0,), wanted)

    def _offset(self, within: Expression, left: ast.expr, op: Operator, right: ast.expr, wanted: bool) -> Test | None:
        """`a <= b + days(7)` is read as `a - b <= days(7)`, so that rules with other lengths test one subject."""
        if not (isinstance(right, ast.BinOp) and isinstance(right.op, ast.Add | ast.Sub)):
            return None
        kind, length = type_of(left).kind, self._constant(within, right.right)
        if kind not in ("date", "datetime") or not isinstance(length, timedelta):
            return None
        # A date equals every time in its day, which no difference does.
        if {type_of(right).kind, type_of(right.left).kind} != {kind} or (kind == "date" and length % _DAY):
            return None
        later, earlier = left, right.left
        if isinstance(right.op, ast.Sub):
            later, op, earlier = earlier, _MIRRORED.get(op, op), later
        difference = typed(placed(ast.BinOp(later, ast.Sub(), earlier), *span(right)), type_of(right.right))
        return self._test(within, difference, op, [length], wanted)

    def _test(
        self, within: Expression, node: ast.expr, op: Operator, constants: list[Any], wanted: bool
    ) -> Test | None:
        """None where cells could not tell the values that pass from those that don't."""
        type_ = type_of(node)
        family = _family(type_, constants)
        if family is None or (op in ORDERINGS and family in ("text", "boolean")):
            return None
        subject = self._subject(within, node)
        subject.family = subject.family or family
        if subject.family != family:
            return None
        subject.note(constants)
        return Test(subject, op, tuple(constants), wanted)

    def _opaque(self, within: Expression, node: ast.expr, wanted: bool) -> Test:
        subject = Subject(within, node, BOOLEAN, self._rules.zone, "boolean", marks={True})
        return Test(self.subjects.setdefault(f"{ast.dump(node)} ?", subject), ast.Eq, (True,), wanted)

    def _subject(self, within: Expression, node: ast.expr) -> Subject:
        path = path_of(node)
        key = path or ast.dump(node)
        if key not in self.subjects:
            optional = not path or self._preset_value(within, node) is None
            self.subjects[key] = Subject(within, node, type_of(node), self._rules.zone, path=path, optional=optional)
        return self.subjects[key]

    def _constant(self, within: Expression, node: ast.expr) -> Any:
        """The value of a part that reads only constants, or else None."""
        if isinstance(node, ast.Constant):
            return node.value
        if (members := constant_list(node)) is not None:
            return members
        if not self._rules.facts.constants or not all(self.is_constant(path_of(f) or "") for f in fields_in(node)):
            return None
        return None if reads_the_env(node) else self._preset_value(within, node)

    def _preset_value(self, within: Expression, node: ast.expr) -> Any:
        try:
            value = within.evaluate_part(node, self._preset, self._env)
        except EvaluationError:
            return None
        return None if isinstance(value, Unknown) else value


def _family(type_: Type, constants: list[Any]) -> Family | None:
    """A date equals every time in its day, so times can be ranked only where the subject is sure to be one."""
    family = family_of(constants)
    if type_.kind == "datetime":
        return "datetime" if family in ("date", "datetime") else None
    return None if family == "datetime" else family
