"""`entities`: spreadsheets of things that users name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ruleloop.files import join
from ruleloop.language import Misfit, Type, fit, to_text, type_at
from ruleloop.rules.entities import Entities, Entity
from ruleloop.ruleset.compiling.context import Context, listed, setting
from ruleloop.ruleset.nodes import Node
from ruleloop.sheets.records import read_records

_BETWEEN_NAMES = re.compile(r"[;|；｜\r\n]")
# Not the comma of "1,000 pieces", nor the slash of "A/C".
_BETWEEN_ALIASES = re.compile(r"[;|；｜\r\n，、／]|(?<!\d),|,(?!\d{3}(?!\d))| / |(?<=[一-鿿])/|/(?=[一-鿿])")
_LIST = re.compile(r"^\[(.*)\]$", re.DOTALL)
_QUOTED = re.compile(r"""^["'“‘「](.*)["'”’」]$""")
_NOTHING = re.compile(r"[-–—－/\\?？.。]*|#?n/a|na|null|none|nan|暂?无", re.IGNORECASE)


def compile_entities(context: Context) -> dict[str, Entities]:
    kinds = {name: _entities(context, name, node) for name, node in context.entries["entities"].items()}
    for name, node in context.entries["fields"].items():
        entities, type_ = kinds.get(setting(node, "entity")), type_at(context.scope, name)
        if entities and type_ and type_.kind != "string" and not type_.choices:
            _check_ids(context, entities, name, type_, node["entity"])
    return kinds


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
    name, *aliases = (row[column] or "" for column in columns)
    yield from filter(None, map(str.strip, _BETWEEN_NAMES.split(name)))
    for cell in filter(None, aliases):
        for alias in map(str.strip, _BETWEEN_ALIASES.split(_LIST.sub(r"\1", cell))):
            if not _NOTHING.fullmatch(alias):
                yield _QUOTED.sub(r"\1", alias)


def _check_ids(context: Context, entities: Entities, name: str, type_: Type, node: Node) -> None:
    """An id that misfits would never be found, and one that changes, as 007 does, would name something else."""
    for each in entities.labels:
        try:
            fits = to_text(fit(each, type_, context.zone)) == each
        except Misfit:
            fits = False
        if not fits:
            message = f'"{name}" is {type_}, so it cannot hold the id "{each}" of a {entities.kind}.'
            context.report.error("wrong-type", message, 'Give the field "type: string".', node.place)
            return
