"""simpleeval, locked down to the checked tree and taught that a missing value is unknown."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from simpleeval import SimpleEval

from ruleloop.language.functions import FUNCTIONS, LIST, TRUTH, Function
from ruleloop.language.operators import ARITHMETIC, COMPARISONS, Operation, described, item_of, negate
from ruleloop.language.tree import excerpt, origin_of, span
from ruleloop.language.values import Env, EvaluationError, Facts, Unknown, show
from ruleloop.language.work import Budget, outline

_NO_VARIABLES: Mapping[str, Any] = {}


@dataclass(frozen=True, slots=True)
class _PartialList(Unknown):
    """A list that is partly known, which may be enough for IN, any and all.

    Each doubt is an item, which may be unknown itself, and what would tell whether and how it is in the list.
    """

    known: list[Any]
    doubts: list[tuple[Any, Unknown]]

    def search(self, is_wanted: Callable[[Any], bool]) -> bool | Unknown:
        if any(map(is_wanted, self.known)):
            return True
        open_doubts = [lack for item, lack in self.doubts if isinstance(item, Unknown) or is_wanted(item)]
        return Unknown.among(open_doubts) if open_doubts else False


def _list_of(known: list[Any], doubts: list[tuple[Any, Unknown]]) -> list[Any] | _PartialList:
    return _PartialList(Unknown.among(lack for _, lack in doubts).missing, known, doubts) if doubts else known


class _Nothing(EvaluationError):
    """There is no value, and no field that could give one."""


class _Evaluator(SimpleEval):  # type: ignore[misc]
    """Holds the facts while it runs, so it serves one evaluation at a time."""

    env: Env

    def __init__(self) -> None:
        operators: dict[type, Callable[..., Any]] = {op: self._lifted(apply) for op, apply in ARITHMETIC.items()}
        operators[ast.USub] = lambda value: Unknown(value.missing) if isinstance(value, Unknown) else negate(value)
        operators[ast.Not] = _opposite
        super().__init__(operators=operators, functions={}, names={}, allowed_attrs={})
        self.variables = _NO_VARIABLES
        self.budget = Budget()
        self.invariants: dict[ast.expr, Any] = {}
        self.nodes = {
            ast.Constant: self._eval_constant,
            ast.Name: self._eval_name,
            ast.Attribute: self._eval_attribute,
            ast.Subscript: self._eval_subscript,
            ast.UnaryOp: self._eval_unaryop,
            ast.BinOp: self._eval_binop,
            ast.BoolOp: self._eval_boolop,
            ast.Compare: self._eval_compare,
            ast.IfExp: self._eval_ifexp,
            ast.Call: self._once(self._eval_call),
            ast.List: self._eval_list,
            ast.ListComp: self._once(self._eval_comprehension),
        }

    def _eval(self, node: ast.expr) -> Any:
        """Unlike the original, this doesn't search each result for code: fitted facts hold none."""
        try:
            return self.nodes[type(node)](node)
        except EvaluationError as error:
            error.__dict__.setdefault("node", node)
            raise

    def _once(self, handler: Callable[[Any], Any]) -> Callable[[ast.expr], Any]:
        """What reads no item is the same in every round, as is the sum in `[x / sum(a) for x in a]`."""

        def handle(node: ast.expr) -> Any:
            if not self.variables or not outline(node)[1].isdisjoint(self.variables):
                return handler(node)
            if node not in self.invariants:
                self.invariants[node] = handler(node)
            return self.invariants[node]

        return handle

    def _charge(self, *values: Any) -> None:
        if self.variables:
            for value in values:
                self.budget.go_through([value.known, value.doubts] if type(value) is _PartialList else value)

    def _lifted(self, apply: Operation) -> Callable[[Any, Any], Any]:
        def operate(left: Any, right: Any) -> Any:
            if isinstance(left, Unknown) or isinstance(right, Unknown):
                return Unknown.among((left, right))
            self._charge(left, right)
            return apply(left, right, self.env.zone)

        return operate

    @staticmethod
    def _eval_constant(node: ast.Constant) -> Any:
        return node.value

    def _eval_name(self, node: ast.Name) -> Any:
        value = self.variables[node.id] if node.id in self.variables else self.names.get(node.id)
        return _lacking(node) if value is None else value

    def _eval_attribute(self, node: ast.Attribute) -> Any:
        owner = self._eval(node.value)
        if isinstance(owner, Unknown):
            return _lacking(node) if hasattr(node, "path") else Unknown(owner.missing)
        if type(owner) is not dict and not isinstance(owner, Mapping):
            raise EvaluationError(f"There is no key {show(node.attr)} in {described(owner)}.")
        value = owner.get(node.attr)
        return _lacking(node) if value is None else value

    def _eval_subscript(self, node: ast.Subscript) -> Any:
        owner, key = self._eval(node.value), self._eval(node.slice)
        if isinstance(owner, Unknown) or isinstance(key, Unknown):
            return Unknown.among((owner, key))
        value = item_of(owner, key)
        return _lacking(node) if value is None else value

    def _eval_boolop(self, node: ast.BoolOp) -> bool | Unknown:
        return self._connect(node.values, settled_by=type(node.op) is ast.Or)

    def _connect(self, conditions: Sequence[ast.expr], *, settled_by: bool) -> bool | Unknown:
        unknowns: list[bool | Unknown] = []
        for condition in conditions:
            value = self._eval(condition)
            if type(value) is not bool:
                unknowns.append(truth(value))
            elif value is settled_by:
                return value
        return Unknown.among(unknowns) if unknowns else not settled_by

    def _eval_compare(self, node: ast.Compare) -> bool | Unknown:
        op = type(node.ops[0])
        if op is ast.Is or op is ast.IsNot:
            return self._is_null(node.left) is (op is ast.Is)
        if len(node.ops) > 1:
            return self._chain(node)
        left, right = self._eval(node.left), self._eval(node.comparators[0])
        # A key is found without going through its object.
        self._charge(left, None if type(right) is dict and type(left) is str else right)
        if (op is ast.In or op is ast.NotIn) and not isinstance(left, Unknown):
            right = _with_gaps(right, node.comparators[0])
            if isinstance(right, _PartialList):
                found = right.search(lambda item: COMPARISONS[ast.Eq](left, item, self.env.zone))
                return found if op is ast.In else _opposite(found)
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            return Unknown.among((left, right))
        holds: bool = COMPARISONS[op](left, right, self.env.zone)
        return holds

    def _chain(self, node: ast.Compare) -> bool | Unknown:
        """Each link is a comparison of its own, and they are joined by AND."""
        sides = ((side, self._eval(side)) for side in (node.left, *node.comparators))
        doubtful: list[tuple[ast.expr, Any]] = []
        for op, (left, right) in zip(node.ops, pairwise(sides), strict=True):
            self._charge(left[1], right[1])
            if isinstance(left[1], Unknown) or isinstance(right[1], Unknown):
                doubtful += left, right
            elif not COMPARISONS[type(op)](left[1], right[1], self.env.zone):
                return False
        if not doubtful:
            return True
        return Unknown.among(value for _, value in sorted(doubtful, key=lambda side: span(side[0])))

    def _is_null(self, node: ast.expr) -> bool:
        try:
            return type(self._eval(node)) is Unknown
        except _Nothing:
            return True

    def _eval_ifexp(self, node: ast.IfExp) -> Any:
        test = truth(self._eval(node.test))
        return test if isinstance(test, Unknown) else self._eval(node.body if test else node.orelse)

    def _eval_call(self, node: ast.Call) -> Any:
        assert isinstance(node.func, ast.Name)
        name, function = node.func.id, FUNCTIONS[node.func.id]
        if name == "source":
            return self.env.source(origin_of(node.args[0])[0]) or _lacking(node.args[0])
        arguments = [self._eval(argument) for argument in node.args]
        if name != "len":
            self._charge(*arguments)
        if function.items:
            arguments[0] = _with_gaps(arguments[0], node.args[0])
        if name in ("any", "all") and type(arguments[0]) is not Unknown:
            found = _holds(arguments[0], name == "any", function)
            return found if name == "any" else _opposite(found)
        if any(isinstance(argument, Unknown) for argument in arguments):
            return Unknown.among(arguments)
        return function.call(self.env, arguments)

    def _eval_list(self, node: ast.List) -> Any:
        items = [item.value if type(item) is ast.Constant else self._eval(item) for item in node.elts]
        if doubts := [(item, item) for item in items if isinstance(item, Unknown)]:
            return _list_of([item for item in items if not isinstance(item, Unknown)], doubts)
        return items

    def _eval_comprehension(self, node: ast.ListComp) -> Any:
        outer = self.variables
        known, doubts = [], []
        try:
            if type(source := self._eval(node.generators[0].iter)) is Unknown:
                return source
            for item, lacks in self._generate(node, 0, source, ()):
                self._charge(item)
                if lacks or isinstance(item, Unknown):
                    doubts.append((item, Unknown.among((*lacks, item))))
                else:
                    known.append(item)
        finally:
            self.variables = outer
        return _list_of(known, doubts)

    def _generate(
        self, node: ast.ListComp, level: int, source: Any, lacks: tuple[Unknown, ...]
    ) -> Iterator[tuple[Any, tuple[Unknown, ...]]]:
        """Each item that may be in the list, with what leaves its place there in doubt."""
        generator = node.generators[level]
        assert isinstance(generator.target, ast.Name)
        if isinstance(source, Unknown):
            yield Unknown(source.missing), lacks
            source = source.known if isinstance(source, _PartialList) else []
        if type(source) is not list:
            raise EvaluationError(f"FOR needs a list, but got {described(source)}.")
        self.budget.repeat(node, len(source))
        variables = dict(self.variables)
        for variables[generator.target.id] in source:
            self.variables = variables
            kept = self._connect(generator.ifs, settled_by=False)
            if kept is False:
                continue
            doubts = (*lacks, kept) if isinstance(kept, Unknown) else lacks
            if level + 1 < len(node.generators):
                yield from self._generate(node, level + 1, self._eval(node.generators[level + 1].iter), doubts)
            else:
                yield self._eval(node.elt), doubts


def truth(value: Any) -> bool | Unknown:
    """Nothing passes for true or false but those two."""
    if type(value) is bool:
        return value
    if isinstance(value, Unknown):
        return Unknown(value.missing)
    raise EvaluationError(f"True or false is needed here, but this is {described(value)}.")


def _opposite(value: Any) -> bool | Unknown:
    known = truth(value)
    return known if isinstance(known, Unknown) else not known


def _lacking(node: ast.expr) -> Unknown:
    if origin := origin_of(node):
        return Unknown(origin)
    raise _Nothing("There is no such item.")


def _with_gaps(value: Any, node: ast.expr) -> Any:
    """A null in a list is an unknown item."""
    if type(value) is not list or type(node) is ast.List or None not in value:
        return value
    lack = _lacking(node)
    return _list_of([item for item in value if item is not None], [(lack, lack)])


def _holds(items: Any, wanted: bool, function: Function) -> bool | Unknown:
    def is_wanted(item: Any) -> bool:
        function.require(item, TRUTH)
        return item is wanted

    if isinstance(items, _PartialList):
        return items.search(is_wanted)
    function.require(items, LIST)
    return any(map(is_wanted, items))


# Making an evaluator costs more than most evaluations. A list's `pop` and `append` are atomic.
_IDLE: list[_Evaluator] = []
_NO_FACTS: Facts = {}


def evaluate(text: str, node: ast.expr, facts: Facts, env: Env, is_condition: bool = False) -> Any:
    """The value of a checked node of `text`, or Unknown. Raises EvaluationError, which quotes the part that failed."""
    try:
        evaluator = _IDLE.pop()
    except IndexError:
        evaluator = _Evaluator()
    evaluator.names, evaluator.env = facts, env
    try:
        value = evaluator._eval(node)
        if is_condition and type(value) is not bool:
            return truth(value)
        return Unknown(value.missing) if type(value) is _PartialList else value
    except EvaluationError as error:
        raise EvaluationError(f"{excerpt(text, getattr(error, 'node', node))}: {error}") from None
    finally:
        evaluator.names = _NO_FACTS
        if evaluator.budget.rounds:
            evaluator.budget, evaluator.invariants = Budget(), {}
        _IDLE.append(evaluator)
