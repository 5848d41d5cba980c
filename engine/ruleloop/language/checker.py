"""Checks a parsed tree against the declared fields, and leaves it in the canonical form that `tree` describes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from ruleloop import limits
from ruleloop.diagnostics import Problem, ProblemError, closest, did_you_mean
from ruleloop.language import advice
from ruleloop.language.functions import FUNCTIONS, ORDERED, Function, Kinds, compile_pattern, in_words
from ruleloop.language.moments import read_moment
from ruleloop.language.operators import ARITHMETIC, CASES, ORDERINGS, SYMBOLS, negate
from ruleloop.language.tokens import refuse
from ruleloop.language.tree import LOAD, excerpt, origin_of, path_of, placed, span, type_of, typed
from ruleloop.language.types import (
    ANY,
    BOOLEAN,
    MOMENTS,
    NUMERIC,
    PLAIN_TYPES,
    STRING,
    Scope,
    Type,
    common_type,
    list_type,
)
from ruleloop.language.values import KINDS, TIMELESS, Env, EvaluationError, show

_TEMPORAL: Kinds = MOMENTS | {"duration"}
_SIGNED: Kinds = NUMERIC | {"duration"}


class Checker:
    """Gathers every problem. A faulty part counts as untyped, so that it causes no others."""

    def __init__(self, text: str, scope: Scope, zone: ZoneInfo) -> None:
        self.problems: list[Problem] = []
        self.fields: list[ast.expr] = []
        self.null_tested: list[ast.expr] = []
        self._text = text
        self._scope = scope
        self._zone = zone
        self._variables: Mapping[str, tuple[Type, tuple[str, ...]]] = {}
        self._depth = 0

    def check(self, node: ast.expr) -> ast.expr:
        self._depth += 1
        if self._depth > limits.CONDITION_DEPTH:
            message = f"This has more than {limits.CONDITION_DEPTH} operations, one upon another."
            refuse("too-deep", message, "Split it into parts, or add up a list with sum([...]).", *span(node))
        checked = _HANDLERS[type(node)](self, node)
        self._depth -= 1
        return checked

    def condition(self, node: ast.expr) -> ast.expr:
        node = self.check(node)
        if (found := type_of(node)).kind not in ("boolean", "any"):
            message = f"{self._quote(node)} is {found}, not something that is true or false."
            self._report("not-a-condition", message, advice.for_condition(node, self._quote(node)), node)
        return node

    def _constant(self, node: ast.Constant) -> ast.expr:
        if node.value is None:
            hint = "To test for a missing value, write x IS NULL or x IS NOT NULL."
            return self._report("null-comparison", "NULL is not a value: nothing equals it.", hint, node)
        return typed(node, PLAIN_TYPES[KINDS[type(node.value)]])

    def _name(self, node: ast.Name) -> ast.expr:
        if node.id in self._variables:
            found, node.__dict__["origin"] = self._variables[node.id]
            return typed(node, found)
        if node.id not in self._scope:
            return self._unknown_name(node, node)
        self.fields.append(node)
        node.__dict__["path"] = node.id
        return typed(node, self._scope[node.id])

    def _unknown_name(self, head: ast.Name, whole: ast.expr) -> ast.expr:
        keys = self._text[head.end_col_offset : whole.end_col_offset]
        hint = advice.for_unknown_name(head.id, keys, [*self._variables, *self._scope])
        return self._report("unknown-field", f"There is no field called {show(head.id + keys)}.", hint, whole)

    def _attribute(self, node: ast.Attribute) -> ast.expr:
        head = node.value
        while type(head) is ast.Attribute:
            head = head.value
        if type(head) is ast.Name and head.id not in self._scope and head.id not in self._variables:
            return self._unknown_name(head, node)
        node.value = self.check(node.value)
        return self._key(node)

    def _key(self, node: ast.Attribute) -> ast.expr:
        owner, path = type_of(node.value), path_of(node.value)
        found = owner.key(node.attr)
        if found is None:
            shown = path or self._quote(node.value)
            message = f"There is no field called {show(f'{shown}.{node.attr}')}."
            return self._report("unknown-field", message, advice.for_unknown_key(shown, owner, node.attr), node)
        if path and node.attr and "." not in node.attr:
            node.__dict__["path"] = f"{path}.{node.attr}"
            self.fields[-1] = node
        return typed(node, found)

    def _subscript(self, node: ast.Subscript) -> ast.expr:
        node.value = self.check(node.value)
        owner, key = type_of(node.value), self.check(node.slice)
        node.slice = key
        if type(key) is ast.Constant and isinstance(key.value, str) and owner.kind != "array":
            return self._key(placed(ast.Attribute(node.value, key.value, LOAD), *span(node)))
        self._require(node.value, frozenset({"array", "object"}), "[...]")
        if owner.kind == "array":
            self._require(key, NUMERIC, "A position in a list")
        elif owner.kind == "object":
            self._require(key, frozenset({"string", "integer"}), "A key")
        return typed(node, owner.items or common_type(() if owner.open else owner.keys.values()))

    def _list(self, node: ast.List) -> ast.expr:
        node.elts = [self.check(item) for item in node.elts]
        return typed(node, list_type(map(type_of, node.elts)))

    def _comprehension(self, node: ast.ListComp) -> ast.expr:
        outer = self._variables
        self._depth += len(node.generators)
        for generator in node.generators:
            assert isinstance(generator.target, ast.Name)
            generator.iter = self.check(generator.iter)
            hint = "To go through an object, write keys(x) or values(x)."
            self._require(generator.iter, frozenset({"array"}), "FOR", hint)
            variable = type_of(generator.iter).items or ANY, origin_of(generator.iter)
            self._variables = {**self._variables, generator.target.id: variable}
            generator.ifs = [self.condition(test) for test in generator.ifs]
        node.elt = self.check(node.elt)
        self._depth -= len(node.generators)
        self._variables = outer
        return typed(node, list_type([type_of(node.elt)]))

    def _logic(self, node: ast.BoolOp) -> ast.expr:
        node.values = [self.condition(value) for value in node.values]
        return typed(node, BOOLEAN)

    def _choice(self, node: ast.IfExp) -> ast.expr:
        node.body, node.test, node.orelse = self.check(node.body), self.condition(node.test), self.check(node.orelse)
        return typed(node, common_type([type_of(node.body), type_of(node.orelse)]))

    def _unary(self, node: ast.UnaryOp) -> ast.expr:
        if type(node.op) is ast.Not:
            node.operand = self.condition(node.operand)
            return typed(node, BOOLEAN)
        operand = node.operand = self.check(node.operand)
        if not self._require(operand, _SIGNED, "A sign"):
            return typed(node, ANY)
        if type(node.op) is ast.UAdd:
            return operand
        if type(operand) is ast.Constant:
            return self._folded(node, lambda: negate(operand.value))
        return typed(node, PLAIN_TYPES[type_of(operand).kind])

    def _arithmetic(self, node: ast.BinOp) -> ast.expr:
        op = type(node.op)
        left, right = self.check(node.left), self.check(node.right)
        if op in (ast.Add, ast.Sub):
            left = self._as_moment(left, type_of(right), _TEMPORAL)
            right = self._as_moment(right, type_of(left), _TEMPORAL)
        node.left, node.right = left, right
        first, second = type_of(left), type_of(right)
        if case := CASES[op].get((first.kind, second.kind)):
            if type(left) is ast.Constant and type(right) is ast.Constant:
                return self._folded(node, lambda: ARITHMETIC[op](left.value, right.value, self._zone))
            joined = case[0] == "array"
            return typed(node, common_type([first, second]) if joined else PLAIN_TYPES[case[0]])
        results = [
            PLAIN_TYPES[result]
            for kinds, (result, _) in CASES[op].items()
            if first.kind in ("any", kinds[0]) and second.kind in ("any", kinds[1])
        ]
        if not results:
            message = f"{SYMBOLS[op]} does not work between {self._described(left)} and {self._described(right)}."
            return self._report("wrong-type", message, advice.for_arithmetic(first, second), node)
        return typed(node, common_type(results))

    def _comparison(self, node: ast.Compare) -> ast.expr:
        op = type(node.ops[0])
        if op in (ast.Is, ast.IsNot):
            node.left = self.check(node.left)
            self.null_tested.append(node.left)
            typed(node.comparators[0], ANY)
        elif op in (ast.In, ast.NotIn):
            self._membership(node)
        else:
            sides = [self.check(node.left), *map(self.check, node.comparators)]
            for at, link in enumerate(node.ops):
                sides[at], sides[at + 1] = self._pair(sides[at], sides[at + 1], ordered=type(link) in ORDERINGS)
            node.left, *node.comparators = sides
        return typed(node, BOOLEAN)

    def _membership(self, node: ast.Compare) -> None:
        item, whole = self.check(node.left), self.check(node.comparators[0])
        found = type_of(whole)
        if type(whole) is ast.List:
            grouping = whole.__dict__.pop("maybe_grouping", False)
            if grouping and type_of(whole.elts[0]).kind == "array" and type_of(item).kind != "array":
                whole = whole.elts[0]
                found = type_of(whole)
        if type(whole) is ast.List:
            for at, member in enumerate(whole.elts):
                item, whole.elts[at] = self._pair(item, member, ordered=False)
            typed(whole, list_type(map(type_of, whole.elts)))
        elif type_of(item).choices and type(whole) is ast.Constant and isinstance(whole.value, str):
            message = f"This looks for {self._quote(item)} as a part of one text, and not in a list."
            self._report("wrong-type", message, 'Quote each choice, and put them in brackets: IN ("a", "b").', whole)
        elif self._require(whole, frozenset({"array", "string", "object"}), "IN") and found.kind != "any":
            item = self._sought_in(whole, item)
        node.left, node.comparators = item, [whole]

    def _sought_in(self, whole: ast.expr, item: ast.expr) -> ast.expr:
        """An item that can be compared with what a list, a text or an object's keys hold."""
        found = type_of(whole)
        held = STRING if found.kind in ("string", "object") else found.items or ANY
        return self._pair(item, typed(placed(ast.Starred(whole, LOAD), *span(whole)), held), ordered=False)[0]

    def _pair(self, left: ast.expr, right: ast.expr, *, ordered: bool) -> tuple[ast.expr, ast.expr]:
        """Two sides of a comparison, with a quoted date on either made a date."""
        first, second = type_of(left), type_of(right)
        if first.kind != second.kind and {first.kind, second.kind} != NUMERIC:
            left, right = self._as_moment(left, second), self._as_moment(right, first)
            kinds = {type_of(left).kind, type_of(right).kind}
            if "any" not in kinds and not kinds <= MOMENTS:
                message = f"There is no way to compare {self._described(left)} with {self._described(right)}."
                culprit = left if type(left) is ast.Constant else right
                self._report("wrong-type", message, advice.for_comparison(left, right), culprit)
                return left, right
        if ordered:
            if self._require(left, ORDERED, "Putting in order"):
                self._require(right, ORDERED, "Putting in order")
        elif first.choices:
            self._among_choices(right, left)
        elif second.choices:
            self._among_choices(left, right)
        return left, right

    def _among_choices(self, value: ast.expr, field: ast.expr) -> None:
        wanted = type_of(field)
        if type(value) is ast.Constant and type_of(value) is not ANY and not wanted.allows(value.value):
            verb = "never holds" if type(field) is ast.Starred else "is never"
            hint = did_you_mean(str(value.value), map(str, wanted.choices), f"Write {wanted}.")
            self._report("unknown-choice", f"{self._quote(field)} {verb} {show(value.value)}.", hint, value)
        elif type(value) is ast.Name and not path_of(value) and (choice := closest(value.id, map(str, wanted.choices))):
            self.problems = [advice.to_quote(problem, value, choice) for problem in self.problems]

    def _as_moment(self, node: ast.expr, partner: Type, partners: Kinds = MOMENTS) -> ast.expr:
        if partner.kind not in partners or type(node) is not ast.Constant or not isinstance(node.value, str):
            return node
        try:
            return self._in_place_of(node, read_moment(node.value, self._zone))
        except ValueError as hint:
            return self._report("bad-date", f"{show(node.value)} cannot be read as a date.", str(hint), node)

    def _call(self, node: ast.Call) -> ast.expr:
        assert isinstance(node.func, ast.Name)
        node.args = [self.check(argument) for argument in node.args]
        name = node.func.id.lower()
        if name not in FUNCTIONS:
            message = f"There is no function called {show(node.func.id)}."
            self._report("unknown-function", message, advice.for_unknown_function(name), node.func)
            return typed(node, ANY)
        node.func.id, function = name, FUNCTIONS[name]
        if function.gathers and len(node.args) > 1:
            for at in range(1, len(node.args)):
                node.args[0], node.args[at] = self._pair(node.args[0], node.args[at], ordered=True)
            node.args = [typed(placed(ast.List(node.args, LOAD), *span(node)), list_type(map(type_of, node.args)))]
        if not self._arguments_fit(node, function):
            return typed(node, ANY)
        if name == "count":
            node.args[1] = self._sought_in(*node.args)
        constants = [argument.value for argument in node.args if type(argument) is ast.Constant]
        if name == "source" and not path_of(node.args[0]):
            hint = "Write the name without quotes, like source(order_id)."
            return self._report("wrong-arguments", "source takes a field.", hint, node)
        if name == "matches":
            self._pattern(node.args[1])
        if function.apply and constants and len(constants) == len(node.args) and not self.problems:
            return self._folded(node, lambda: function.call(Env(TIMELESS.now, self._zone), constants))
        result = function.result
        return typed(node, result if isinstance(result, Type) else result([type_of(given) for given in node.args]))

    def _arguments_fit(self, node: ast.Call, function: Function) -> bool:
        if not 0 <= len(function.parameters) - len(node.args) <= function.optional:
            message = f"{self._quote(node.func)} does not take {len(node.args)} value{'s' * (len(node.args) != 1)}."
            other = ", or len(list) for its size" if function is FUNCTIONS["count"] else ""
            self._report("wrong-arguments", message, f"Write {function.usage}{other}.", node)
            return False
        given = zip(node.args, function.parameters, strict=False)
        if [argument for argument, kinds in given if not self._require(argument, kinds, function.usage)]:
            return False
        if function.items and (held := type_of(node.args[0]).items or ANY).kind not in function.items | {"any"}:
            message = f"{function.usage} needs each item to be {in_words(function.items)}, but here each is {held}."
            self._report("wrong-type", message, "Pick out what it needs, like [x.price for x in items].", node)
            return False
        return True

    def _pattern(self, node: ast.expr) -> None:
        if type(node) is ast.Constant and isinstance(node.value, str):
            try:
                compile_pattern(node.value)
            except ProblemError as error:
                self._report(error.problems[0].code, error.problems[0].message, error.problems[0].hint, node)

    def _folded(self, node: ast.expr, compute: Callable[[], Any]) -> ast.expr:
        try:
            return self._in_place_of(node, compute())
        except EvaluationError as error:
            return self._report("bad-value", f"{self._quote(node)} cannot be worked out.", str(error), node)

    def _in_place_of(self, node: ast.expr, value: Any) -> ast.expr:
        return self._constant(placed(ast.Constant(value), *span(node)))

    def _require(self, node: ast.expr, kinds: Kinds, user: str, hint: str = "") -> bool:
        found = type_of(node)
        if found.kind in kinds or found.kind == "any":
            return True
        message = f"{user} needs {in_words(kinds)}, but {self._quote(node)} is {found}."
        self._report("wrong-type", message, hint or "Change the value, or the field's type.", node)
        return False

    def _report(self, code: str, message: str, hint: str, node: ast.expr) -> ast.expr:
        self.problems.append(Problem(code, message, hint, *span(node)))
        return typed(placed(ast.Name(getattr(node, "id", ""), LOAD), *span(node)), ANY)

    def _quote(self, node: ast.expr) -> str:
        return excerpt(self._text, node)

    def _described(self, node: ast.expr) -> str:
        return f"{'what is in ' * (type(node) is ast.Starred)}{self._quote(node)} ({type_of(node)})"


_HANDLERS: Mapping[type, Callable[[Checker, Any], ast.expr]] = {
    ast.Constant: Checker._constant,
    ast.Name: Checker._name,
    ast.Attribute: Checker._attribute,
    ast.Subscript: Checker._subscript,
    ast.List: Checker._list,
    ast.ListComp: Checker._comprehension,
    ast.BoolOp: Checker._logic,
    ast.IfExp: Checker._choice,
    ast.UnaryOp: Checker._unary,
    ast.BinOp: Checker._arithmetic,
    ast.Compare: Checker._comparison,
    ast.Call: Checker._call,
}
