"""A condition as alternatives, each a list of comparisons that must all hold.

Spreading AND over OR and pushing NOT inwards keep a condition's meaning in three-valued logic too.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

from ruleloop.language import Expression, Type, path_of, span, type_of
from ruleloop.language.tree import constant_list
from ruleloop.rules.fast.columns import family_of
from ruleloop.rules.fast.plan import Family

# Spreading multiplies alternatives. Past these, the rest of an AND is left for the rule itself to evaluate.
_MOST_CLAUSES = 16
_MOST_ATOMS = 2_000

Operator = type[ast.cmpop]

_OPPOSITES: dict[Operator, Operator] = {ast.Eq: ast.NotEq, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.In: ast.NotIn}
_OPPOSITES |= {opposite: op for op, opposite in _OPPOSITES.items()}
MIRRORED: dict[Operator, Operator] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}


@dataclass(slots=True)
class Atom:
    """The smallest part of a condition: `sides` compared by `op`, where it is a comparison.

    If it sets a `subject` against `constants` of one `family`, then `test` says how. Whatever is simply true or
    false, such as `a > b` or `matches(x, y)`, is its own subject, tested against true.
    `place` is where the subject starts in `text`.
    """

    text: str
    sides: tuple[ast.expr, ...] = ()
    op: Operator | None = None
    subject: str = ""
    is_field: bool = False
    test: Operator = ast.In
    family: Family = "boolean"
    constants: tuple[Any, ...] = ()
    place: int = 0

    @property
    def can_fail(self) -> bool:
        """Whether it may be an error. The checker has seen to it that fully typed values can be compared."""
        return not self.sides or not all(map(_is_safe, self.sides))


Clause = tuple[Atom, ...]


def clauses_of(condition: Expression) -> list[Clause]:
    return _spread(condition.tree, True, condition.text)


def source_of(node: ast.expr, text: str) -> str:
    return text[slice(*span(node))]


def _spread(node: ast.expr, wanted: bool, text: str) -> list[Clause]:
    """The ways in which a node can have the `wanted` truth."""
    match node:
        case ast.Constant(truth) if truth is wanted:
            return [()]
        case ast.UnaryOp(ast.Not(), operand):
            return _spread(operand, not wanted, text)
        case ast.BoolOp(op, operands):
            return _join([_spread(operand, wanted, text) for operand in operands], isinstance(op, ast.And) is wanted)
        case ast.Compare(left, [op], [right]) if type(op) in _OPPOSITES:
            return [(comparison(left, type(op), right, wanted, text, whole=node),)]
        case ast.Compare(left, ops, rights) if len(ops) > 1:
            links = zip([left, *rights], map(type, ops), rights, strict=False)
            return _join([[(comparison(*link, wanted, text),)] for link in links], wanted)
    operand = node.left if isinstance(node, ast.Compare) else node
    is_field = bool(path_of(operand))
    return [(Atom(text, subject=source_of(node, text), is_field=is_field, constants=(wanted,), place=span(node)[0]),)]


def _join(operands: list[list[Clause]], every: bool) -> list[Clause]:
    if not every:
        return list(chain.from_iterable(operands))
    clauses: list[Clause] = [()]
    for alternatives in operands:
        multiplies = min(len(clauses), len(alternatives)) > 1 and len(clauses) * len(alternatives) > _MOST_CLAUSES
        atoms = sum(map(len, clauses)) * len(alternatives) + sum(map(len, alternatives)) * len(clauses)
        if multiplies or atoms > _MOST_ATOMS:
            return [(*clause, Atom("")) for clause in clauses]
        clauses = [before + after for before, after in product(clauses, alternatives)]
    return clauses


def comparison(
    left: ast.expr, op: Operator, right: ast.expr, wanted: bool, text: str, whole: ast.expr | None = None
) -> Atom:
    op = op if wanted else _OPPOSITES[op]
    subject, test, constants = left, op, None
    if op in (ast.In, ast.NotIn):
        constants = constant_list(right)
    elif isinstance(right, ast.Constant):
        constants = [right.value]
    elif isinstance(left, ast.Constant):
        subject, test, constants = right, MIRRORED.get(op, op), [left.value]
    if constants and (family := family_of(constants)) and not (family == "boolean" and test in MIRRORED):
        source, is_field = source_of(subject, text), bool(path_of(subject))
        return Atom(text, (left, right), op, source, is_field, test, family, tuple(constants), span(subject)[0])
    source, place = (source_of(whole, text), span(whole)[0]) if whole else ("", 0)
    return Atom(text, (left, right), op, source, constants=(wanted,), place=place)


def _is_safe(node: ast.expr) -> bool:
    return bool(isinstance(node, ast.Constant) or path_of(node)) and _is_plain(type_of(node))


def _is_plain(type_: Type) -> bool:
    if type_.kind == "array":
        return type_.items is not None and _is_plain(type_.items)
    return type_.kind in ("string", "number", "integer", "boolean", "date", "duration")
