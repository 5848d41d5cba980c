"""Finds the rules that are not false, without looking at the others."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import Any

from ruleloop.language import Env, EvaluationError, Expression, Facts, Unknown, path_of
from ruleloop.language.closures import DETOURS, Closure
from ruleloop.language.moments import as_date
from ruleloop.rules.fast.columns import Lookup, lookups, mask_of, set_bits
from ruleloop.rules.fast.lanes import LANE_BITS, Lanes, term_reader
from ruleloop.rules.fast.memo import Memo
from ruleloop.rules.fast.plan import Column, Family, Places, Plan

Doubt = Unknown | EvaluationError
Matches = tuple[int, ...]
# A column, ready for use: what `_reader` gives for its subject, and a look-up for each class of value.
_Lookups = tuple[str, Closure, Mapping[type, Lookup]]

_FIRST_BLOCK = 24
# Comparing a rule's clauses with each other takes the square of their number.
_MOST_COMPARED = 32


@dataclass(frozen=True, slots=True)
class Index:
    """Both functions give rules by their positions, in order.

    `glance` gives the true rules if every other is plainly false, or else None.
    `search` always gives them, and with them the rules that are neither true nor false.
    In the fields named in `floats`, `glance` takes a float for the decimal that it prints as.
    """

    glance: Callable[[Facts, Env], Matches | None]
    search: Callable[[Facts, Env], tuple[Matches, dict[int, Doubt]]]
    floats: frozenset[str]


def build_index(
    plans: Sequence[Plan], subject: Callable[[str], Expression], condition: Callable[[int], Expression], first: bool
) -> Index:
    """`subject` compiles a text, and `condition` gives a rule's. With `first`, nothing after a true rule counts."""
    subjects = {text: subject(text) for text in dict.fromkeys(text for plan in plans for text in plan.subjects)}
    runs = [_Run(plan, [subjects[text] for text in plan.subjects], condition, first) for plan in plans]

    def glance(facts: Facts, env: Env) -> Matches | None:
        matches: Matches = ()
        for run in runs:
            more = run.glance(facts, env)
            if more is None or (more and first):
                return more
            matches += more
        return matches

    def search(facts: Facts, env: Env) -> tuple[Matches, dict[int, Doubt]]:
        matches, doubts = [], {}
        for position, truth in (finding for run in runs for finding in run.search(facts, env)):
            if truth is True:
                matches.append(position)
                if first:
                    break
            elif truth is not False:
                doubts[position] = truth
        return tuple(matches), doubts

    fields = {path for subject in subjects.values() if (path := path_of(subject.tree))}
    computed_from = {path for subject in subjects.values() if not path_of(subject.tree) for path in subject.reads}
    floats = frozenset(path for path in fields if not any(f"{path}.".startswith(f"{used}.") for used in computed_from))
    return Index(runs[0].glance if len(runs) == 1 else glance, search, floats)


def outcome_of(expression: Expression, facts: Facts, env: Env) -> Any:
    """What the evaluator alone gives: a value, an `Unknown`, or the `EvaluationError` that it raised."""
    try:
        return expression.interpret(facts, env)
    except EvaluationError as error:
        return error


class _Run:
    """Drops a clause only where the evaluator would find it false, and trusts one only where it would find it true."""

    def __init__(
        self, plan: Plan, subjects: Sequence[Expression], condition: Callable[[int], Expression], first: bool
    ) -> None:
        self._plan, self._subjects, self._condition, self._first = plan, subjects, condition, first
        self._rules, self._count = plan.rules, len(plan.rules)
        self._everything = (1 << self._count) - 1
        self._partial = mask_of(plan.partial, self._count)
        self._one_each = len(set(plan.rules)) == self._count
        self._columns = [(*_reader(subjects[c.subject], c.family), lookups(c, self._count)) for c in plan.columns]
        # Where the first match will do, a subject is worked out only if no earlier rule has passed.
        self._always: list[_Lookups] = []
        self._on_demand: list[tuple[int, _Lookups]] = []
        for column, planned in zip(self._columns, plan.columns, strict=True):
            if first and not plan.sums and not path_of(subjects[planned.subject].tree):
                self._on_demand.append((self._reach(planned), column))
            else:
                self._always.append(column)
        self._on_demand.sort(key=itemgetter(0), reverse=True)
        self._terms = plan.sums and term_reader(plan.sums, [_reader(subjects[n]) for n in plan.sums.subjects])
        self._shortlists = Memo(self._shortlist, lambda alive: alive.bit_count() + self._count // 256)
        self._concerned = cache(self._clauses_that_read)

    def glance(self, facts: Facts, env: Env) -> Matches | None:
        alive = everything = self._everything
        try:
            for name, read, lookup in self._always:
                value = facts.get(name) if name else read(facts, env)
                passing = lookup[type(value)](value)
                alive = passing if alive is everything else alive & passing
            for reach, (_, read, lookup) in self._on_demand:
                if alive.bit_length() > reach:
                    break
                value = read(facts, env)
                alive &= lookup[type(value)](value)
            terms = self._terms and self._terms(facts, env)
        except DETOURS:
            return None
        if not alive:
            return ()
        if terms:
            return self._glance_at_lanes(alive, terms)
        rules, unproven = self._rules, self._partial and alive & self._partial
        if self._first:
            rule = rules[-alive.bit_length()]
            return None if unproven and rules[-unproven.bit_length()] == rule else (rule,)
        if unproven:
            return None
        found, last = [], -1
        while length := alive.bit_length():
            if rules[-length] != last:
                found.append(last := rules[-length])
            alive ^= 1 << length - 1
        return tuple(found)

    def _glance_at_lanes(self, alive: int, terms: list[int]) -> Matches | None:
        for rules, lanes, partial in self._shortlists[alive]:
            if passed := lanes.passing(terms):
                if partial and passed & partial:
                    return None
                if self._first:
                    return (rules[-passed.bit_length() // LANE_BITS],)
                matches = compress(rules, lanes.flags(passed))
                return tuple(matches) if self._one_each else tuple(dict.fromkeys(matches))
        return ()

    def search(self, facts: Facts, env: Env) -> Iterable[tuple[int, bool | Doubt]]:
        """Each rule's truth is told from its surviving clauses where they show it, or else by evaluating the rule."""
        plan = self._plan
        alive, gaps = self._survivors(facts, env)
        truths_by_reads: dict[tuple[int, ...], Unknown | bool | None] = {}

        def truth_of(clause: int) -> Unknown | bool | None:
            reads = plan.reads[clause]
            if reads not in truths_by_reads:
                lacks = [gaps[subject] for subject in reads if subject in gaps]
                truths_by_reads[reads] = None if None in lacks else Unknown.among(lacks) if lacks else True
            return None if clause in plan.partial else truths_by_reads[reads]

        lack_of: Memo[tuple[Places, ...], Unknown] = Memo(lambda alternatives: _lack_of(alternatives, gaps))
        for position, group in groupby(self._clauses(alive), plan.rules.__getitem__):
            survivors = list(group)
            truths = set(map(truth_of, survivors))
            truth = True if True in truths else next(iter(truths))
            if truth is None or None in truths or (len(truths) > 1 and len(survivors) > _MOST_COMPARED):
                yield position, self._evaluate(position, facts, env)
            elif truth is True or len(truths) == 1:
                yield position, truth
            else:
                yield position, lack_of[tuple(map(plan.places.__getitem__, survivors))]

    def _survivors(self, facts: Facts, env: Env) -> tuple[int, Mapping[int, Unknown | None]]:
        """The clauses that nothing drops, and the subjects that could not be used: None for one that may be an error.

        An unknown subject drops no clause. An error also keeps other subjects from dropping the clauses that read it.
        """
        alive = self._everything
        gaps: dict[int, Unknown | None] = {}
        for (_, read, lookup), column in zip(self._columns, self._plan.columns, strict=True):
            try:
                value = read(facts, env)
                alive &= lookup[type(value)](value)
            except DETOURS:
                outcome = outcome_of(self._subjects[column.subject], facts, env)
                gaps[column.subject] = outcome if isinstance(outcome, Unknown) else None
        if self._terms and self._plan.sums:
            try:
                terms = self._terms(facts, env)
            except DETOURS:
                gaps.update(dict.fromkeys(self._plan.sums.subjects))
            else:
                blocks = (lanes for _, lanes, _ in self._shortlists[alive])
                passing = (compress(lanes.clauses, lanes.flags(lanes.passing(terms))) for lanes in blocks)
                alive = mask_of(chain.from_iterable(passing), self._count)
        for subject, gap in gaps.items():
            if gap is None:
                alive |= self._concerned(subject)
        return alive, gaps

    def _evaluate(self, position: int, facts: Facts, env: Env) -> bool | Doubt:
        try:
            truth: bool | Doubt = self._condition(position).evaluate(facts, env)
        except EvaluationError as error:
            return error
        return truth

    def _clauses(self, alive: int) -> Iterable[int]:
        return map((self._count - 1).__sub__, set_bits(alive))

    def _reach(self, column: Column) -> int:
        """How many clauses there are from the first rule that reads a column to the end."""
        return self._count - bisect_left(self._rules, self._rules[min(column.clauses)])

    def _clauses_that_read(self, subject: int) -> int:
        return mask_of((clause for clause, reads in enumerate(self._plan.reads) if subject in reads), self._count)

    def _shortlist(self, alive: int) -> list[tuple[list[int], Lanes, int]]:
        """The clauses that the columns leave, in blocks. Each has its rules, its lanes, and those that are partial."""
        assert self._plan.sums
        blocks = (Lanes.pack(self._plan.sums, block) for block in self._blocks(alive))
        return [([self._rules[at] for at in lanes.clauses], lanes, lanes.of(self._plan.partial)) for lanes in blocks]

    def _blocks(self, alive: int) -> Iterator[list[int]]:
        """One, unless the first match will do: then an early one spares the rest. No rule is cut in two."""
        block: list[int] = []
        size = _FIRST_BLOCK
        for _, of_rule in groupby(self._clauses(alive), self._rules.__getitem__):
            if self._first and len(block) >= size:
                yield block
                block, size = [], 4 * size
            block += of_rule
        yield block


def _lack_of(alternatives: Iterable[Places], gaps: Mapping[int, Unknown | None]) -> Unknown:
    """What a rule lacks, given its clauses that are unknown.

    One that waits for all that another does, and more, has no say: `(a OR b) AND c` lacks only `c` if `b` is true.
    """
    waits = {frozenset((place, subject) for place, subject in places if subject in gaps) for places in alternatives}
    decisive = {part for wait in waits if not any(other < wait for other in waits) for part in wait}
    return Unknown.among(gaps[subject] for _, subject in sorted(decisive))


def _reader(subject: Expression, family: Family = "number") -> tuple[str, Closure]:
    """The subject's name if it can be taken straight from the facts, and a closure in any case."""
    read = subject.closure or subject.interpret
    if family != "date" or subject.type.kind == "date":
        path = path_of(subject.tree) or ""
        return "" if "." in path else path, read

    def read_day(facts: Facts, env: Env) -> Any:
        value = read(facts, env)
        return as_date(value, env.zone) if type(value) is datetime else value

    return "", read_day
