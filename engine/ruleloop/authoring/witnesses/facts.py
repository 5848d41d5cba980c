"""Turns a box into facts, as a caller would give them, and runs them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain
from random import Random
from typing import Any

from ruleloop.authoring.witnesses.cover import Effort
from ruleloop.authoring.witnesses.formulas import fields_in
from ruleloop.authoring.witnesses.guesses import constants_in, guesses
from ruleloop.authoring.witnesses.scales import around, rank_of, value_at
from ruleloop.authoring.witnesses.space import Box, Space
from ruleloop.authoring.witnesses.subjects import MISSING, Subject, first_cell
from ruleloop.language import ANY, Env, EvaluationError, Expression, Misfit, Template, Unknown, path_of, to_plain
from ruleloop.language import type_at as declared_type
from ruleloop.language.numbers import Number, divide, multiply, rounded, subtract
from ruleloop.language.operators import COMPARISONS
from ruleloop.rules.fast.columns import family_of

PlainFacts = dict[str, Any]
_Values = dict[str, Any]

CLOCK = datetime(2030, 1, 1, 12, tzinfo=UTC)
"""What `now()` is unless a caller says, so that the same ruleset always gives the same facts."""

_ATTEMPTS = 8
_COST_OF_STEERING = 20
_FAILED = object()


class FactMaker:
    """Gives a value to every field that the conditions of a space read, and to those in `also`."""

    def __init__(self, space: Space, now: datetime = CLOCK, also: Iterable[str] = ()) -> None:
        self._rules = rules = space.rules
        self._now = now
        reads = dict.fromkeys([*(path for condition in space.formulas for path in condition.reads), *also])
        self._read = rules.facts.reader_of(reads)
        self._types = {
            path: declared_type(rules.types, path) or ANY for path in reads if not space.reader.is_constant(path)
        }
        self._fields = {subject.path: subject for subject in space.subjects if subject.path in self._types}
        self._plainest = {path: next(iter(guesses(type_)), None) for path, type_ in self._types.items()}
        self._computed = len(self._fields) < len(space.subjects)

    def facts_in(
        self, box: Box, rest: Mapping[Subject, int], effort: Effort, edge: Subject | None = None
    ) -> Iterator[PlainFacts]:
        """Facts that are likely to lie in the box. Subjects that it leaves free are in the cell that `rest` gives.

        The `edge` is a computed subject to bring as close to its constant as its cells allow.
        """
        values, dice = self._first_values(box, rest), Random(0)
        for attempt in range(_ATTEMPTS if self._computed else 1):
            # The subjects that the box leaves free may be many, so they are held at rest only once luck has failed.
            if attempt == _ATTEMPTS // 2 and effort.left > _COST_OF_STEERING * len(rest):
                box = {subject: 1 << cell for subject, cell in rest.items()} | box
                values = self._first_values(box, rest)
            if not effort.spend(1 + len(values) // 4):
                return
            values = self._steered(values, box, edge, effort, dice)
            yield _nested(values)
            loose = [path for path in values if self._fields.get(path) not in box]
            values = values | {path: dice.choice(guesses(self._types[path]) or [None]) for path in loose}

    def outcome(self, formula: Expression | Template, facts: PlainFacts) -> Any:
        """A value, an Unknown, or the error that the facts or the formula gave."""
        try:
            return formula.evaluate(self._read(facts, self._rules.zone), self._env(facts))
        except (Misfit, EvaluationError) as error:
            return error

    def _env(self, facts: PlainFacts) -> Env:
        return Env(self._now, self._rules.zone, partial(self._rules.facts.source, facts))

    def _first_values(self, box: Box, rest: Mapping[Subject, int]) -> _Values:
        values = dict(self._plainest)
        for path, subject in self._fields.items():
            cells = box.get(subject) or (1 << rest[subject] if subject in rest else subject.present)
            cell = first_cell(cells & subject.usual or cells)
            if subject.family or not cell:
                values[path] = subject.value_in(cell)
        return values

    def _steered(self, values: _Values, box: Box, edge: Subject | None, effort: Effort, dice: Random) -> _Values:
        """Bring each computed subject into its cells by changing one field, sparing the others if that can be done."""
        met: list[Subject] = []

        def lies_in(subject: Subject, values: _Values) -> bool:
            return bool(self._cells_of(subject, values, effort) & box[subject])

        for goal in sorted((subject for subject in box if not subject.path), key=lambda subject: subject is edge):
            if goal is edge or not lies_in(goal, values):
                changes = self._changes(values, goal, box, goal is edge, effort, dice)
                fitting = (changed for changed in changes if lies_in(goal, changed))
                first = next(fitting, values)
                sparing = (each for each in chain([first], fitting) if all(lies_in(other, each) for other in met))
                values = next(sparing, first)
            met.append(goal)
        return values

    def _changes(
        self, values: _Values, goal: Subject, box: Box, closely: bool, effort: Effort, dice: Random
    ) -> Iterator[_Values]:
        nodes = [goal.node, *filter(None, [goal.rival])]
        paths = sorted({path_of(field) or "" for node in nodes for field in fields_in(node)} & self._types.keys())
        dice.shuffle(paths)
        target = None if goal.rival else goal.value_in(first_cell(box[goal]))
        for path in paths:
            held = self._fields.get(path)
            solved = self._solved(values, path, goal, target, effort)
            stock = guesses(self._types[path], [*constants_in(*nodes), target])
            # The clock moves on, so a moment far from the boundary makes the better example.
            for value in [*stock, *solved] if isinstance(values[path], date) and not closely else [*solved, *stock]:
                if not effort.spend():
                    return
                if held not in box or held.alike(value) & box[held]:
                    yield values | {path: value}

    def _solved(self, values: _Values, path: str, goal: Subject, target: Any, effort: Effort) -> list[Any]:
        """Values of a field at and around the one that meets the target, if the subject is a straight line in it."""
        family, zone = family_of([values[path]]), self._rules.zone
        if family not in ("number", "date", "datetime"):
            return []

        def distance(rank: Number) -> Number:
            own, rival = self._sides(goal, values | {path: value_at(rank, family, zone)}, effort)
            return subtract(rank_of(own), rank_of(rival if goal.rival else target))

        with suppress(ArithmeticError, TypeError):
            start = rank_of(self._now if family == "datetime" else values[path])
            span = 86_400 if family == "datetime" else 1
            slope = divide(subtract(distance(start + span), here := distance(start)), span)
            root = subtract(start, divide(here, slope))
            whole = self._types[path].kind != "number"
            if not whole:
                root = divide(int(rounded(multiply(root, 10_000))), 10_000)
            return [value_at(rank, family, zone) for rank in around(root, whole=whole)]
        return []

    def _cells_of(self, subject: Subject, values: _Values, effort: Effort) -> int:
        own, rival = self._sides(subject, values, effort)
        if own is _FAILED:
            return 0
        if isinstance(own, Unknown) or isinstance(rival, Unknown):
            return MISSING
        if subject.rival is None:
            return subject.alike(own)
        with suppress(EvaluationError):
            if COMPARISONS[ast.Eq](own, rival, self._rules.zone):
                return subject.alike(0)
            with suppress(EvaluationError):
                return subject.alike(-1 if COMPARISONS[ast.Lt](own, rival, self._rules.zone) else 1)
            return subject.alike(-1) | subject.alike(1)
        return 0

    def _sides(self, subject: Subject, values: _Values, effort: Effort) -> tuple[Any, Any]:
        effort.spend(4)
        plain = _nested({path: values[path] for path in subject.expression.reads if path in values})
        try:
            evaluate = partial(subject.expression.evaluate_part, facts=self._read(plain, self._rules.zone))
            env = self._env(plain)
            return evaluate(subject.node, env=env), subject.rival and evaluate(subject.rival, env=env)
        except (Misfit, EvaluationError):
            return _FAILED, _FAILED


def with_value(facts: PlainFacts, path: str, value: Any) -> PlainFacts:
    name, _, inner = path.partition(".")
    if not inner:
        return facts | {name: to_plain(value)}
    return facts | {name: with_value(facts[name] if isinstance(facts.get(name), dict) else {}, inner, value)}


def _nested(values: _Values) -> PlainFacts:
    facts: PlainFacts = {}
    for path in sorted(values, key=lambda path: path.count(".")):
        if values[path] is not None:
            name = path.partition(".")[0]
            facts |= with_value({name: facts.get(name)}, path, values[path])
    return facts
