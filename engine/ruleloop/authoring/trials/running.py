"""Runs trials."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from ruleloop.authoring.trials.conversations import converse
from ruleloop.authoring.trials.haste import HastyLoop
from ruleloop.authoring.trials.matching import differences
from ruleloop.authoring.trials.model import Conversation, DecisionTrial, Failure, ScanTrial, Trial
from ruleloop.authoring.trials.probes import Probe, probed
from ruleloop.authoring.trials.stage import Stage
from ruleloop.errors import MessageError
from ruleloop.language import Env, Misfit
from ruleloop.rules.tables import Decision
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.events import Event


@dataclass(frozen=True)
class Result:
    trial: Trial
    failure: Failure | None
    seconds: float
    events: tuple[Event, ...]
    probes: tuple[Probe, ...]


def run_trials(rules: Ruleset, trials: Iterable[Trial]) -> Iterator[Result]:
    probes: list[Probe] = []
    stage = Stage(probed(rules, probes.append))
    for trial in trials:
        events: list[Event] = []
        started = time.perf_counter()
        failure = _failure(stage, trial, events, explain=True)
        yield Result(trial, failure, time.perf_counter() - started, tuple(events), tuple(probes))
        probes.clear()


def passes(rules: Ruleset, trial: Trial) -> bool:
    return _failure(Stage(rules), trial, [], explain=False) is None


def _failure(stage: Stage, trial: Trial, events: list[Event], *, explain: bool) -> Failure | None:
    match trial:
        case Conversation():
            # To explain a decision is to try its rules one by one, so only a trial that fails is run that way.
            failure = _converse(stage, trial, events, explain=False)
            return (failure and explain and _converse(stage, trial, [], explain=True)) or failure
        case DecisionTrial():
            wrong = list(_decide(stage.rules, trial, explain))
        case _:
            assert isinstance(trial, ScanTrial)
            wrong = list(_scan(stage.rules, trial))
    return Failure(trial.place, "\n".join(wrong)) if wrong else None


def _converse(stage: Stage, trial: Conversation, events: list[Event], *, explain: bool) -> Failure | None:
    with asyncio.Runner(loop_factory=HastyLoop) as runner:
        return runner.run(converse(stage, trial, events, explain=explain))


def _decide(rules: Ruleset, trial: DecisionTrial, explain: bool) -> Iterator[str]:
    """A decision that was not made never passes for want of being asked about."""
    decision = _consult(rules, trial)
    got = {"status": decision.status, "value": decision.exact, "rules": decision.rules, "missing": decision.missing}
    wrong = list(differences(trial.expect, got, rules.zone))
    if decision.status == "error" and "status" not in trial.expect:
        wrong.insert(0, "The decision is an error.")
    elif decision.status == "undecided" and not {"status", "missing"} & trial.expect.keys():
        wrong.insert(0, f"The decision is undecided: it needs {', '.join(decision.missing)}.")
    yield from wrong
    if wrong and explain:
        yield f"\n{_consult(rules, trial, explain=True).explanation}"


def _consult(rules: Ruleset, trial: DecisionTrial, *, explain: bool = False) -> Decision:
    """`Ruleset.decide` goes straight to a table's index, past any probe or mutant. This goes as a step does."""
    table = rules.tables[trial.table]
    try:
        facts = rules.facts.reader_of(table.reads)(trial.fields, rules.zone)
    except Misfit as misfit:
        return Decision("error", error=str(misfit), explanation=str(misfit))
    return table.decide(facts, Env(trial.now, rules.zone, partial(rules.facts.source, trial.fields)), explain)


def _scan(rules: Ruleset, trial: ScanTrial) -> Iterator[str]:
    try:
        scan = rules.scan(trial.text)
    except MessageError as error:
        yield str(error)
        return
    if wrong := list(differences(trial.expect, scan.to_json() | {"tags": list(scan.tags)}, rules.zone)):
        hits = [f'{hit.filter} hits "{trial.text[hit.start : hit.end]}" at {hit.start}' for hit in scan.hits]
        yield from (*wrong, "", *(hits or ["No filter hits."]))
