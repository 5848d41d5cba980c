"""A step that reads a result which nothing in its task can have written.

A caller may send any field but a result, so only of results can this be known.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ruleloop.authoring.checks.flow import expressions_in, routes_run, users_can_fill, written_by
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import overlaps, show, type_at
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.compiling.names import root_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Agent, Decide, Reroute, Step, walk


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    if not rules.results:
        return
    families = [(family, _steps(rules, family)) for family in _families(rules)]
    everywhere = _writers(rules, _steps(rules, list(rules.routes)))
    # Fields stay through a `reroute` or a hand-off.
    moving = (steps for _, steps in families if any(isinstance(each, Reroute | Agent) for each in steps))
    carried = [step for steps in moving for step in steps]
    kept = {root_of(name) for name, field in rules.fields.items() if field.keep != "task"}
    supplied = [name for name, field in rules.fields.items() if users_can_fill(field) or field.default is not None]
    for family, steps in families:
        own = everywhere if rules.routing.on_escalate in family else _writers(rules, [*steps, *carried])
        conditions = [*expressions_in(steps), *filter(None, (rules.routes[name].when for name in family))]
        optional = [*supplied, *(path for condition in conditions for path in condition.null_tested)]
        for step in steps:
            for path in dict.fromkeys(path for expression in expressions_in(step) for path in expression.reads):
                root = root_of(path)
                if root in rules.results and not overlaps([path], optional):
                    writers = (everywhere if root in kept else own)[root]
                    if not any(_gives(rules, writer, name, path) for name, writer in writers):
                        message = f"This step needs {show(path)}, which nothing in this task sets."
                        hint = (
                            'Add the step that writes it, give it a "default", or carry it over with "keep: session".'
                        )
                        yield Flaw(step.place, message, hint)


def _families(rules: Ruleset) -> Iterator[list[str]]:
    """The routes that run one another, and so see one another's fields."""
    kin: dict[str, list[str]] = defaultdict(list)
    for name, route in rules.routes.items():
        for other in routes_run(route.do):
            kin[name].append(other)
            kin[other].append(name)
    seen: set[str] = set()
    for name in rules.routes:
        if name not in seen:
            seen.update(family := reachable([name], kin.__getitem__))
            yield family


def _steps(rules: Ruleset, routes: list[str]) -> list[Step]:
    return [step for name in routes for step in walk(rules.routes[name].do)]


def _writers(rules: Ruleset, steps: list[Step]) -> dict[str, list[tuple[str, Step]]]:
    by_root = defaultdict(list)
    for step in steps:
        for name in written_by(rules, step):
            by_root[root_of(name)].append((name, step))
    return by_root


def _gives(rules: Ruleset, writer: Step, name: str, path: str) -> bool:
    """A table gives only the keys that it lists. A tool may give any."""
    if isinstance(writer, Decide) and path.startswith(f"{name}."):
        return type_at({"it": rules.tables[writer.table].type}, "it" + path.removeprefix(name)) is not None
    return overlaps([name], [path])


LINT = Lint("unset-field", _find)
