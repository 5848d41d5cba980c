"""Shows a table, edits it, and tries facts on it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, Literal

from ruleloop.authoring.witnesses import CLOCK
from ruleloop.errors import RuleloopError
from ruleloop.language import ANY, DATETIME, Env, compile_condition, fit, show, to_plain, type_at
from ruleloop.rules.fast import outcome_of
from ruleloop.rules.tables import Decision
from ruleloop.ruleset.compiling.context import setting
from ruleloop.ruleset.model import Ruleset
from ruleloop.studio.grids import Grid, grid_of
from ruleloop.studio.workspace import STALE, Workspace


def table(space: Workspace, name: str) -> dict[str, Any]:
    now = space.current()
    grid = grid_of(now, name)
    compiled = now.latest.tables.get(name) if now.latest else None
    return {
        "name": name,
        "file": grid.path,
        "hit": setting(grid.node, "hit", "first"),
        "description": setting(grid.node, "description"),
        "editable": grid.is_editable,
        "columns": [column._asdict() for column in grid.columns],
        "numbers": list(grid.numbers),
        "rows": grid.rows,
        "otherwise": grid.otherwise,
        "inputs": inputs_for(now.latest, compiled.reads) if now.latest and compiled else [],
        "readsClock": bool(compiled and not compiled.timeless),
    }


def table_marks(space: Workspace, name: str) -> list[dict[str, Any]]:
    """What `check` says of a table. It can take longer than the table itself, so the page asks for it after.

    What concerns the table as a whole, such as a gap, marks the row of `otherwise`.
    """
    now = space.current()
    grid, marks = grid_of(now, name), []
    clock = CLOCK.astimezone(now.latest.zone).replace(tzinfo=None).isoformat() if now.latest else None
    for found in now.findings:
        spot = (len(grid.rows), None) if found.place == grid.node.key_place else grid.locate(found.place)
        if spot or (found.place.cell and now.path_of(found.file) == grid.path):
            row, column = spot or (None, None)
            marks.append(now.told(found) | {"row": row, "column": column, "now": clock})
    return marks


def check_cell(space: Workspace, name: str, row: int, column: int, text: str) -> list[dict[str, Any]]:
    grid = grid_of(space.current(), name)
    _cells(grid, row, column)
    problems = grid.problems(row, column, text.strip()) if row < len(grid.rows) else grid.result_problems(text.strip())
    return [{"message": problem.message, "hint": problem.hint} for problem in problems]


def edit_cell(space: Workspace, name: str, row: int, column: int, text: str, was: list[str]) -> None:
    """`was` is the row as the page shows it."""
    with space.editing() as now:
        grid = grid_of(now, name)
        if _cells(grid, row, column) != was:
            raise RuleloopError(STALE)
        if row < len(grid.rows):
            grid.put(space, row, column, text.strip())
        else:
            grid.put_otherwise(space, column, text.strip())


def edit_row(
    space: Workspace, name: str, row: int, action: Literal["copy", "remove", "up", "down"], was: list[str]
) -> None:
    with space.editing() as now:
        grid = grid_of(now, name)
        other = row + {"up": -1, "down": 1}.get(action, 0)
        if not all(0 <= each < len(grid.rows) for each in (row, other)) or grid.rows[row] != was:
            raise RuleloopError(STALE)
        {"copy": grid.copy, "remove": grid.remove}.get(action, grid.swap)(space, min(row, other))


def try_facts(space: Workspace, name: str, facts: dict[str, Any], now: str | None = None) -> dict[str, Any]:
    snapshot = space.current()
    rules, grid = snapshot.loaded(), grid_of(snapshot, name)
    moment = fit(now or None, DATETIME, rules.zone, "now") or datetime.now(rules.zone)
    facts = typed_facts(rules, facts)
    decision = rules.decide(name, facts, now=moment, explain=True)
    by_row = {grid.row_of(verdict): verdict for verdict in decision.verdicts}
    false = [row for row, verdict in by_row.items() if verdict.truth == "no"]
    failing = _failing_cells(rules, grid, false, facts, moment) if false else {}
    verdicts = {
        row: {"truth": verdict.truth, "why": verdict.why, "failed": failing.get(row, [])}
        for row, verdict in by_row.items()
    }
    if decision.status == "decided" and not decision.rules:
        verdicts[len(grid.rows)] = {"truth": "yes", "why": "", "failed": []}
    return outcome(decision, rules) | {"verdicts": verdicts}


def outcome(decision: Decision, rules: Ruleset) -> dict[str, Any]:
    told = {key: getattr(decision, key) for key in ("status", "rules", "missing", "error")}
    return told | {"value": show(decision.exact, rules.zone)}


def inputs_for(rules: Ruleset, names: Iterable[str]) -> list[dict[str, Any]]:
    """What a form needs to know to ask for these fields. A constant is not asked for."""
    types = {name: type_at(rules.types, name) or ANY for name in names if name not in rules.facts.constants}
    return [
        {
            "name": name,
            "kind": type_.kind,
            "choices": to_plain(list(type_.choices)),
            "default": to_plain(rules.facts.defaults.get(name)),
        }
        for name, type_ in types.items()
    ]


def typed_facts(rules: Ruleset, facts: Mapping[str, Any]) -> dict[str, Any]:
    """A form sends text, which the engine fits to each field. Lists, objects and untyped values are typed as JSON."""
    read = dict(facts)
    for name, value in facts.items():
        if isinstance(value, str) and (type_at(rules.types, name) or ANY).kind in ("array", "object", "any"):
            with suppress(ValueError, RecursionError):
                read[name] = json.loads(value, parse_float=Decimal)
    return read


def _cells(grid: Grid, row: int, column: int) -> list[str]:
    if not (0 <= row <= len(grid.rows) and 0 <= column < len(grid.columns)):
        raise RuleloopError(STALE)
    return grid.rows[row] if row < len(grid.rows) else grid.otherwise or [""] * len(grid.columns)


def _failing_cells(
    rules: Ruleset, grid: Grid, rows: list[int], facts: Mapping[str, Any], now: datetime
) -> dict[int, list[int]]:
    """For each of these false rules, the cells that are false."""
    tests = grid.tests
    if len(tests) == 1:
        return dict.fromkeys(rows, tests)
    fitted = rules.facts.reader_of(rules.tables[grid.name].reads)(facts, rules.zone)
    env = Env(now, rules.zone, partial(rules.facts.source, facts))
    known: dict[tuple[int, str], bool] = {}

    def fails(row: int, column: int) -> bool:
        cell = column, grid.rows[row][column]
        if cell not in known:
            condition = compile_condition(grid.condition(row, column), rules.types, rules.zone)
            known[cell] = outcome_of(condition, fitted, env) is False
        return known[cell]

    return {row: [column for column in tests if fails(row, column)] for row in rows}
