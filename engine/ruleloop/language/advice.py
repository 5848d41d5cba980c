"""Hints for what the checker finds: the likeliest thing that the author meant."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace

from ruleloop.diagnostics import Problem, closest, did_you_mean
from ruleloop.language.functions import FUNCTIONS
from ruleloop.language.tree import span, type_of
from ruleloop.language.types import MOMENTS, NUMERIC, Type
from ruleloop.language.values import show

_OTHER_NAMES = {"str": "text", "int": "number", "float": "number", "length": "len", "strip": "trim"}


def for_unknown_name(name: str, rest: str, known: Iterable[str]) -> str:
    if match := closest(name, known):
        return f'Did you mean "{match}{rest}"?'
    if name.lower() in FUNCTIONS and not FUNCTIONS[name.lower()].parameters:
        return f'Did you mean "{name}()"?'
    return 'Declare it under "fields".' if rest else f'If it is text, quote it: "{name}". Or declare it under "fields".'


def to_quote(problem: Problem, name: ast.Name, choice: str) -> Problem:
    """Better advice for an unknown name, once it turns out to be compared with a field that has such a choice."""
    if (problem.start, problem.end) != span(name):
        return problem
    return replace(problem, hint=f'If you mean the choice, quote it: "{choice}".')


def for_unknown_key(path: str, owner: Type, key: str) -> str:
    if owner.kind == "array":
        return f"{path} is a list. Write len({path}), {path}[0].{key}, or [x.{key} for x in {path}]."
    if owner.kind != "object":
        call = f" Did you mean {key}({path})?" if key in FUNCTIONS else ""
        return f"{path} is {owner}, which has no keys.{call}"
    if match := closest(key, owner.keys):
        return f'Did you mean "{path}.{match}"?'
    return f'Its keys are {show(list(owner.keys), bare=True)}. Declare any other under "fields".'


def for_unknown_function(name: str) -> str:
    return did_you_mean(_OTHER_NAMES.get(name, name), FUNCTIONS, f"The functions are {', '.join(sorted(FUNCTIONS))}.")


def for_condition(node: ast.expr, written: str) -> str:
    if isinstance(node, ast.Constant):
        return f"Each side of AND or OR is a whole comparison. For one of several values, write x IN (..., {written})."
    if type_of(node).kind == "array":
        return f"Write len({written}) > 0, or use any(...) or all(...)."
    return f"Compare it with something, or write {written} IS NOT NULL."


def for_arithmetic(left: Type, right: Type) -> str:
    kinds = {left.kind, right.kind}
    if kinds & NUMERIC and kinds & (MOMENTS | {"duration"}):
        return "Give the number a unit, like days(7) or hours(2)."
    if "string" in kinds:
        return "To calculate with text, write number(x). To join a value to text, write text(x)."
    return "Change the value, or the field's type."


def for_comparison(left: ast.expr, right: ast.expr) -> str:
    kinds = {type_of(left).kind, type_of(right).kind}
    constant = next((side for side in (right, left) if isinstance(side, ast.Constant)), None)
    if "array" in kinds:
        return "To look in a list, write x IN list. For its size, write len(list)."
    if "duration" in kinds:
        return "Compare a length of time with another, like days(7) or hours(2)."
    if constant and isinstance(constant.value, str):
        return "Write a number, TRUE or FALSE without quotes."
    if constant and "string" in kinds:
        return "Put the value in quotes, or change the field's type."
    if kinds & MOMENTS:
        return "Write a date like 2027-03-02."
    return "Write TRUE or FALSE." if "boolean" in kinds else "Give both sides the same type."
