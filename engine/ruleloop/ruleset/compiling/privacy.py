"""Who may see a field: `visible_to` is enforced here, and `mask` is followed into all that is computed from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ruleloop.diagnostics import Place
from ruleloop.language import overlaps
from ruleloop.ruleset import steps
from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.compiling.names import parents_of
from ruleloop.ruleset.model import Field, Route
from ruleloop.ruleset.usage import Usage, reads_of


def check_visibility(
    context: Context, fields: Mapping[str, Field], routes: Mapping[str, Route], usage: Usage, everywhere: Iterable[str]
) -> None:
    """`everywhere` holds what the engine may read whatever the route: in phrases, refusals and notifications."""
    restricted = [field for field in fields.values() if field.visible_to is not None]
    if not restricted:
        return

    def check(reads: Iterable[str], route: str | None, place: Place | None) -> None:
        paths = _with_questions(set(reads), fields)
        for field in restricted:
            if route not in (field.visible_to or ()) and overlaps(paths, (field.name,)):
                where = f'the route "{route}" uses it' if route else "a phrase, refusal or notification uses it"
                message = f'"{field.name}" is visible only to {", ".join(field.visible_to or ())}, and {where}.'
                hint = 'Add the route to the field\'s "visible_to", or leave the field out here.'
                context.report.error("not-visible", message, hint, place or field.place)

    check(everywhere, None, None)
    for route in routes.values():
        if route.when:
            check(route.when.reads, route.name, context.entries["routes"][route.name]["when"].place)
        for step in steps.walk(route.do):
            check(usage.reads(step), route.name, step.place)


def masked_names(
    context: Context, fields: Mapping[str, Field], routes: Mapping[str, Route], usage: Usage
) -> frozenset[str]:
    """The fields with `mask`, and every name that a step computes from one."""
    masked = {name for name, field in fields.items() if field.mask}
    if not masked:
        return frozenset()
    flows = [flow for route in routes.values() for step in steps.walk(route.do) for flow in _flows(step, usage)]
    flows += [(name, set(field.choose.reads)) for name, field in fields.items() if field.choose]
    while more := {target for target, reads in flows if target not in masked and overlaps(reads, masked)}:
        masked |= more
    for field in fields.values():
        if field.memory and field.memory.per and overlaps((field.memory.per,), masked):
            message = f'"{field.name}" is remembered for each {field.memory.per}, which is masked.'
            context.report.error("masked-key", message, 'Use a field that is not masked for "per".', field.place)
    return frozenset(masked)


def _with_questions(paths: set[str], fields: Mapping[str, Field]) -> set[str]:
    """Needing a field, or a key of one, puts its question, which may read and need more."""
    pending = list(paths)
    while pending:
        path = pending.pop()
        for field in filter(None, map(fields.get, (path, *parents_of(path)))):
            more = set(_reads_of_question(field)) - paths
            paths |= more
            pending += more
    return paths


def _reads_of_question(field: Field) -> Iterator[str]:
    yield from reads_of((field.ask, field.choose, field.show, field.memory and field.memory.confirm))
    if field.memory and field.memory.per:
        yield field.memory.per


def _flows(step: steps.Step, usage: Usage) -> Iterator[tuple[str, set[str]]]:
    """Each name that a step writes, with the names that its value is computed from."""
    if isinstance(step, steps.Set | steps.Run):
        yield from ((name, set(value.reads)) for name, value in step.values.items())
    if isinstance(step, steps.ForEach):
        yield step.name, set(step.items.reads)
    if isinstance(step, steps.ForEach | steps.Run) and step.collect and step.into:
        yield step.into, set(step.collect.reads)
    if isinstance(step, steps.Decide) and (table := usage.tables.get(step.table)):
        answers = (table.otherwise, *map(table.rules.then, range(len(table.rules))))
        yield step.into, set(reads_of(answers))
