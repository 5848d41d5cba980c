"""What the authoring tools take from the language's closures."""

from ruleloop.language import Expression
from ruleloop.language.closures import DETOURS, Closure
from ruleloop.language.tree import constant_list

__all__ = ["DETOURS", "closure_of", "constant_list"]


def closure_of(expression: Expression) -> Closure:
    return expression.closure or expression.interpret
