"""A declared field that nothing reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ruleloop.authoring.checks.flow import expressions_in, touch
from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import show
from ruleloop.ruleset.compiling.names import root_of
from ruleloop.ruleset.model import Ruleset
from ruleloop.ruleset.steps import Ask, walk


def _find(review: Review) -> Iterator[Flaw]:
    rules = review.rules
    reads = defaultdict(set)
    for path in _reads(rules):
        reads[root_of(path)].add(path)
    for name, field in rules.fields.items():
        # The keys of a result are declared to check what arrives, whether or not each is read.
        used = root_of(name) in rules.results or any(touch(name, path) for path in reads[root_of(name)])
        if not used:
            hint = "Use it in a condition, a reply or a call, or remove it."
            yield Flaw(field.place, f"Nothing reads the field {show(name)}.", hint)


def _reads(rules: Ruleset) -> Iterator[str]:
    steps = [step for route in rules.routes.values() for step in walk(route.do)]
    whens = [route.when for route in rules.routes.values()]
    for expression in expressions_in(
        [steps, whens, rules.fields, rules.tools, rules.block_replies, rules.phrases.says]
    ):
        yield from expression.reads
    for table in rules.tables.values():
        yield from table.reads
    for tool in rules.tools.values():
        yield from tool.contract.required
    # An answer may be meant for the person who takes over.
    yield from (step.field for step in steps if isinstance(step, Ask))


LINT = Lint("unused-field", _find)
