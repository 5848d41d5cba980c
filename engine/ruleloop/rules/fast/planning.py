"""Decides how each part of each condition is to be tested: in a column, in a lane, or with its whole rule."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, islice

from ruleloop.language import Expression, path_of
from ruleloop.rules.fast.clauses import Atom, Clause, Operator, clauses_of, comparison
from ruleloop.rules.fast.columns import Test, plan_column
from ruleloop.rules.fast.pieces import Link, cases_of, is_indivisible, number
from ruleloop.rules.fast.plan import Family, Plan, Sums
from ruleloop.rules.fast.polynomials import Difference, Term, difference_of

# An index's memory grows with the square of its clauses, so a longer table is cut into runs with an index each.
_CLAUSES_IN_A_RUN = 24_000
# A subject other than a field is worked out for every decision, so it must be one that several rules share.
_SHARED_BY = 4
_MOST_SHARED = 16
# Unless it opens a clause: then nothing could have spared the work.
_MOST_OPENING = 512
_MOST_SUMMED = 12
_MOST_LANES_FOR_A_CLAUSE = 16

# `(sign, margin)` stands for `sign * difference - margin >= 0`, between whole numbers.
Bound = tuple[int, int]
_ABOVE, _BELOW, _TIE = ((1, 1),), ((-1, 1),), ((1, 0), (-1, 0))
_WAYS_TO_HOLD: Mapping[Operator | None, Sequence[tuple[Bound, ...]]] = {
    ast.Gt: [_ABOVE],
    ast.GtE: [((1, 0),)],
    ast.Lt: [_BELOW],
    ast.LtE: [((-1, 0),)],
    ast.Eq: [_TIE],
    ast.NotEq: [_ABOVE, _BELOW],
}


@dataclass(frozen=True, slots=True)
class _Draft:
    """A clause, sorted. It `can_fail` if what it leaves out may be an error."""

    tests: tuple[Atom, ...] = ()
    bounds: tuple[tuple[Difference, Bound], ...] = ()
    reads: tuple[str, ...] = ()
    partial: bool = False
    can_fail: bool = False


@dataclass(slots=True)
class _Sorter:
    """`shared` and `opening` are the computed subjects that get a column. `summed` are those given to lanes so far."""

    shared: set[str]
    opening: set[str] = field(default_factory=set)
    summed: dict[str, None] = field(default_factory=dict)

    def sort(self, clause: Clause) -> list[_Draft]:
        drafts: list[_Draft] = [_Draft()]
        detours: list[_Draft] = []
        for atom in clause:
            if atom.is_field or atom.subject in self.shared or (atom is clause[0] and self._opens(atom)):
                drafts = [_tested(draft, atom) for draft in drafts]
            elif split := self._by_cases(atom, drafts):
                drafts, detours = split[0], [*detours, *split[1]]
            elif len(drafts) < _MOST_LANES_FOR_A_CLAUSE and (difference := self._difference(atom)):
                drafts = [way for draft in drafts for way in _bounded(draft, atom.op, difference)]
            elif atom.can_fail:
                # An error here stands even if what follows is false, so what follows must not drop the rule.
                return [*detours, *(replace(draft, partial=True, can_fail=True) for draft in drafts)]
            else:
                drafts = [replace(draft, partial=True) for draft in drafts]
        return [*detours, *drafts]

    def _opens(self, atom: Atom) -> bool:
        """Whether a clause's first atom gets a column, as `n % 7 = 1` does, of which lanes could make nothing."""
        if atom.subject not in self.opening and len(self.opening) < _MOST_OPENING and is_indivisible(atom):
            self.opening.add(atom.subject)
        return atom.subject in self.opening

    def _by_cases(self, atom: Atom, drafts: list[_Draft]) -> tuple[list[_Draft], list[_Draft]] | None:
        """The drafts that go on, and detours: those that hand the rule to the evaluator if a divisor is 0 or less."""
        cases = cases_of(atom) if atom.op in _WAYS_TO_HOLD else None
        if not cases:
            return None
        checks = [Link(divisor, ast.LtE, number(0)) for divisor in cases.divisors]
        differences: dict[Link, Difference] = {}
        for link in chain(checks, *cases.ways):
            if not (found := difference_of(replace(atom, sides=(link.left, link.right)))):
                return None
            differences[link] = replace(found, divides=found.divides or link.divides)

        def linked(drafts: list[_Draft], link: Link) -> list[_Draft]:
            if link in checks and path_of(link.left):
                return [_tested(draft, comparison(link.left, link.op, link.right, True, atom.text)) for draft in drafts]
            ways = (way for draft in drafts for way in _bounded(draft, link.op, differences[link]))
            return list(islice(ways, _MOST_LANES_FOR_A_CLAUSE + 1))

        going_on = [draft for way in cases.ways for draft in reduce(linked, way, drafts)]
        if len(going_on) > _MOST_LANES_FOR_A_CLAUSE or not self._admit(differences.values()):
            return None
        return going_on, [replace(draft, partial=True) for check in checks for draft in linked(drafts, check)]

    def _difference(self, atom: Atom) -> Difference | None:
        difference = difference_of(atom) if atom.op in _WAYS_TO_HOLD else None
        return difference if difference and self._admit([difference]) else None

    def _admit(self, differences: Iterable[Difference]) -> bool:
        subjects = dict.fromkeys(subject for difference in differences for subject in difference.subjects)
        if not subjects or len(self.summed | subjects) > _MOST_SUMMED:
            return False
        self.summed |= subjects
        return True


def make_plans(conditions: Iterable[Expression]) -> list[Plan]:
    return [_plan(run) for run in _runs(conditions)]


def _runs(conditions: Iterable[Expression]) -> Iterator[dict[int, list[Clause]]]:
    run: dict[int, list[Clause]] = {}
    size = 0
    for position, condition in enumerate(conditions):
        if size >= _CLAUSES_IN_A_RUN:
            yield run
            run, size = {}, 0
        run[position] = clauses_of(condition)
        size += len(run[position])
    yield run


def _plan(run: Mapping[int, list[Clause]]) -> Plan:
    sorter = _Sorter(_shared([atom for clauses in run.values() for clause in clauses for atom in clause], len(run)))
    rules: list[int] = []
    drafts: list[_Draft] = []
    alternatives: list[int] = []
    for position, clauses in run.items():
        of_rule = [draft for clause in clauses for draft in sorter.sort(clause)]
        if any(draft.can_fail for draft in of_rule):  # The error may come before the alternative that is true.
            of_rule = [replace(draft, partial=True) for draft in of_rule]
        if len(clauses) > 1:
            alternatives += range(len(drafts), len(drafts) + len(of_rule))
        drafts += of_rule
        rules += [position] * len(of_rule)

    subjects = {text: number for number, text in enumerate(dict.fromkeys(s for d in drafts for s in d.reads))}
    tests: dict[tuple[str, Family], dict[int, list[Test]]] = defaultdict(lambda: defaultdict(list))
    for clause, draft in enumerate(drafts):
        for atom in draft.tests:
            tests[atom.subject, atom.family][clause].append((atom.test, atom.constants))
    return Plan(
        subjects=list(subjects),
        rules=rules,
        reads=[tuple(subjects[text] for text in draft.reads) for draft in drafts],
        places={n: tuple((atom.place, subjects[atom.subject]) for atom in drafts[n].tests) for n in alternatives},
        partial=frozenset(clause for clause, draft in enumerate(drafts) if draft.partial),
        columns=[plan_column(subjects[text], family, by_clause) for (text, family), by_clause in tests.items()],
        sums=_sums(drafts, subjects),
    )


def _shared(atoms: Sequence[Atom], rules: int) -> set[str]:
    uses = Counter(atom.subject for atom in atoms if atom.subject and not atom.is_field)
    shared = {subject for subject, count in uses.most_common(_MOST_SHARED) if count >= min(_SHARED_BY, rules)}
    if len(shared) == len(uses) <= 1:
        return shared
    # Lanes take any number of different sums in one go, where each column would cost as much again.
    examples = {atom.subject: atom for atom in atoms if atom.subject in shared}
    return {subject for subject in shared if 3 * uses[subject] >= rules or not difference_of(examples[subject])}


def _tested(draft: _Draft, atom: Atom) -> _Draft:
    return replace(draft, tests=(*draft.tests, atom), reads=(*draft.reads, atom.subject))


def _bounded(draft: _Draft, op: Operator | None, difference: Difference) -> Iterator[_Draft]:
    """The draft, once for each way in which a comparison can hold. A tie that rounding could upset proves nothing."""
    ways = _WAYS_TO_HOLD[op]
    if difference.divides:
        ways = [*dict.fromkeys(((way[0][0], 1),) for way in ways if way != _TIE), _TIE]
    for way in ways:
        yield replace(
            draft,
            bounds=(*draft.bounds, *((difference, bound) for bound in way)),
            reads=(*draft.reads, *difference.subjects),
            partial=draft.partial or (difference.divides and way == _TIE),
        )


def _sums(drafts: Sequence[_Draft], subjects: Mapping[str, int]) -> Sums | None:
    differences = [difference for draft in drafts for difference, _ in draft.bounds]
    if not differences:
        return None
    summed = list(dict.fromkeys(subject for difference in differences for subject in difference.subjects))
    written = dict.fromkeys(term for difference in differences for term in difference.coefficients)
    degree = max(1, *map(len, written))

    def factors(term: Term) -> tuple[int, ...]:
        return (*[0] * (degree - len(term)), *sorted(summed.index(subject) + 1 for subject in term))

    terms = sorted({factors(term) for term in ((), *written)})
    places = {term: terms.index(factors(term)) for term in written}

    def inequality(difference: Difference, bound: Bound) -> tuple[int, ...]:
        row = [0] * len(terms)
        for term, coefficient in difference.coefficients.items():
            row[places[term]] += bound[0] * coefficient
        return (*row, -bound[1])

    return Sums(
        subjects=[subjects[subject] for subject in summed],
        terms=terms,
        inequalities={n: [inequality(*bound) for bound in d.bounds] for n, d in enumerate(drafts) if d.bounds},
        weight=max(1, *(difference.weight for difference in differences)),
    )
