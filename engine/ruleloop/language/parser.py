"""From tokens to a tree. The first fault ends the parse, since what follows it would be guesswork."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from datetime import tzinfo
from itertools import pairwise
from typing import NoReturn

from ruleloop import limits
from ruleloop.language.functions import FUNCTIONS
from ruleloop.language.tokens import Token, refuse, tokenize
from ruleloop.language.tree import LOAD, Node, placed, span
from ruleloop.language.types import Scope
from ruleloop.language.values import show

_ANYTHING, _CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN = range(9)

_LOGIC: Mapping[str, ast.boolop] = {"or": ast.Or(), "and": ast.And()}
_ARITHMETIC = {"+": ast.Add(), "-": ast.Sub(), "*": ast.Mult(), "/": ast.Div(), "%": ast.Mod()}
_CHAINING = {"=": ast.Eq(), "!=": ast.NotEq(), "<": ast.Lt(), "<=": ast.LtE(), ">": ast.Gt(), ">=": ast.GtE()}
_BINDING = {
    "if": _CHOICE,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys([*_CHAINING, "in", "is", "between", "not"], _COMPARISON),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/%", _PRODUCT),
}
_OTHER_LANGUAGES = {
    "like": 'Write "part" IN text, or matches(text, "pattern").',
    "contains": 'Write "part" IN text, or "item" IN list.',
    "then": "Write A if CONDITION else B.",
    **dict.fromkeys(("和", "与", "及"), "Write 且 or AND."),
    **dict.fromkeys(("包含", "含有", "属于"), 'Write "part" IN text, or item IN list.'),
    **dict.fromkeys(
        ("大于", "小于", "等于", "不等于", "大于等于", "小于等于", "是"), "Write a sign: =, !=, <, <=, > or >=."
    ),
}
_THOUSANDS = re.compile(r"-?\d{1,3},\d{3}(?:\.\d+)?")
# Dropping one of these, as one may drop a unit, would change the number.
_MULTIPLIER = re.compile(r"[十百千万亿萬億].*|[kKwWM]|thousand|million|billion")


def parse(text: str, scope: Scope, zone: tzinfo) -> ast.expr:
    if len(text) > limits.CONDITION_CHARACTERS:
        message = f"This is longer than {limits.CONDITION_CHARACTERS:,} characters."
        refuse("too-long", message, "Split it into several rules, or keep the values in a list field.", 0, 1)
    return _Parser(text, tokenize(text, scope, zone)).whole()


class _Parser:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self._text = text
        self._rest = iter(tokens)
        self._last = self._next = next(self._rest)
        self._depth = 0

    def whole(self) -> ast.expr:
        if self._next.kind == "end":
            refuse("empty-condition", "There is nothing here to work out.", "Write a comparison, like n > 1.", 0, 1)
        tree = self._expression()
        if self._next.kind != "end":
            self._unexpected("an operator such as AND, OR or =")
        return tree

    def _expression(self, tighter_than: int = _ANYTHING) -> ast.expr:
        start = self._next.start
        self._depth += 1
        if self._depth > limits.NESTING:
            message = f"This is nested more than {limits.NESTING} levels deep."
            refuse("too-deep", message, "Split it into simpler parts.", start, self._next.end)
        node = self._operand()
        while (binding := _BINDING.get(self._next.kind, _ANYTHING)) > tighter_than:
            if binding == _COMPARISON:
                node = self._comparison(node, start)
            elif binding >= _SUM:
                node = ast.BinOp(node, _ARITHMETIC[self._take().kind], self._expression(binding))
            elif binding == _CHOICE:
                node = self._choice(node)
            else:
                node = self._logic(node, binding)
            node.col_offset, node.end_col_offset = start, self._last.end
        self._depth -= 1
        return node

    def _logic(self, first: ast.expr, binding: int) -> ast.expr:
        word = self._next.kind
        op, parts = _LOGIC[word], [first]
        while self._accept(word):
            parts.append(self._expression(binding))
        values: list[ast.expr] = []
        for part in parts:
            values += part.values if type(part) is ast.BoolOp and part.op is op else [part]
        return ast.BoolOp(op, values)

    def _choice(self, body: ast.expr) -> ast.expr:
        self._take()
        test = self._expression(_CHOICE)
        self._expect("else", "ELSE")
        return ast.IfExp(test, body, self._expression())

    def _comparison(self, left: ast.expr, start: int) -> ast.expr:
        if self._next.kind in _CHAINING:
            ops, comparators = [], []
            while self._next.kind in _CHAINING:
                ops.append(_CHAINING[self._take().kind])
                comparators.append(self._expression(_COMPARISON))
            node: ast.expr = ast.Compare(left, ops, comparators)
        elif self._accept("is"):
            node = self._null_test(left)
        else:
            negated = self._accept("not")
            if self._accept("between"):
                node = self._between(left, start, negated=negated)
            else:
                self._expect("in", "IN or BETWEEN")
                node = ast.Compare(left, [ast.NotIn() if negated else ast.In()], [self._collection()])
        if _BINDING.get(self._next.kind) == _COMPARISON:
            self._unexpected("AND or OR")
        return node

    def _null_test(self, left: ast.expr) -> ast.expr:
        op = ast.IsNot() if self._accept("not") else ast.Is()
        if not self._accept("null"):
            self._unexpected("NULL", "IS only tests for a missing value. To compare, write = or !=.")
        return ast.Compare(left, [op], [self._from(self._last.start, ast.Constant(None))])

    def _between(self, middle: ast.expr, start: int, *, negated: bool) -> ast.expr:
        low = self._expression(_COMPARISON)
        self._expect("and", "AND")
        within = ast.Compare(low, [ast.LtE(), ast.LtE()], [middle, self._expression(_COMPARISON)])
        return ast.UnaryOp(ast.Not(), self._from(start, within)) if negated else within

    def _collection(self) -> ast.expr:
        """After IN, round brackets make a list even of one value. The checker undoes that if the value is a list."""
        start = self._next.start
        node = self._expression(_COMPARISON)
        if node.col_offset > start:
            node = self._from(start, ast.List([node], LOAD))
            node.__dict__["maybe_grouping"] = True
        return node

    def _operand(self) -> ast.expr:
        kind, start = self._next.kind, self._next.start
        if kind in ("not", "-", "+"):
            self._take()
            op = ast.Not() if kind == "not" else ast.USub() if kind == "-" else ast.UAdd()
            return self._from(start, ast.UnaryOp(op, self._expression(_NOT if kind == "not" else _SIGN)))
        node = self._atom()
        while self._next.kind in (".", "["):
            if self._take().kind == ".":
                node = ast.Attribute(node, self._expect("name", "the name of a key").value, LOAD)
            else:
                node = ast.Subscript(node, self._expression(), LOAD)
                self._expect("]", '"]"')
            self._from(start, node)
        return node

    def _atom(self) -> ast.expr:
        kind, value, start, end = self._next
        if kind not in ("name", "literal", "null", "(", "["):
            self._unexpected("a value or a field's name")
        self._take()
        if kind == "name":
            name = placed(ast.Name(value, LOAD), start, end)
            return self._from(start, ast.Call(name, self._arguments(), [])) if self._accept("(") else name
        if kind in ("literal", "null"):
            return placed(ast.Constant(value), start, end)
        closer = ")" if kind == "(" else "]"
        if self._accept(closer):
            return self._from(start, ast.List([], LOAD))
        first = self._expression()
        if self._next.kind == "for":
            return self._from(start, self._comprehension(first, closer))
        if kind == "(" and self._accept(")"):
            return first
        return self._from(start, ast.List(self._items(first, closer), LOAD))

    def _arguments(self) -> list[ast.expr]:
        start = self._last.start
        if self._accept(")"):
            return []
        first = self._expression()
        if self._next.kind == "for":
            return [self._from(start, self._comprehension(first, ")"))]
        return self._items(first, ")")

    def _items(self, first: ast.expr, closer: str) -> list[ast.expr]:
        items = [first]
        while self._accept(",") and self._next.kind != closer:
            items.append(self._expression())
        self._expect(closer, f'a comma or "{closer}"')
        self._check_thousands(items)
        return items

    def _check_thousands(self, items: list[ast.expr]) -> None:
        """Where other commas have a space after them, as in `(1,500, 2,500)`, one without may group digits."""
        gaps = [(self._text[one.end_col_offset : other.col_offset], one, other) for one, other in pairwise(items)]
        if not any(gap.startswith(", ") for gap, _, _ in gaps):
            return
        for _, one, other in gaps:
            start, end = span(one)[0], span(other)[1]
            if _THOUSANDS.fullmatch(self._text, start, end):
                message = f"{show(self._text[start:end])} could be one number or two."
                refuse("bad-number", message, "Write one without the comma, or two with a space after it.", start, end)

    def _comprehension(self, element: ast.expr, closer: str) -> ast.expr:
        generators = []
        while self._accept("for"):
            name = self._expect("name", "a name for each item")
            self._expect("in", "IN")
            source, tests = self._expression(_CHOICE), []
            while self._accept("if"):
                tests.append(self._expression(_CHOICE))
            target = placed(ast.Name(name.value, ast.Store()), name.start, name.end)
            generators.append(ast.comprehension(target, source, tests, 0))
        self._expect(closer, f'"{closer}"')
        return ast.ListComp(element, generators)

    def _from(self, start: int, node: Node) -> Node:
        return placed(node, start, self._last.end)

    def _take(self) -> Token:
        self._last, self._next = self._next, next(self._rest)
        return self._last

    def _accept(self, kind: str) -> bool:
        return self._next.kind == kind and bool(self._take())

    def _expect(self, kind: str, wanted: str) -> Token:
        if self._next.kind != kind:
            self._unexpected(wanted)
        return self._take()

    def _unexpected(self, wanted: str, hint: str = "") -> NoReturn:
        kind, _, start, end = self._next
        found = "nothing follows" if kind == "end" else f"found {show(self._text[start:end])}"
        refuse("bad-syntax", f"Expected {wanted}, but {found}.", hint or self._advice(), start, end)

    def _advice(self) -> str:
        last, following = self._last, self._next
        after_number = last.kind == "literal" and self._text[last.end - 1].isdigit()
        if following.kind == ",":
            if after_number and re.match(r"\d", self._text[following.end :]):
                return "Write a number without commas, like 10000 or 1.5."
            return 'Join conditions with AND or OR, and put a list in brackets: x IN ("a", "b").'
        if last.kind == "%":
            return "Write a percentage as a decimal, like 0.15."
        if following.kind == "end":
            return "Finish the condition, and close every bracket."
        if following.kind == "(" and last.kind == "name":
            return f"Data can only be read. A function goes in front, like lower(x), and not x.{last.value}()."
        if following.kind == "name" and after_number and _MULTIPLIER.fullmatch(following.value):
            return "Write the number out in full, like 10000."
        if following.kind in _CHAINING and last.kind in _LOGIC:
            return "Name the field on both sides, as in n > 1 AND n < 5."
        if following.kind == "name" and after_number and (last.end == following.start or following.value in FUNCTIONS):
            return "Leave out the unit, write days(7) for a length of time, or put a code in quotes."
        if following.kind in ("name", "literal"):
            usual = "Join conditions with AND or OR, and put text in quotes."
            return _OTHER_LANGUAGES.get(str(following.value).lower(), usual)
        return "Check the brackets, and that each operator has a value on both sides."
