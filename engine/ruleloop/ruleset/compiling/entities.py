"""`entities`: spreadsheets of things that users name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ruleloop.files import join
from ruleloop.rules.entities import Entities, Entity
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.nodes import Node
from ruleloop.sheets.records import read_records

_BETWEEN_NAMES = re.compile(r"[;|；｜\n]")
_BETWEEN_ALIASES = re.compile(r"[;|；｜\n,，、]")


def compile_entities(context: Context) -> dict[str, Entities]:
    return {name: _entities(context, name, node) for name, node in context.entries["entities"].items()}


def _entities(context: Context, kind: str, node: Node) -> Entities:
    file, key = join(node["file"].folder, node["file"].plain()), setting(node, "id")
    columns = [column.plain() for column in listed(node, "names")]
    with context.report.at(node["file"]):
        data, options = context.files.read(file), {each: setting(node, each) for each in ("sheet", "encoding")}
        _, records = read_records(data, file, key, text=columns, **options)
        return Entities(kind, [Entity(row[key], tuple(_names(row, columns))) for row in records.values()])
    return Entities(kind, [])


def _names(row: dict[str, str | None], columns: list[str]) -> Iterator[str]:
    """A comma parts aliases, but the name itself may hold one, as in "Lamp, brass"."""
    for position, column in enumerate(columns):
        between = _BETWEEN_ALIASES if position else _BETWEEN_NAMES
        yield from filter(None, map(str.strip, between.split(row[column] or "")))
