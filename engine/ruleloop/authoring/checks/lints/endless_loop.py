"""A `while`, a recursion or a `reroute` that only the limits can stop."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.flow import routes_named_by_settings, routes_named_in, steps_under, written_by
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.authoring.witnesses.cover import Cover, Effort
from ruleloop.authoring.witnesses.formulas import functions_in
from ruleloop.authoring.witnesses.space import Space
from ruleloop.language import Expression, overlaps, show
from ruleloop.ruleset.compiling.graphs import reachable
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import (
    Agent,
    Ask,
    Call,
    Confirm,
    End,
    Forget,
    Reply,
    Reroute,
    Run,
    Step,
    Wait,
    WaitFor,
    While,
    walk,
)

# While a task waits, a message can change any field, or cancel it. A forgotten field may be asked for again.
_WAYS_OUT = (End, Reroute, Ask, Confirm, Forget, Wait, WaitFor, Agent)
_SET_BY_THE_ENGINE = ("task", "message.tags")


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    sure_runs = {name: _first_run(rules, route.do) for name, route in rules.routes.items()}
    named = {
        *routes_named_by_settings(rules),
        *(name for route in rules.routes.values() for name in routes_named_in(route.do)),
    }
    for name, route in rules.routes.items():
        for step in walk(route.do):
            if isinstance(step, While) and (why := _why_endless(rules, step)):
                hint = 'Change what the condition reads inside the loop, or add an "end" step.'
                yield Flaw(step.place, f"Once it starts, this loop cannot end: {why}.", hint)
        run = sure_runs[name]
        if run and name in reachable(run.routes, lambda other: getattr(sure_runs[other], "routes", ())):
            hint = 'Put the step under an "if" that stops being true.'
            yield Flaw(run.place, f"This step always leads back to the route {show(name)}, so it never ends.", hint)
        first = next((step for step in route.do if not _is_fixed_reply(step)), None)
        if isinstance(first, Reroute) and route.when is None and not route.interrupt and name not in named:
            hint = 'Ask for or set a field first, and give the route a "when" that is then false.'
            yield Flaw(first.place, "Nothing has changed, so the same route is picked again and again.", hint)


def _why_endless(rules: Ruleset, loop: While) -> str | None:
    steps, condition = steps_under(rules, loop.do), loop.condition
    if any(_may_leave(rules, step) for step in steps):
        return None
    changed = [*_SET_BY_THE_ENGINE, *(name for step in steps for name in written_by(rules, step))]
    space = Space(rules, [condition])
    if _always_holds(space, condition):
        return "its condition is never false"
    if overlaps(changed, condition.reads) or not space.around(condition):
        return None
    clock = " The clock stands still within a turn." if functions_in(condition.tree) & {"now", "today"} else ""
    return f"no step in it changes what its condition reads.{clock}".removesuffix(".")


def _always_holds(space: Space, condition: Expression) -> bool:
    cover, effort = Cover(space.inside(condition, or_unknown=True)), Effort(2_000)
    return next(cover.outside({}, cover.every, effort), None) is None and not effort.exhausted


def _first_run(rules: Ruleset, block: tuple[Step, ...]) -> Run | None:
    """The sub-task that a block is sure to start, if it comes to one before any way out."""
    for step in block:
        if isinstance(step, Run):
            return None if step.routes[1:] else step
        if any(_may_leave(rules, inner) for inner in steps_under(rules, (step,))):
            break
    return None


def _may_leave(rules: Ruleset, step: Step) -> bool:
    return isinstance(step, _WAYS_OUT) or (isinstance(step, Call) and rules.tools[step.tool].confirm is not None)


def _is_fixed_reply(step: Step) -> bool:
    return isinstance(step, Reply) and all(template.constant for template in step.text.templates.values())


LINT = Lint("endless-loop", _find)
