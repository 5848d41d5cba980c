"""What every grid has. Rows and columns count from 0, and `otherwise` is the row after the last."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from ruleloop.diagnostics import Place, Problem, ProblemError
from ruleloop.errors import RuleloopError
from ruleloop.language import compile_template
from ruleloop.rules.tables import Verdict
from ruleloop.ruleset.nodes import Node
from ruleloop.studio.editing.revising import revise
from ruleloop.studio.editing.values import shown_node, typed, value_of
from ruleloop.studio.editing.yaml_text import Steps
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import Workspace


class Column(NamedTuple):
    """`key` is the field that it tests or the key that it gives. It is empty for a whole condition or value."""

    role: Literal["name", "when", "then", "note"]
    key: str = ""


class Grid(ABC):
    """`numbers` are what the file's own editor shows beside the rows, and `path` is that file."""

    columns: list[Column]
    rows: list[list[str]]
    numbers: Sequence[int]
    path: str
    is_editable = True

    def __init__(self, now: Snapshot, name: str, node: Node) -> None:
        self.now, self.name, self.node = now, name, node

    @abstractmethod
    def locate(self, place: Place) -> tuple[int, int | None] | None:
        """The row and the column at a place, if it is in this table."""

    @abstractmethod
    def row_of(self, verdict: Verdict) -> int:
        """A sheet may have rows that hold only notes, so this need not be the rule's position."""

    @abstractmethod
    def condition(self, row: int, column: int) -> str:
        """What one `when` cell asks, in the language of conditions."""

    @abstractmethod
    def problems(self, row: int, column: int, text: str) -> Sequence[Problem]:
        """What would be wrong with a cell if it held this text."""

    @abstractmethod
    def put(self, space: Workspace, row: int, column: int, text: str) -> None: ...

    @abstractmethod
    def copy(self, space: Workspace, row: int) -> None:
        """Repeat a row below itself, without its name."""

    @abstractmethod
    def remove(self, space: Workspace, row: int) -> None: ...

    @abstractmethod
    def swap(self, space: Workspace, row: int) -> None:
        """Exchange a row with the next."""

    @property
    def tests(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.role == "when"]

    @property
    def otherwise(self) -> list[str] | None:
        node = self.node.get("otherwise")
        if node is None:
            return None
        return [result_cell(node, column) if column.role == "then" else "" for column in self.columns]

    def put_otherwise(self, space: Workspace, column: int, text: str) -> None:
        if self.columns[column].role != "then":
            raise RuleloopError('"otherwise" has only a result.')
        path, old = ["knowledge", self.name, "otherwise"], self.node.get("otherwise")
        space.splice(self.node.file, lambda source: with_result(source, path, old, self.columns[column], text))

    def result_problems(self, text: str) -> Sequence[Problem]:
        return self.compiling(compile_template, typed(text))

    def compiling(self, compile_cell: Callable[..., Any], value: Any) -> Sequence[Problem]:
        try:
            if self.now.latest:
                compile_cell(value, self.now.scope, self.now.latest.zone)
        except ProblemError as error:
            return error.problems
        return ()


def result_cell(result: Node, column: Column) -> str:
    node = result.get(column.key) if column.key else result
    return "" if node is None else shown_node(node)


def with_result(source: str, path: Steps, result: Node | None, column: Column, text: str) -> str:
    """`path` leads to the whole result. An empty cell takes its key away."""
    if column.key:
        path, result = [*path, column.key], result and result.get(column.key)
    return revise(source, path, result and value_of(result), typed(text) if text else None)
