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
from ruleloop.studio.editing import yaml_text
from ruleloop.studio.editing.values import shown, typed, value_of
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import Workspace

_SHARED = "This cell is shared with other places, by an anchor (&) or an alias (*). Change it in the YAML itself."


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
        self.put_result(space, ["otherwise"], self.columns[column].key, text)

    def put_result(self, space: Workspace, steps: yaml_text.Steps, key: str, text: str) -> None:
        """An empty cell takes its key away."""
        path = ["knowledge", self.name, *steps, *([key] if key else [])]
        self.put_yaml(space, path, typed(text) if text else None)

    def put_yaml(self, space: Workspace, path: yaml_text.Steps, value: Any) -> None:
        def change(source: str) -> str:
            if yaml_text.is_shared(source, path):
                raise RuleloopError(_SHARED)
            return yaml_text.remove(source, path) if value is None else yaml_text.put(source, path, value)

        space.splice(self.node.file, change)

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
    return "" if node is None else shown(value_of(node))
