"""Why a condition came out as it did, in its author's words."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

from ruleloop.language.evaluator import evaluate
from ruleloop.language.operators import COMPARISONS, LESS
from ruleloop.language.tree import excerpt, path_of
from ruleloop.language.values import MASK, Env, EvaluationError, Facts, Unknown, kind_of, overlaps, show

_MOST_REASONS = 8


def explain(text: str, tree: ast.expr, facts: Facts, env: Env, is_condition: bool) -> str:
    try:
        evaluate(text, tree, facts, env, is_condition)
        reasons = list(dict.fromkeys(_Explainer(text, facts, env).reasons(tree)))
    except EvaluationError as error:
        return str(error)
    left_out = len(reasons) - _MOST_REASONS
    return "; ".join(reasons[:_MOST_REASONS] + [f"and {left_out} more"] * (left_out > 0))


def _fields_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.expr) and (path := path_of(node)):
        yield path
    else:
        yield from (path for child in ast.iter_child_nodes(node) for path in _fields_in(child))


@dataclass(frozen=True, slots=True)
class _Explainer:
    """A reason states what is so, not whether that passed, so it reads the same under NOT."""

    text: str
    facts: Facts
    env: Env

    def reasons(self, node: ast.expr) -> Iterator[str]:
        value = self._value(node)
        match node:
            case ast.BoolOp(op, parts):
                for part in self._deciding(parts, value, settled_by=isinstance(op, ast.Or)):
                    yield from self.reasons(part)
            case ast.UnaryOp(ast.Not(), operand):
                yield from self.reasons(operand)
            case _ if isinstance(value, Unknown):
                yield from map(self._lack, value.missing)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op]):
                yield f"{self._words(left)} is missing" if value is isinstance(op, ast.Is) else self._stated(left)
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [whole]):
                yield self._membership(left, whole, found=value is isinstance(op, ast.In))
            case ast.Compare():
                yield from self._links(node, holds=value)
            case ast.Constant():
                yield f"always {show(value)}"
            case ast.Call(args=arguments):
                yield self._stated(node)
                yield from (self._stated(given) for given in arguments if path_of(given) and self._is_known(given))
            case _:
                yield self._stated(node)

    def _lack(self, path: str) -> str:
        held: Any = self.facts
        for key in path.split("."):
            held = held.get(key) if isinstance(held, Mapping) else None
        return f"a value in {path} is missing" if isinstance(held, (list, Mapping)) else f"{path} is missing"

    def _deciding(self, parts: list[ast.expr], value: Any, *, settled_by: bool) -> list[ast.expr]:
        if value is settled_by:
            return [next(part for part in parts if self._value(part) is settled_by)]
        return [part for part in parts if type(self._value(part)) is type(value)]

    def _links(self, node: ast.Compare, *, holds: bool) -> Iterator[str]:
        for op, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
            if not (self._is_known(left) and self._is_known(right)):
                continue
            if COMPARISONS[type(op)](self._value(left), self._value(right), self.env.zone) is holds:
                # The subject comes first: it is not a constant, and in BETWEEN it is written first.
                subject, other = sorted((left, right), key=lambda side: (type(side) is ast.Constant, side.col_offset))
                yield self._relation(subject, other, ordered=not isinstance(op, (ast.Eq, ast.NotEq)))
                if not holds:
                    return

    def _relation(self, subject: ast.expr, other: ast.expr, *, ordered: bool) -> str:
        first, second, zone = self._value(subject), self._value(other), self.env.zone
        stated = self._stated(subject)
        if COMPARISONS[ast.Eq](first, second, zone):
            if type(other) is ast.Constant and show(first, zone) == show(second, zone):
                return stated
            relation = "the same as"
        elif not ordered:
            relation = "not"
        elif isinstance(first, date) or isinstance(second, date):
            relation = "earlier than" if LESS(first, second, zone) else "later than"
        elif isinstance(first, str):
            relation = "before" if first < second else "after"
        else:
            relation = "less than" if first < second else "more than"
        return f"{stated}, {relation} {self._named(other)}"

    def _membership(self, item: ast.expr, whole: ast.expr, *, found: bool) -> str:
        if type(whole) is ast.List:
            members = ", ".join(map(self._named, whole.elts[:_MOST_REASONS])) + ", …" * (
                len(whole.elts) > _MOST_REASONS
            )
            return f"{self._stated(item)}, {'' if found else 'not '}one of {members or 'none'}"
        if type(item) is ast.Constant:
            return f"{self._stated(whole)}, {'with' if found else 'without'} {self._named(item)}"
        place = "a key of" if kind_of(self._value(whole)) == "object" else "in"
        return f"{self._stated(item)}, {'' if found else 'not '}{place} {self._named(whole)}"

    def _stated(self, node: ast.expr) -> str:
        return f"{self._words(node)} is {self._shown(node)}"

    def _named(self, node: ast.expr) -> str:
        return self._shown(node) if type(node) is ast.Constant else f"{self._words(node)}, {self._shown(node)}"

    def _shown(self, node: ast.expr) -> str:
        value = self._value(node)
        if self.env.masked and overlaps(_fields_in(node), self.env.masked):
            return MASK
        return "not fully known" if isinstance(value, Unknown) else show(value, self.env.zone)

    def _words(self, node: ast.expr) -> str:
        return excerpt(self.text, node)

    def _is_known(self, node: ast.expr) -> bool:
        return not isinstance(self._value(node), Unknown)

    def _value(self, node: ast.expr) -> Any:
        return evaluate(self.text, node, self.facts, self.env)
