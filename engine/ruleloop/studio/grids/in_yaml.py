"""A table whose rules are written in YAML."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property

from ruleloop.diagnostics import Place, Problem
from ruleloop.language import compile_condition
from ruleloop.rules.tables import Verdict
from ruleloop.ruleset.nodes import Node
from ruleloop.studio.editing import yaml_text
from ruleloop.studio.editing.folding import near_item
from ruleloop.studio.editing.revising import revise
from ruleloop.studio.editing.values import text_of, value_of
from ruleloop.studio.grids.grid import Column, Grid, result_cell, with_result
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import Workspace

_MOST_KEYS = 12


class YamlGrid(Grid):
    """Where every result is a map, each of its keys has a column."""

    def __init__(self, now: Snapshot, name: str, node: Node) -> None:
        super().__init__(now, name, node)
        self._rules = list(node["rules"])
        self._steps: list[str | int] = ["knowledge", name, "rules"]
        results = [rule["then"] for rule in self._rules] + ([node["otherwise"]] if "otherwise" in node else [])
        keys = dict.fromkeys(key for result in results for key, _ in result.items())
        is_keyed = 0 < len(keys) <= _MOST_KEYS and all(result.kind == "map" for result in results)
        self.columns = [Column("name"), Column("when"), *(Column("then", key) for key in (keys if is_keyed else [""]))]
        self.rows = [[self._text(rule, column) for column in self.columns] for rule in self._rules]
        self.numbers = range(1, len(self.rows) + 1)
        self.path = now.path_of(node.file)

    def locate(self, place: Place) -> tuple[int, int | None] | None:
        if place.file != self.node.file or not self.node.key_place.line < place.line <= _last_line(self.node):
            return None
        spot = (place.line, place.column)
        otherwise = self.node.get("otherwise")
        if otherwise and otherwise.key_place[1:3] <= spot and place.line <= _last_line(otherwise):
            return len(self.rows), None
        row = bisect_right(self._starts, spot) - 1
        if row < 0:
            return None
        cells = {index: _cell(self._rules[row], column) for index, column in enumerate(self.columns)}
        started = [(cell.span[:2], index) for index, cell in cells.items() if cell and cell.span[:2] <= spot]
        return row, max(started)[1] if started else None

    def row_of(self, verdict: Verdict) -> int:
        return verdict.position

    def condition(self, row: int, column: int) -> str:
        return self.rows[row][column]

    def problems(self, row: int, column: int, text: str) -> Sequence[Problem]:
        match self.columns[column].role:
            case "when":
                return self.compiling(compile_condition, text)
            case "then":
                return self.result_problems(text)
        if text and any(cells[0] == text for other, cells in enumerate(self.rows) if other != row):
            return [Problem("duplicate-name", f'This table already has a rule called "{text}".', "")]
        return ()

    def put(self, space: Workspace, row: int, column: int, text: str) -> None:
        heading, rule = self.columns[column], self._rules[row]

        def change(source: str, at: int) -> str:
            path = [*self._steps, at, heading.role]
            if heading.role == "then":
                return with_result(source, path, rule["then"], heading, text)
            return revise(source, path, self.rows[row][column] or None, text or None)

        self._splice(space, row, change)

    def copy(self, space: Workspace, row: int) -> None:
        rule = {key: value_of(self._rules[row][key]) for key in ("when", "then")}
        self._splice(space, row, lambda source, at: yaml_text.insert(source, self._steps, rule, at + 1))

    def remove(self, space: Workspace, row: int) -> None:
        self._splice(space, row, lambda source, at: yaml_text.remove(source, [*self._steps, at]))

    def swap(self, space: Workspace, row: int) -> None:
        self._splice(space, row, lambda source, at: yaml_text.swap(source, self._steps, at))

    def _splice(self, space: Workspace, row: int, change: Callable[[str, int], str]) -> None:
        space.splice(self.node.file, lambda source: near_item(source, self.node["rules"], row, change))

    @cached_property
    def _starts(self) -> list[tuple[int, int]]:
        return [rule.span[:2] for rule in self._rules]

    @staticmethod
    def _text(rule: Node, column: Column) -> str:
        if column.role == "then":
            return result_cell(rule["then"], column)
        return text_of(rule[column.role]) if column.role in rule else ""


def _cell(rule: Node, column: Column) -> Node | None:
    return rule["then"].get(column.key) if column.key else rule.get(column.role)


def _last_line(node: Node) -> int:
    if isinstance(node.content, str):
        return node.span[0] + node.spelling.rstrip().count("\n")
    inner = list(node.content.values()) if isinstance(node.content, dict) else node.content[-1:]
    return max(map(_last_line, inner), default=node.span[0])
