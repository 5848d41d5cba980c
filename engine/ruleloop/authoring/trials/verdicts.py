"""Adds up what the suites found, in the terms that every format reports."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ruleloop.authoring.reports import Case
from ruleloop.authoring.trials.coverage import Target
from ruleloop.authoring.trials.matching import spell
from ruleloop.authoring.trials.mutation import Fate
from ruleloop.authoring.trials.suites import Findings
from ruleloop.authoring.trials.telling import Witness
from ruleloop.diagnostics import Diagnostic, Place
from ruleloop.language import to_plain

_PLURALS = {"rule": "rules", "route": "routes", "branch": "branches"}


@dataclass(frozen=True)
class Verdict:
    """Each ruleset must reach the `minimum` coverage by itself."""

    findings: Sequence[Findings]
    minimum: float = 0.0

    @cached_property
    def cases(self) -> list[Case]:
        return [
            Case(
                str(found.suite.tests),
                result.trial.name,
                (result.failure or result.trial).place,
                result.failure and result.failure.message,
                result.seconds,
            )
            for found in self.findings
            for result in found.results
        ]

    @property
    def failed(self) -> list[Case]:
        return [case for case in self.cases if case.failure]

    @property
    def errors(self) -> list[Diagnostic]:
        return [error for found in self.findings for error in found.errors]

    @property
    def shortfalls(self) -> list[Diagnostic]:
        return [
            Diagnostic(
                "low-coverage",
                f"The tests reach {_percent(found.targets):g}% of this ruleset. The minimum is {self.minimum:g}%.",
                f"Add tests to {found.suite.tests} for what is not reached.",
                Place(str(found.suite.ruleset)),
            )
            for found in self.findings
            if _percent(found.targets) < self.minimum
        ]

    @property
    def warnings(self) -> list[Diagnostic]:
        unreached = (
            Diagnostic("not-reached", f"No test reaches {target.what}.", "", target.place, severity="warning")
            for target in self._targets
            if not target.reached
        )
        return [*unreached, *(_unnoticed(fate, fate.witness) for fate in self._fates if fate.witness)]

    @property
    def summary(self) -> str:
        return "\n".join(self._summary_lines())

    def to_json(self) -> dict[str, Any]:
        report = {
            "passed": len(self.cases) - len(self.failed),
            "failed": len(self.failed),
            "tests": [
                {"name": case.name, **_where(case.place), "passed": not case.failure, "failure": case.failure}
                for case in self.cases
            ],
            "errors": [error.to_json() for error in (*self.errors, *self.shortfalls)],
        }
        if targets := self._targets:
            missed = [{"kind": t.kind, "what": t.what, **_where(t.place)} for t in targets if not t.reached]
            report["coverage"] = {"percent": _percent(targets), "total": len(targets), "not_reached": missed}
        if fates := self._fates:
            report["mutants"] = {
                "total": len(fates),
                "noticed": sum(fate.noticed for fate in fates),
                "unnoticed": [_fate_json(fate) for fate in fates if fate.witness],
                "no_facts_found": [_fate_json(fate) for fate in fates if not (fate.noticed or fate.witness)],
            }
        return report

    @property
    def _targets(self) -> list[Target]:
        return [target for found in self.findings for target in found.targets]

    @property
    def _fates(self) -> list[Fate]:
        return [fate for found in self.findings for fate in found.fates]

    def _summary_lines(self) -> Iterator[str]:
        if targets := self._targets:
            kinds = {plural: [t.reached for t in targets if t.kind == kind] for kind, plural in _PLURALS.items()}
            counts = (f"{plural} {sum(reached)}/{len(reached)}" for plural, reached in kinds.items() if reached)
            yield f"Coverage: {_percent(targets):g}% ({', '.join(counts)})."
        if fates := self._fates:
            noticed, gaps = sum(fate.noticed for fate in fates), sum(fate.witness is not None for fate in fates)
            rest = len(fates) - noticed - gaps
            unexplained = f", {rest} with no facts found that they would change" if rest else ""
            yield f"Mutants: {noticed} noticed, {gaps} unnoticed{unexplained}."
        unread = sum(bool(found.errors) for found in self.findings)
        not_run = f" The tests of {unread} ruleset{'s' * (unread > 1)} could not run." if unread else ""
        yield f"{len(self.cases) - len(self.failed)} passed, {len(self.failed)} failed.{not_run}"


def _percent(targets: Sequence[Target]) -> float:
    """Rounded down, so that 100 means all."""
    return math.floor(1000 * sum(target.reached for target in targets) / len(targets)) / 10 if targets else 100.0


def _unnoticed(fate: Fate, witness: Witness) -> Diagnostic:
    message = f"No test notices if `{fate.mutant.was}` becomes `{fate.mutant.becomes}`, in {fate.owner}."
    when = f" and now: {spell(witness.now)}" if witness.now else ""
    how = "fields:" if witness.can_be_sent else "a conversation that comes here with"
    hint = f"Test it with {how} {spell(witness.fields)}{when}. That gives {witness.original}, "
    return Diagnostic("not-noticed", message, f"{hint}and would give {witness.mutant}.", fate.place, severity="warning")


def _fate_json(fate: Fate) -> dict[str, Any]:
    change = {"in": fate.owner, **_where(fate.place), "was": fate.mutant.was, "becomes": fate.mutant.becomes}
    if witness := fate.witness:
        facts = {"fields": to_plain(witness.fields), "now": to_plain(witness.now)}
        return change | facts | {"gives": witness.original, "would_give": witness.mutant}
    return change


def _where(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line}
