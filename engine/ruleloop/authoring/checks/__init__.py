"""Finds what is likely to be a mistake in a ruleset that loads. Where a lint cannot tell, it says nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from typing import Any

from ruleloop.authoring.checks.lints import LINTS
from ruleloop.authoring.checks.review import Lint, Review
from ruleloop.authoring.checks.silence import Lines
from ruleloop.authoring.locks import check_lock, load_for_review
from ruleloop.authoring.witnesses import PlainFacts
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.ruleset.model import Ruleset

# One habit can fault every row of a table.
MOST_OF_A_KIND = 100


@dataclass(frozen=True, slots=True)
class Finding(Diagnostic):
    """A warning. Its `witness` is facts that were run, and showed it."""

    witness: PlainFacts | None = field(default=None, compare=False)

    def to_json(self) -> dict[str, Any]:
        return Diagnostic.to_json(self) | ({} if self.witness is None else {"witness": self.witness})


def diagnose(path: str | PathLike[str], plugins: Iterable[object] = ()) -> list[Diagnostic]:
    """A ruleset's errors, or its warnings if it has none."""
    try:
        rules = load_for_review(path, plugins)
        from_lock = check_lock(rules)
    except RulesetError as error:
        return error.diagnostics
    if any(each.severity == "error" for each in from_lock):
        return from_lock
    return [*from_lock, *find_warnings(rules)]


def find_warnings(rules: Ruleset) -> list[Finding]:
    review = Review(rules)
    lines = Lines(review)
    found = []
    for lint in LINTS:
        own = list(islice(_findings(lint, review, lines), MOST_OF_A_KIND + 1))
        if own[MOST_OF_A_KIND:]:
            own[-2:] = [replace(own[-2], hint=f"{own[-2].hint} There are more of these than are listed.")]
        found += own
    return sorted(dict.fromkeys(found), key=lambda finding: finding.place)


def _findings(lint: Lint, review: Review, lines: Lines) -> Iterator[Finding]:
    for flaw in lint.find(review):
        if lint.code not in lines.silenced_at(flaw.place):
            source = lines.source_at(flaw.place)
            yield Finding(lint.code, flaw.message, flaw.hint, flaw.place, source, "warning", flaw.witness)
