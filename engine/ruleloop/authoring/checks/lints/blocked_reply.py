"""A reply or question whose own words an output filter blocks."""

from __future__ import annotations

from collections.abc import Iterator

from ruleloop.authoring.checks.review import Flaw, Lint, Review
from ruleloop.diagnostics import Place
from ruleloop.language import Template, show
from ruleloop.ruleset.steps import Confirm, Reply, Wording, walk

# The filter must block it whatever stands in the braces.
_FILLINGS = ("x", "7", "好", "")


def _find(review: Review) -> Iterator[Flaw]:
    filters = review.rules.output_filters
    for place, wording in _wordings(review) if filters else ():
        for template in wording.templates.values():
            texts = [_filled(template, filling) for filling in _FILLINGS]
            scans = [filters.scan(text) for text in texts]
            if all(scan.blocked for scan in scans):
                hit = next(hit for hit in scans[0].hits if hit.filter == scans[0].blocked_by)
                message = f"The filter {show(hit.filter)} would block this for {show(texts[0][hit.start : hit.end])}."
                yield Flaw(place, message, "The user would never see it. Reword it, or narrow the filter.")


def _wordings(review: Review) -> Iterator[tuple[Place, Wording]]:
    rules = review.rules
    for name, field in rules.fields.items():
        if field.ask:
            yield review.entries["fields"][name]["ask"].key_place, field.ask
    for name, tool in rules.tools.items():
        if tool.confirm:
            yield review.entries["tools"][name]["confirm"].key_place, tool.confirm
        yield from ((each.place, each.otherwise) for each in tool.requires if each.otherwise)
    for step in (step for route in rules.routes.values() for step in walk(route.do)):
        if isinstance(step, Reply | Confirm):
            yield step.place, step.text if isinstance(step, Reply) else step.question


def _filled(template: Template, filling: str) -> str:
    text: str = template.source
    for expression in template.expressions:
        text = text.replace(f"{{{expression.text}}}", filling)
    return text.replace("{{", "{").replace("}}", "}")


LINT = Lint("blocked-reply", _find)
