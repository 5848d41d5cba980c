"""Pairs rulesets with their test files, and runs each pair."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ruleloop.authoring.locks import load_for_review
from ruleloop.authoring.paths import find_rulesets, find_test_files
from ruleloop.authoring.trials.coverage import Target, measure
from ruleloop.authoring.trials.mutation import Fate, mutate
from ruleloop.authoring.trials.reading import read_trials
from ruleloop.authoring.trials.running import Result, run_trials
from ruleloop.diagnostics import Diagnostic, RulesetError
from ruleloop.errors import RuleloopError
from ruleloop.files import Folder
from ruleloop.runtime.choosing.offline import encoder_notes

_TEST = ".test"


@dataclass(frozen=True, slots=True)
class Suite:
    """The file of `tests` need not exist."""

    ruleset: Path
    tests: Path

    @classmethod
    def of(cls, file: Path) -> Suite:
        """From either file. Raises RuleloopError if there is no ruleset."""
        name = file.stem.removesuffix(_TEST)
        ruleset = file.with_stem(name) if name else file
        if not ruleset.is_file():
            raise RuleloopError(f"There is no {ruleset}. Tests lie in NAME.test.yaml, beside the NAME.yaml they test.")
        return cls(ruleset, ruleset.with_stem(name + _TEST))


@dataclass(frozen=True, slots=True)
class Findings:
    """With `errors`, nothing ran. Mutants are tried only if every trial passes."""

    suite: Suite
    errors: Sequence[Diagnostic] = ()
    results: Sequence[Result] = ()
    targets: Sequence[Target] = ()
    fates: Sequence[Fate] = ()
    notes: Sequence[str] = ()


def find_suites(paths: Sequence[Path]) -> list[Suite]:
    """A test file that a renamed ruleset has left behind is an error, so that no test is lost unseen."""
    suites = map(Suite.of, [*find_rulesets(paths), *find_test_files(paths)])
    return sorted({suite.tests.resolve(): suite for suite in suites}.values(), key=lambda suite: suite.tests)


def run_suite(suite: Suite, plugins: Iterable[object], now: datetime, *, coverage: bool, mutants: bool) -> Findings:
    try:
        rules = load_for_review(suite.ruleset, plugins)
        files = Folder(suite.tests.parent)
        trials = read_trials(rules, files, suite.tests.name, now) if suite.tests.exists() else []
    except RulesetError as error:
        return Findings(suite, error.diagnostics)
    results = list(run_trials(rules, trials))
    targets = measure(rules, results) if coverage else []
    fates = list(mutate(rules, results)) if mutants and not any(result.failure for result in results) else []
    return Findings(suite, (), results, targets, fates, encoder_notes(rules))
