"""Which names may be declared, and which written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from ruleloop.diagnostics import Place, ProblemError, did_you_mean
from ruleloop.language import ANY, Type, compile_expression, type_at
from ruleloop.ruleset.compiling.context import Context

RESERVED = ("message", "task")


def root_of(name: str) -> str:
    return name.partition(".")[0]


def parents_of(name: str) -> Iterator[str]:
    while name := name.rpartition(".")[0]:
        yield name


def check_new_name(context: Context, name: str, place: Place) -> bool:
    """Whether `fields`, `into` or `as` may declare this name."""
    if not _check_not_reserved(context, name, place):
        return False
    with suppress(ProblemError):
        if compile_expression(name, {root_of(name): ANY}, context.zone).reads == (name,):
            return True
    hint = 'Use letters, digits and "_", start with a letter, and avoid words such as AND, IN and NULL.'
    context.report.error("bad-name", f'A condition could not read a field called "{name}".', hint, place)
    context.report.broken.add(("fields", name))
    return False


def check_written(context: Context, name: str, place: Place) -> Type:
    """The type of a field that a step changes, which must exist and be free to change."""
    if not _check_not_reserved(context, name, place):
        return ANY
    check_not_constant(context, name, place)
    found = type_at(context.scope, name)
    if found is None:
        known = _paths({root: type_ for root, type_ in context.scope.items() if root not in RESERVED})
        report_unknown_field(context, name, known, place)
    return found or ANY


def check_not_constant(context: Context, name: str, place: Place) -> None:
    """A constant cannot be written by its name, by one of its keys, or with the object that it is in."""
    for constant in context.constants:
        if constant in (name, *parents_of(name)) or name in parents_of(constant):
            hint = 'If it may change, declare it with "default" instead of "value".'
            context.report.error("constant-written", f'This would change the constant "{constant}".', hint, place)


def report_unknown_field(context: Context, name: str, known: Iterable[str], place: Place) -> None:
    hint = did_you_mean(name, known, 'Declare it under "fields".')
    context.report.error("unknown-field", f'There is no field called "{name}".', hint, place)


def _check_not_reserved(context: Context, name: str, place: Place) -> bool:
    root = root_of(name)
    if root in RESERVED:
        message = f'"{root}" is filled in by ruleloop, and can only be read.'
        context.report.error("reserved-name", message, "Choose another name.", place)
    return root not in RESERVED


def _paths(types: Mapping[str, Type], prefix: str = "") -> Iterator[str]:
    for name, type_ in types.items():
        yield prefix + name
        yield from _paths(type_.keys, f"{prefix}{name}.")
