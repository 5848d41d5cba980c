"""Makes up facts on which two versions of a table are likely to differ. Only running both shows whether they do."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice

from ruleloop.authoring.diff.decisions import Rivals, differ, note_change
from ruleloop.authoring.diff.findings import Tally
from ruleloop.authoring.diff.meaning import meaning
from ruleloop.authoring.diff.pairing import Pairing
from ruleloop.authoring.witnesses import PlainFacts, boundary_facts, find_facts
from ruleloop.authoring.witnesses.facts import with_value
from ruleloop.language import Expression, overlaps, show
from ruleloop.rules.decisions import Decision
from ruleloop.rules.tables import Rules, Table
from ruleloop.ruleset.model import Ruleset

# A goal is conditions to make true, and conditions to make false.
_Goal = tuple[list[Expression], list[Expression]]

_RULES_STUDIED = 300
_OVERLAPS_TRIED = 2_000
_ROUNDS = 12
_LONE_TABLE_FACTS = 20


def compare_boundaries(tally: Tally, rivals: Rivals) -> None:
    tables = [rules.tables[rivals.name] for rules in (rivals.old, rivals.new) if rivals.name in rules.tables]
    where = "" if all(table.timeless for table in tables) else f"at {show(rivals.now, rivals.new.zone)}"
    seen = set()
    for facts in _candidates(rivals, tables):
        if (key := json.dumps(facts, sort_keys=True)) not in seen:
            seen.add(key)
            old, new = _both(rivals, facts)
            if differ(old, new):
                note_change(tally, rivals, where, facts, old, new)
            else:
                tally.same += 1


def _candidates(rivals: Rivals, tables: Sequence[Table]) -> Iterator[PlainFacts]:
    old, new, pairing = rivals.old, rivals.new, rivals.pairing
    if pairing is None:
        rules = new if rivals.name in new.tables else old
        yield from islice(_at_boundaries(rivals, rules, ()), _LONE_TABLE_FACTS)
        return
    fields = _edited_fields(old, new, {path for table in tables for path in table.reads})
    is_general = bool(fields) or old.zone != new.zone or pairing.old.hit != pairing.new.hit
    before = [*pairing.reworked, *pairing.moved]
    after = [*map(pairing.pairs.__getitem__, before), *pairing.added]
    before += pairing.removed
    if is_general or before or after or _other_otherwise(pairing):
        for rules, edited in ((old, before), (new, after)):
            every = rules.tables[rivals.name].rules
            readers = (at for at, rule in enumerate(every) if overlaps(rule.when.reads, fields))
            for facts in _at_boundaries(rivals, rules, chain(edited, readers if fields else ())):
                yield facts
                yield from (with_value(facts, path, None) for path in fields)  # Only then does a default show.
        either = _with_fields_of(old, new)
        for goal in _goals(pairing):
            yield from _pursued(rivals, either, goal)


def _at_boundaries(rivals: Rivals, rules: Ruleset, first: Iterable[int]) -> Iterator[PlainFacts]:
    """Of a long table, only some rules are studied, and those in `first` before any others."""
    table = rules.tables[rivals.name]
    every = table.rules
    if len(every) > _RULES_STUDIED:
        kept = sorted(set(islice(chain(first, range(len(every))), _RULES_STUDIED)))
        names, places = [every.names[at] for at in kept], [every.places[at] for at in kept]
        some = Rules(names, places, lambda at: every.when(kept[at]), lambda at: every.then(kept[at]))
        table = replace(table, rules=some)
    return boundary_facts(rules, table, now=rivals.now)


def _goals(pairing: Pairing) -> Iterator[_Goal]:
    """Where each edit would show."""
    old, new = pairing.old.rules, pairing.new.rules
    for at in pairing.reworked[:_RULES_STUDIED]:
        was, now = old[at], new[pairing.pairs[at]]
        if meaning(was.when) != meaning(now.when):
            yield from (([was.when], [now.when]), ([now.when], [was.when]))
        if meaning(was.then) != meaning(now.then):
            yield [was.when, now.when], []
    yield from (([old.when(at)], []) for at in pairing.removed[:_RULES_STUDIED])
    yield from (([new.when(at)], []) for at in pairing.added[:_RULES_STUDIED])
    if _other_otherwise(pairing):
        yield [], [rule.when for rule in new]
    for one, other in islice(_rival_rules(pairing), _OVERLAPS_TRIED):
        yield [old.when(one), old.when(other)], []


def _rival_rules(pairing: Pairing) -> Iterator[tuple[int, int]]:
    """Pairs of old rules that, where both match, may now make another answer."""
    pairs = pairing.pairs
    for moved in pairing.moved:
        yield from ((moved, other) for other in pairs if (moved < other) != (pairs[moved] < pairs[other]))
    if pairing.old.hit != pairing.new.hit:
        yield from combinations(sorted(pairs), 2)


def _pursued(rivals: Rivals, either: Ruleset, goal: _Goal) -> Iterator[PlainFacts]:
    """Facts that meet the goal. Whenever other rules hide the edit, it tries again with those ruled out."""
    true, false = goal
    wanted = {meaning(condition) for condition in true}
    for _ in range(_ROUNDS):
        facts = find_facts(either, true, false, now=rivals.now)
        if facts is None:
            return
        decisions = _both(rivals, facts)
        if differ(*decisions):
            yield facts
            return
        hiding = [each for each in _in_the_way(rivals, facts, decisions[1]) if meaning(each) not in wanted]
        if not hiding:
            return
        false = [*false, *hiding]


def _in_the_way(rivals: Rivals, facts: PlainFacts, decision: Decision | None) -> list[Expression]:
    assert decision
    rules = rivals.new.tables[rivals.name].rules
    if decision.rules and decision.status != "undecided":
        return [rules.when(rivals.positions[name]) for name in decision.rules]
    explained = rivals.new.decide(rivals.name, facts, now=rivals.now, explain=True)
    return [rules.when(verdict.position) for verdict in explained.verdicts if verdict.truth != "no"]


def _with_fields_of(old: Ruleset, new: Ruleset) -> Ruleset:
    """The new ruleset, able to read the old one's conditions too."""
    types = {**old.types, **new.types}
    return replace(new, types=types, fields={**old.fields, **new.fields}, facts=replace(new.facts, types=types))


def _both(rivals: Rivals, facts: PlainFacts) -> tuple[Decision | None, Decision | None]:
    return rivals.decide(rivals.old, facts), rivals.decide(rivals.new, facts)


def _other_otherwise(pairing: Pairing) -> bool:
    return meaning(pairing.old.otherwise) != meaning(pairing.new.otherwise)


def _edited_fields(old: Ruleset, new: Ruleset, reads: set[str]) -> list[str]:
    def declared(rules: Ruleset, name: str) -> object:
        field = rules.fields.get(name)
        return field and meaning((field.type, field.default, field.constant))

    related = (name for name in {**old.fields, **new.fields} if overlaps([name], reads))
    return [name for name in related if declared(old, name) != declared(new, name)]
