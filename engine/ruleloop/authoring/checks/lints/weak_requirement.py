"""A tool whose `requires` rests only on what the user says, or a model makes of it."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.flow import users_can_fill
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.authoring.witnesses.formulas import reads_the_env
from ruleloop.language import show
from ruleloop.ruleset.steps import Generate, walk

_HINT = (
    "Compare it with something that a user cannot choose, such as message.user or what a tool returned. "
    'To limit an argument, test it under "args".'
)


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    said = {"message.text", "task.text", *(name for name, field in rules.fields.items() if users_can_fill(field))}
    steps = (step for route in rules.routes.values() for step in walk(route.do))
    said.update(name for step in steps if isinstance(step, Generate) for name in step.fills)
    for tool in rules.tools.values():
        conditions = [requirement.condition for requirement in tool.requires]
        reads = dict.fromkeys(path for condition in conditions for path in condition.reads)
        if reads and said.issuperset(reads) and not any(reads_the_env(condition.tree) for condition in conditions):
            message = (
                f'"requires" of {show(tool.name)} reads only {show(list(reads), bare=True)}, which a user can fill.'
            )
            yield Flaw(tool.requires[0].place, message, _HINT)


LINT = Lint("weak-requirement", _find)
