"""Plain arithmetic and comparisons as closures, built from the language's own table of operators.

A closure knows only the case where every value is there and of the right kind. In any other it gives None or raises
one of `DETOURS`, and the language's evaluator has the last word.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ruleloop.language import Env, EvaluationError, Expression, Facts, path_of, type_of
from ruleloop.language.functions import FUNCTIONS, Function
from ruleloop.language.operators import ARITHMETIC, COMPARISONS, ON_NUMBERS, negate
from ruleloop.language.types import NUMERIC

Closure = Callable[[Facts, Env], Any]

DETOURS = (EvaluationError, ArithmeticError, AttributeError, LookupError, TypeError)


class _NotPlain(Exception):
    pass


def closure_of(expression: Expression) -> Closure:
    """The expression as a closure if it is plain enough, or else its own `evaluate`."""
    try:
        return _closure(expression.tree)
    except _NotPlain:
        return expression.evaluate


def outcome_of(expression: Expression, facts: Facts, env: Env) -> Any:
    """What the language's evaluator gives: a value, an `Unknown`, or the `EvaluationError` that it raised."""
    try:
        return expression.evaluate(facts, env)
    except EvaluationError as error:
        return error


def constant_list(node: ast.expr) -> list[Any] | None:
    if isinstance(node, ast.List):
        members = [member.value for member in node.elts if isinstance(member, ast.Constant)]
        return members if len(members) == len(node.elts) else None
    return None


def _closure(node: ast.expr) -> Closure:
    if path := path_of(node):
        return _field(*path.split("."))
    match node:
        case ast.Constant(value):
            return lambda facts, env: value
        case ast.List() if (members := constant_list(node)) is not None:
            return lambda facts, env: members
        case ast.BinOp():
            return _arithmetic(node)
        case ast.UnaryOp(ast.USub(), operand):
            return _applied(negate, _closure(operand))
        case ast.UnaryOp(ast.Not(), operand):
            return _applied(lambda truth: not truth if type(truth) is bool else None, _closure(operand))
        case ast.BoolOp(op, operands):
            return _junction([_closure(operand) for operand in operands], isinstance(op, ast.And))
        case ast.Call(ast.Name(name), arguments) if FUNCTIONS[name].apply and not FUNCTIONS[name].items:
            return _call(FUNCTIONS[name], [_closure(argument) for argument in arguments])
        case ast.Compare(left, [ast.Is() | ast.IsNot() as op]) if path_of(left):
            return _applied(lambda value: (value is None) is isinstance(op, ast.Is), _closure(left))
        case ast.Compare(left, ops, rights) if type(ops[0]) in COMPARISONS:
            links = [_comparison(*link) for link in zip([left, *rights], ops, rights, strict=False)]
            return links[0] if len(links) == 1 else _junction(links, True)
    raise _NotPlain


def _field(name: str, *keys: str) -> Closure:
    def nested(facts: Facts, env: Env) -> Any:
        value = facts.get(name)
        for key in keys:
            if value is None:
                break
            value = value.get(key)
        return value

    return nested if keys else lambda facts, env: facts.get(name)


def _applied(function: Callable[[Any], Any], operand: Closure) -> Closure:
    return lambda facts, env: function(operand(facts, env))


def _call(function: Function, arguments: list[Closure]) -> Closure:
    def call(facts: Facts, env: Env) -> Any:
        values = [argument(facts, env) for argument in arguments]
        return None if None in values else function.call(env, values)

    return call


def _arithmetic(node: ast.BinOp) -> Closure:
    left, right = _closure(node.left), _closure(node.right)
    if {type_of(node.left).kind, type_of(node.right).kind} <= NUMERIC:
        on_numbers = ON_NUMBERS[type(node.op)]
        return lambda facts, env: on_numbers(left(facts, env), right(facts, env))
    operation = ARITHMETIC[type(node.op)]
    return lambda facts, env: operation(left(facts, env), right(facts, env), env.zone)


def _comparison(left_node: ast.expr, op: ast.cmpop, right_node: ast.expr) -> Closure:
    left, holds, right = _closure(left_node), COMPARISONS[type(op)], _closure(right_node)

    def compare(facts: Facts, env: Env) -> Any:
        one, other = left(facts, env), right(facts, env)
        if one is None or other is None or (type(other) is list and None in other):
            return None
        return holds(one, other, env.zone)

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
