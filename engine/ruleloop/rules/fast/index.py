"""Finds the rules that are not false, without looking at the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import compress, groupby
from types import MappingProxyType
from typing import Any

from ruleloop.language import Env, EvaluationError, Expression, Facts, Unknown
from ruleloop.language.moments import as_date
from ruleloop.rules.fast.closures import DETOURS, Closure, closure_of, outcome_of
from ruleloop.rules.fast.columns import lookups, mask_of, set_bits
from ruleloop.rules.fast.lanes import Terms, pack, term_reader
from ruleloop.rules.fast.memo import Memo
from ruleloop.rules.fast.plan import Column, Plan

Doubt = Unknown | EvaluationError
# The positions of the true rules, and those of the rules that are neither true nor false, each in order.
Found = tuple[tuple[int, ...], Mapping[int, Doubt]]
Search = Callable[[Facts, Env], Found]

NO_DOUBTS: Mapping[int, Doubt] = MappingProxyType({})


def searcher(
    plans: Sequence[Plan],
    compile_subject: Callable[[str], Expression],
    condition: Callable[[int], Expression],
    first: bool,
) -> Search:
    """`condition` gives the condition of the rule at a position. With `first`, a search ends at the first true rule."""
    compile_subject = cache(compile_subject)
    indexes = [Index(plan, list(map(compile_subject, plan.subjects)), condition, first) for plan in plans]

    def search_each(facts: Facts, env: Env) -> Found:
        matches: tuple[int, ...] = ()
        doubts: dict[int, Doubt] = {}
        for index in indexes:
            more_matches, more_doubts = index.search(facts, env)
            matches += more_matches
            if more_doubts:
                doubts.update(more_doubts)
            if first and matches:
                break
        return matches, doubts

    return indexes[0].search if len(indexes) == 1 else search_each


class Index:
    """Drops a clause only where the evaluator would find it false, and trusts one only where it would find it true."""

    def __init__(
        self, plan: Plan, subjects: Sequence[Expression], condition: Callable[[int], Expression], first: bool
    ) -> None:
        self._plan, self._subjects, self._condition, self._first = plan, subjects, condition, first
        self._count = count = len(plan.rules)
        self._everything = (1 << count) - 1
        self._columns = [(_reader(subjects[c.subject], c), lookups(c, count), c) for c in plan.columns]
        self._terms = plan.sums and term_reader(plan.sums, [closure_of(subjects[n]) for n in plan.sums.subjects])
        self._one_each = len(set(plan.rules)) == count
        self._shortlists = Memo(self._shortlist, lambda alive: alive.bit_count() + count // 256)
        self._closure = cache(lambda position: closure_of(condition(position)))
        self._concerned = cache(lambda n: mask_of((c for c, read in enumerate(plan.reads) if n in read), count))

    def search(self, facts: Facts, env: Env) -> Found:
        """The common case, where every subject has a value of the expected kind."""
        alive = self._everything
        try:
            for read, lookup, _ in self._columns:
                value = read(facts, env)
                alive &= lookup[type(value)](value)
            terms = self._terms and self._terms(facts, env)
        except DETOURS:
            return self._search_with_gaps(facts, env)
        if not alive:
            return (), NO_DOUBTS
        plan = self._plan
        if terms:
            clauses, rules, passing = self._shortlists[alive]
            passed = passing(terms)
            if plan.partial and not plan.partial.isdisjoint(compress(clauses, passed)):
                return self._confirm(compress(clauses, passed), {}, facts, env)
            if self._first:
                place = passed.find(0x80)
                return (rules[place],) if place >= 0 else (), NO_DOUBTS
            matches = compress(rules, passed)
            return tuple(matches if self._one_each else dict.fromkeys(matches)), NO_DOUBTS
        if plan.partial:
            return self._confirm(self._clauses(alive), {}, facts, env)
        if self._first:
            return (plan.rules[-alive.bit_length()],), NO_DOUBTS
        found: list[int] = []
        while alive:
            length = alive.bit_length()
            found.append(plan.rules[-length])
            alive ^= 1 << length - 1
        return tuple(found if self._one_each else dict.fromkeys(found)), NO_DOUBTS

    def _search_with_gaps(self, facts: Facts, env: Env) -> Found:
        """A subject that is unknown drops no clause. One that is an error also keeps others from dropping its own."""
        alive = self._everything
        gaps: dict[int, Unknown | None] = {}
        for read, lookup, column in self._columns:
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
                clauses, _, passing = self._shortlists[alive]
                alive = mask_of(compress(clauses, passing(terms)), self._count)
        for subject, gap in gaps.items():
            if gap is None:
                alive |= self._concerned(subject)
        return self._confirm(self._clauses(alive), gaps, facts, env)

    def _confirm(self, clauses: Iterable[int], gaps: Mapping[int, Unknown | None], facts: Facts, env: Env) -> Found:
        """Tell each rule's truth from its surviving clauses where they show it, or else evaluate the rule."""
        plan = self._plan
        lacks = cache(lambda reads: _lack([gaps[subject] for subject in reads if subject in gaps])) if gaps else None
        matches: list[int] = []
        doubts: dict[int, Doubt] = {}
        for position, survivors in groupby(clauses, plan.rules.__getitem__):
            truths = {None if c in plan.partial else lacks(plan.reads[c]) if lacks else True for c in survivors}
            truth: Any = True if True in truths and None not in truths else truths.pop()
            if truth is None or (truths and truth is not True):
                truth = self._evaluate(position, facts, env)
            if truth is True:
                matches.append(position)
                if self._first:
                    break
            elif truth is not False:
                doubts[position] = truth
        return tuple(matches), doubts

    def _evaluate(self, position: int, facts: Facts, env: Env) -> bool | Doubt:
        try:
            truth: bool | Doubt | None = self._closure(position)(facts, env)
        except DETOURS:
            truth = None
        return truth if isinstance(truth, (bool, Unknown)) else outcome_of(self._condition(position), facts, env)

    def _clauses(self, alive: int) -> Iterable[int]:
        return map((self._count - 1).__sub__, set_bits(alive))

    def _shortlist(self, alive: int) -> tuple[list[int], list[int], Callable[[Terms], bytes]]:
        """The clauses that the columns leave, their rules, and lanes for them alone."""
        assert self._plan.sums
        clauses = list(self._clauses(alive))
        return clauses, [self._plan.rules[clause] for clause in clauses], pack(self._plan.sums, clauses)


def _reader(subject: Expression, column: Column) -> Closure:
    read = closure_of(subject)
    if column.family != "date" or subject.type.kind == "date":
        return read

    def read_day(facts: Facts, env: Env) -> Any:
        value = read(facts, env)
        return as_date(value, env.zone) if type(value) is datetime else value

    return read_day


def _lack(gaps: list[Unknown | None]) -> Unknown | bool | None:
    """The truth of a clause that nothing has dropped, given its subjects' gaps. None if it must be evaluated."""
    if None in gaps:
        return None
    return Unknown.among(gaps) if gaps else True
