"""Puts drafted tables through `check`, in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ruleloop.authoring.checks import find_warnings
from ruleloop.authoring.importing.parts import Fields, Table
from ruleloop.authoring.importing.writing import ruleset_text
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset
from ruleloop.ruleset.model import Ruleset

_MAIN = "draft.yaml"
# What a policy leaves open must stay open, and a spare field is simply dropped.
_NO_FAULTS = ("table-gap", "unused-field")


def compiled(text: str, registry: Registry) -> Ruleset:
    return compile_ruleset(Stored({_MAIN: text.encode()}), _MAIN, registry)


def faults_in(tables: Sequence[Table], declared: Fields, registry: Registry) -> list[str]:
    """What keeps these tables out of a draft that has `declared` some fields already."""
    fields = _fields_of(tables)
    roots = {name.partition(".")[0]: name for name in declared}
    for name, kind in fields.items():
        if declared.get(name, kind) != kind:
            return [f'The field "{name}" is already of type {declared[name]}.']
        if (other := roots.get(name.partition(".")[0], name)) != name and not ("." in name and "." in other):
            return [f'The field "{name}" clashes with "{other}".']
    found: Sequence[Diagnostic]
    try:
        found = find_warnings(compiled(ruleset_text(tables, fields), registry))
    except RulesetError as error:
        found = error.diagnostics
    return [f"{each.message} {each.hint} ({each.source.strip()})" for each in found if each.code not in _NO_FAULTS]


def with_fields_read(tables: Sequence[Table], registry: Registry) -> list[Table]:
    """Sound tables, each less the fields that it does not read."""
    loaded = compiled(ruleset_text(tables, _fields_of(tables)), registry).tables
    return [
        replace(table, fields={name: kind for name, kind in table.fields.items() if name in loaded[table.name].reads})
        for table in tables
    ]


def _fields_of(tables: Sequence[Table]) -> Fields:
    return {name: kind for table in tables for name, kind in table.fields.items()}
