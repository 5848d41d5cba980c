"""A table as rows and columns of text, whether it is written in YAML or in a spreadsheet."""

from __future__ import annotations

from ruleloop.errors import RuleloopError
from ruleloop.studio.grids.grid import Grid
from ruleloop.studio.grids.in_sheet import SheetGrid
from ruleloop.studio.grids.in_yaml import YamlGrid
from ruleloop.studio.snapshot import Snapshot

__all__ = ["Grid", "grid_of"]


def grid_of(now: Snapshot, name: str) -> Grid:
    node = now.well_formed().entries["knowledge"].get(name)
    if node is None:
        raise RuleloopError(f'This ruleset has no table called "{name}".')
    return (SheetGrid if "table" in node else YamlGrid)(now, name, node)
