"""A declared field that nothing reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ruleloop.authoring.checks.flow import expressions_in
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import overlaps, show
from ruleloop.ruleset.compiling.names import root_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Agent, Ask, Generate, walk


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    reads = defaultdict(set)
    for path in (*_reads(rules), *_shown_to_models(review)):
        reads[root_of(path)].add(path)
    for name, field in rules.fields.items():
        # The keys of a result are declared to check what arrives, whether or not each is read.
        used = root_of(name) in rules.results or overlaps([name], reads[root_of(name)])
        # A field may be there only to hide what it extracts.
        if not used and not (field.mask and field.extract):
            hint = "Use it in a condition, a reply or a call, or remove it."
            yield Flaw(field.place, f"Nothing reads the field {show(name)}.", hint)


def _reads(rules: Ruleset) -> Iterator[str]:
    steps = [step for route in rules.routes.values() for step in walk(route.do)]
    whens = [route.when for route in rules.routes.values()]
    parts = [steps, whens, rules.fields, rules.tools, rules.documents, rules.block_replies, rules.phrases.says]
    for expression in expressions_in(parts):
        yield from expression.reads
    yield from (field.memory.per for field in rules.fields.values() if field.memory and field.memory.per)
    for table in rules.tables.values():
        yield from table.reads
    for tool in rules.tools.values():
        yield from tool.contract.required
    # An answer may be meant for the person who takes over.
    yield from (step.field for step in steps if isinstance(step, Ask))


def _shown_to_models(review: Review) -> Iterator[str]:
    routes = review.rules.routes
    askers = {name for name in routes if any(isinstance(step, Generate | Agent) for step in walk(routes[name].do))}
    for name, field in review.rules.fields.items():
        if (askers or "llm" in review.routers) if field.visible_to is None else askers.intersection(field.visible_to):
            yield name


LINT = Lint("unused-field", _find)
