"""A rule whose condition no facts can meet."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.language import show

_HINT = "Look for an AND that should be OR, or a < or > that is the wrong way round."


def _find(review: Review) -> Iterator[Flaw]:
    for study in review.tables:
        for position, regions in enumerate(study.regions):
            if not regions:
                rule = study.table.rules[position]
                preset = [show(path) for path in rule.when.reads if path in review.rules.facts.defaults]
                hint = _HINT + (f' Mind the "default" or "value" of {", ".join(preset)}.' if preset else "")
                yield Flaw(rule.place, f"{show(rule.name)} can never be true, whatever the facts.", hint)


LINT = Lint("never-true", _find)
