"""Plain expressions as closures, built from the language's own table of operators.

A closure knows only the case where every value is there and of the right kind. In any other it gives None or raises
one of `DETOURS`, and the evaluator has the last word.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ruleloop.language.functions import FUNCTIONS, Function
from ruleloop.language.operators import ARITHMETIC, COMPARISONS, NUMBERS, ON_NUMBERS, item_of, negate
from ruleloop.language.tree import constant_list, path_of
from ruleloop.language.values import Env, EvaluationError, Facts

Closure = Callable[[Facts, Env], Any]

DETOURS = (EvaluationError, ArithmeticError, AttributeError, LookupError, TypeError)


class _NotPlain(Exception):
    pass


def closure_of(tree: ast.expr) -> Closure | None:
    """None if any part needs the evaluator, as a comprehension does."""
    try:
        return _closure(tree)
    except _NotPlain:
        return None


def _closure(node: ast.expr) -> Closure:
    match node:
        case ast.Constant(value):
            return lambda facts, env: value
        case ast.Name(name):
            return lambda facts, env: facts.get(name)
        case ast.Attribute(owner, key):
            return _key(_closure(owner), key)
        case ast.Subscript(owner, key):
            return _item(_closure(owner), _closure(key))
        case ast.List() if (members := constant_list(node)) is not None:
            return lambda facts, env: members
        case ast.BinOp(left, op, right):
            return _arithmetic(_closure(left), op, _closure(right))
        case ast.UnaryOp(ast.USub(), operand):
            return _applied(negate, _closure(operand))
        case ast.UnaryOp(ast.Not(), operand):
            return _applied(lambda truth: not truth if type(truth) is bool else None, _closure(operand))
        case ast.BoolOp(op, operands):
            return _junction([_closure(operand) for operand in operands], isinstance(op, ast.And))
        case ast.IfExp(test, body, orelse):
            return _either(_closure(test), _closure(body), _closure(orelse))
        case ast.Call(ast.Name(name), arguments) if FUNCTIONS[name].apply and not FUNCTIONS[name].items:
            return _call(FUNCTIONS[name], [_closure(argument) for argument in arguments])
        case ast.Compare(left, [ast.Is() | ast.IsNot() as op]) if path_of(left):
            return _null_test(_closure(left), isinstance(op, ast.Is))
        case ast.Compare(left, ops, rights) if type(ops[0]) in COMPARISONS:
            first, *others = map(_closure, (left, *rights))
            return _comparison(first, ops[0], others[0]) if len(ops) == 1 else _chain(first, ops, others)
    raise _NotPlain


def _key(owner: Closure, key: str) -> Closure:
    return lambda facts, env: None if (whole := owner(facts, env)) is None else whole.get(key)


def _item(owner: Closure, key: Closure) -> Closure:
    return lambda facts, env: item_of(owner(facts, env), key(facts, env))


def _null_test(field: Closure, wanted: bool) -> Closure:
    return lambda facts, env: (field(facts, env) is None) is wanted


def _applied(function: Callable[[Any], Any], operand: Closure) -> Closure:
    return lambda facts, env: function(operand(facts, env))


def _either(test: Closure, body: Closure, orelse: Closure) -> Closure:
    def choose(facts: Facts, env: Env) -> Any:
        truth = test(facts, env)
        return (body if truth else orelse)(facts, env) if type(truth) is bool else None

    return choose


def _call(function: Function, arguments: list[Closure]) -> Closure:
    def call(facts: Facts, env: Env) -> Any:
        values = []
        for argument in arguments:
            if (value := argument(facts, env)) is None:
                return None
            values.append(value)
        return function.call(env, values)

    return call


def _arithmetic(left: Closure, op: ast.operator, right: Closure) -> Closure:
    on_numbers, on_others = ON_NUMBERS[type(op)], ARITHMETIC[type(op)]

    def calculate(facts: Facts, env: Env) -> Any:
        one, other = left(facts, env), right(facts, env)
        if type(one) in NUMBERS and type(other) in NUMBERS:
            return on_numbers(one, other)
        return None if one is None or other is None else on_others(one, other, env.zone)

    return calculate


def _comparison(left: Closure, op: ast.cmpop, right: Closure) -> Closure:
    holds = COMPARISONS[type(op)]

    def compare(facts: Facts, env: Env) -> Any:
        one, other = left(facts, env), right(facts, env)
        if one is None or other is None or (type(other) is list and None in other):
            return None
        return holds(one, other, env.zone)

    return compare


def _chain(first: Closure, ops: list[ast.cmpop], others: list[Closure]) -> Closure:
    """Each side is worked out once, or else a chain within a chain would double the work at every level."""
    links = [(COMPARISONS[type(op)], side) for op, side in zip(ops, others, strict=True)]

    def compare(facts: Facts, env: Env) -> bool | None:
        one = first(facts, env)
        for holds, side in links:
            if one is None or (other := side(facts, env)) is None:
                return None
            if not holds(one, other, env.zone):
                return False
            one = other
        return True

    return compare


def _junction(operands: list[Closure], neutral: bool) -> Closure:
    """AND goes on while its operands are true, and OR while they are false."""

    def join(facts: Facts, env: Env) -> bool | None:
        for operand in operands:
            truth = operand(facts, env)
            if truth is not neutral:
                return truth if type(truth) is bool else None
        return neutral

    return join
