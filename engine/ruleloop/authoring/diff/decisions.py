"""Compares what two versions of a table decide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from ruleloop.authoring.diff.findings import Cause, Example, Outcome, Tally
from ruleloop.authoring.diff.meaning import meaning
from ruleloop.authoring.diff.pairing import Pairing
from ruleloop.errors import RuleloopError
from ruleloop.language import show, to_plain
from ruleloop.rules.decisions import Decision
from ruleloop.ruleset.model import Ruleset

Facts = Mapping[str, Any]

_SHOWN_RULES = 3


@dataclass(frozen=True, slots=True)
class FactsLine:
    """One line of a file, as each version reads it: a spreadsheet's cells go by the types of the fields."""

    where: str
    old: Facts | RuleloopError
    new: Facts | RuleloopError


@dataclass(frozen=True, eq=False)
class Rivals:
    """The two versions of the table with this `name`. There is no `pairing` if only one ruleset has it."""

    name: str
    old: Ruleset
    new: Ruleset
    pairing: Pairing | None
    now: datetime

    def decide(self, rules: Ruleset, facts: Facts | RuleloopError) -> Decision | None:
        if self.name not in rules.tables:
            return None
        if isinstance(facts, RuleloopError):
            return Decision("error", error=str(facts))
        return rules.decide(self.name, facts, now=None if rules.tables[self.name].timeless else self.now)

    def cause(self, old: Decision | None, new: Decision | None) -> Cause:
        was, now = _answered_by(old), _answered_by(new)
        if self.pairing and max(len(was), len(now)) > 1:
            # Of many rules that match, those that were left alone are beside the point.
            edited_old, edited_new = self.pairing.edited_names
            blamed = [name for name in was if name in edited_old], [name for name in now if name in edited_new]
            if any(blamed):
                was, now = (names or ["no edited rule"] for names in blamed)
        table = self.new.tables.get(self.name) or self.old.tables[self.name]
        place = next((table.rules.places[self.positions[name]] for name in now if name in self.positions), table.place)
        return Cause(f"table {self.name}", _listed(was), _listed(now), place)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Those of the new table's rules, by name."""
        table = self.new.tables.get(self.name)
        return {name: at for at, name in enumerate(table.rules.names)} if table else {}


def compare_facts(tally: Tally, tables: Sequence[Rivals], lines: Iterable[FactsLine]) -> None:
    """Each line counts once for each table."""
    for line in lines:
        for rivals in tables:
            old, new = rivals.decide(rivals.old, line.old), rivals.decide(rivals.new, line.new)
            if errors := _errors_alone(old, new):
                tally.doubt("an error under both", Example(line.where, Outcome(errors[-1], errors[-1])))
            elif differ(old, new):
                facts = line.old if isinstance(line.new, RuleloopError) else line.new
                assert not isinstance(facts, RuleloopError)
                note_change(tally, rivals, line.where, facts, old, new)
            else:
                tally.same += 1


def differ(old: Decision | None, new: Decision | None) -> bool:
    """Users get the answer, whichever rule gave it."""
    if old is None or new is None or old.status != new.status:
        return True
    return old.missing != new.missing if old.status == "undecided" else meaning(old.exact) != meaning(new.exact)


def note_change(
    tally: Tally, rivals: Rivals, where: str, facts: Facts, old: Decision | None, new: Decision | None
) -> None:
    def example() -> Example:
        words = ", ".join(_spelt(facts)) or "no facts"
        return Example(where, Outcome(words, to_plain(dict(facts))), _outcome(old), _outcome(new))

    tally.change(rivals.cause(old, new), example)


def _spelt(facts: Facts, under: str = "") -> Iterator[str]:
    for name, value in facts.items():
        if value and isinstance(value, dict):
            yield from _spelt(value, f"{under}{name}.")
        else:
            yield f"no {under}{name}" if value is None else f"{under}{name} = {show(value)}"


def _errors_alone(*decisions: Decision | None) -> list[str]:
    present = [decision for decision in decisions if decision]
    return [each.error or "" for each in present] if all(each.status == "error" for each in present) else []


def _answered_by(decision: Decision | None) -> list[str]:
    if decision is None:
        return ["no table"]
    return decision.rules or ["otherwise"] if decision.status == "decided" else [decision.status.replace("_", " ")]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN_RULES} more" if len(names) > _SHOWN_RULES else ""
    return ", ".join(names[:_SHOWN_RULES]) + more


def _outcome(decision: Decision | None) -> Outcome:
    if decision is None:
        return Outcome("there is no such table")
    words = {
        "decided": show(decision.exact),
        "undecided": f"undecided, needs {', '.join(decision.missing)}",
        "no_match": "no rule matches",
        "error": f"error. {decision.error}",
    }
    return Outcome(words[decision.status], decision.to_json())
