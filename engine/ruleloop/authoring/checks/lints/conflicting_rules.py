"""Under `hit: unique`, two rules that can both match and give different answers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import islice

from ruleloop.authoring.checks.review import Flaw, Lint, Review, in_words
from ruleloop.authoring.witnesses import PlainFacts
from ruleloop.authoring.witnesses.cover import Effort, positions
from ruleloop.authoring.witnesses.space import Box, overlap
from ruleloop.authoring.witnesses.tables import Layers, TableSpace
from ruleloop.language import Unknown, show
from ruleloop.rules.policies import same

_RIVALS = 6
_HINT = 'Narrow one of them, or write "hit: first" if the upper rule should win.'


def _find(review: Review) -> Iterator[Flaw]:
    for study in review.tables:
        if study.table.hit == "unique":
            yield from _conflicts(study)


def _conflicts(study: TableSpace) -> Iterator[Flaw]:
    layers, effort = Layers(study.regions), Effort(15_000 + 10 * len(study.conditions))
    agreeing = cache(lambda answer: layers.of(study.by_answer[answer]))

    def flaws_of(position: int) -> Iterator[Flaw | None]:
        for region in study.regions[position]:
            if rivals := layers.cover.meeting(region, layers.before(position)):
                for box in islice(positions(rivals & ~agreeing(study.answers[position])), _RIVALS):
                    shared = overlap(region, layers.cover.boxes[box]) or {}
                    yield _confirmed(study, layers.owners[box], position, shared, effort)

    for position in range(len(study.conditions)):
        if not effort.exhausted:
            yield from islice(filter(None, flaws_of(position)), 1)


def _confirmed(study: TableSpace, upper: int, lower: int, box: Box, effort: Effort) -> Flaw | None:
    pair = study.table.rules[upper], study.table.rules[lower]

    def disagree(facts: PlainFacts) -> bool:
        effort.spend(10)
        if not all(study.maker.outcome(rule.when, facts) is True for rule in pair):
            return False
        answers = [study.maker.outcome(rule.then, facts) for rule in pair]
        return not any(isinstance(answer, Unknown | Exception) for answer in answers) and not same(*answers)

    for facts, decision in study.runs(box, effort, disagree):
        if decision.status == "error":
            names = " and ".join(show(rule.name) for rule in pair)
            message = f'{names} both match {in_words(study, facts)} and disagree, which "hit: unique" makes an error.'
            return Flaw(pair[1].place, message, _HINT, facts)
    return None


LINT = Lint("conflicting-rules", _find)
