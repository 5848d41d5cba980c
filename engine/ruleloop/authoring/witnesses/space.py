"""Conditions as boxes. A box allows some cells of some subjects, and every cell of the others."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import islice, product

from ruleloop.authoring.witnesses.formulas import Formula, FormulaReader, Test
from ruleloop.authoring.witnesses.subjects import MISSING, Subject
from ruleloop.language import Expression
from ruleloop.ruleset.model import Ruleset

Box = dict[Subject, int]

# Spreading AND over OR multiplies boxes. Past this many, a set of them is only a bound.
_MOST_BOXES = 32


class Space:
    """All that some conditions can tell apart."""

    def __init__(self, rules: Ruleset, conditions: Iterable[Expression]) -> None:
        self.rules = rules
        self.reader = FormulaReader(rules)
        self.formulas = {condition: self.reader.read(condition) for condition in conditions}
        self.subjects = list(self.reader.subjects.values())

    def around(self, *conditions: Expression, or_unknown: bool = False) -> list[Box]:
        """Boxes that hold every point where all the conditions are true, and perhaps more."""
        operands = (_boxes(self.formulas[condition], or_unknown, generous=True) for condition in conditions)
        return _all_of(operands, generous=True)

    def inside(self, condition: Expression, *, or_unknown: bool = False) -> list[Box]:
        """Boxes that hold only points where the condition is true, though perhaps not all."""
        return _boxes(self.formulas[condition], or_unknown, generous=False)


def overlap(one: Box, other: Box) -> Box | None:
    both = dict(one)
    for subject, cells in other.items():
        both[subject] = cells & both[subject] if subject in both else cells
        if not both[subject]:
            return None
    return both


def _boxes(formula: Formula, or_unknown: bool, generous: bool) -> list[Box]:
    if isinstance(formula, Test):
        cells = _cells(formula, or_unknown) & formula.subject.cells
        return [{formula.subject: cells}] if cells else []
    if len(formula.parts) == 1:
        return _boxes(formula.parts[0], or_unknown, generous)
    operands = (_boxes(part, or_unknown, generous) for part in formula.parts)
    return _all_of(operands, generous) if formula.every else _any_of(operands)


def _cells(test: Test, or_unknown: bool) -> int:
    present = test.subject.present
    if test.op is ast.Is:
        return MISSING if test.wanted else present
    cells = test.subject.where(test.op, test.constants)
    return (cells if test.wanted else present & ~cells) | (MISSING if or_unknown else 0)


def _any_of(operands: Iterable[list[Box]]) -> list[Box]:
    alone: Box = {}
    others = []
    for box in (box for boxes in operands for box in boxes):
        if len(box) == 1:
            alone |= {subject: alone.get(subject, 0) | cells for subject, cells in box.items()}
        else:
            others.append(box)
    return [*({subject: cells} for subject, cells in alone.items()), *others]


def _all_of(operands: Iterable[list[Box]], generous: bool) -> list[Box]:
    boxes: list[Box] = [{}]
    for alternatives in sorted(operands, key=len):
        most = max(_MOST_BOXES, len(boxes), len(alternatives))
        if generous and len(boxes) * len(alternatives) > most:
            continue
        overlaps = (overlap(*pair) for pair in islice(product(boxes, alternatives), most))
        boxes = [box for box in overlaps if box is not None]
    return boxes
