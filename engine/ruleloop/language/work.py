"""What one evaluation may spend. Only a comprehension repeats anything, so only comprehensions are charged."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

from ruleloop import limits
from ruleloop.language.values import EvaluationError

_CHARACTERS_IN_A_STEP = 16
_HAVE_PARTS = frozenset({str, list, dict})


@dataclass(slots=True)
class Budget:
    rounds: int = 0
    steps: int = 0

    def repeat(self, node: ast.ListComp, rounds: int) -> None:
        """Charged in advance, so that a loop which cannot finish doesn't start."""
        self.rounds += rounds
        if self.rounds > limits.COMPREHENSION_ROUNDS:
            raise EvaluationError(f"This goes through more than {limits.COMPREHENSION_ROUNDS:,} items.")
        self._spend(rounds * outline(node)[0])

    def go_through(self, value: Any) -> None:
        """For an operation that may look at, or copy, all that a value holds."""
        if type(value) is str:
            self._spend(len(value) // _CHARACTERS_IN_A_STEP)
        elif type(value) is list or type(value) is dict:
            parts = value.values() if type(value) is dict else value
            self._spend(len(parts))
            classes = set(map(type, parts))
            if classes == {str}:
                self._spend(sum(map(len, parts)) // _CHARACTERS_IN_A_STEP)
            elif classes & _HAVE_PARTS:
                for part in parts:
                    self.go_through(part)

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > limits.COMPREHENSION_STEPS:
            raise EvaluationError(f"This takes more than {limits.COMPREHENSION_STEPS:,} steps to work out.")


def outline(node: ast.expr) -> tuple[int, frozenset[str]]:
    """How many parts a node has, and the names among them."""
    if "outline" not in node.__dict__:
        parts = [part for part in ast.walk(node) if isinstance(part, ast.expr)]
        node.__dict__["outline"] = len(parts), frozenset(part.id for part in parts if isinstance(part, ast.Name))
    found: tuple[int, frozenset[str]] = node.__dict__["outline"]
    return found
