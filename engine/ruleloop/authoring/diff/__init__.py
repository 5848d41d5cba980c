"""Says what would change for users if one version of a ruleset took the place of another.

`edits` lists what is written differently. What that does is found by running both versions: on recorded
`conversations`, on facts (`decisions`) or `messages`, or else on inputs made up at the `boundaries`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from ruleloop.authoring.diff.blind_spots import BlindSpots
from ruleloop.authoring.diff.boundaries import compare_boundaries
from ruleloop.authoring.diff.conversations import compare_conversations
from ruleloop.authoring.diff.decisions import FactsLine, Rivals, compare_facts
from ruleloop.authoring.diff.edits import find_edits
from ruleloop.authoring.diff.findings import Comparison, Evidence, Tally
from ruleloop.authoring.diff.messages import MessageLine, compare_messages, compare_words
from ruleloop.authoring.diff.offline import offline
from ruleloop.authoring.diff.pairing import pair_rules
from ruleloop.authoring.diff.sides import Side, load_sides
from ruleloop.authoring.witnesses import CLOCK
from ruleloop.diagnostics import did_you_mean
from ruleloop.errors import RuleloopError
from ruleloop.stores import Store

__all__ = ["Comparison", "FactsLine", "Inputs", "MessageLine", "Side", "compare", "load_sides"]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What to run both versions on. `table` leaves out all other tables, and `now` is the clock where none is given."""

    store: Store | None = None
    facts: Iterable[FactsLine] | None = None
    messages: Iterable[MessageLine] | None = None
    table: str | None = None
    now: datetime | None = None


async def compare(before: Side, after: Side, inputs: Inputs, examples: int) -> Comparison:
    old, new = offline(before.rules), offline(after.rules)
    is_made_up = inputs.store is None and inputs.facts is None and inputs.messages is None
    now = inputs.now or (CLOCK if is_made_up else datetime.now(UTC))
    pairings = {name: pair_rules(old.tables[name], table) for name, table in new.tables.items() if name in old.tables}
    tables = {name: Rivals(name, old, new, pairings.get(name), now) for name in {**new.tables, **old.tables}}
    if inputs.table is not None and inputs.table not in tables:
        hint = did_you_mean(inputs.table, tables, f"They have {', '.join(tables) or 'none'}.")
        raise RuleloopError(f'Neither version has a table called "{inputs.table}". {hint}')
    chosen = [rivals for name, rivals in tables.items() if inputs.table in (None, name)]
    tallies: list[Tally] = []

    def tally(evidence: Evidence) -> Tally:
        tallies.append(Tally(evidence, examples))
        return tallies[-1]

    if inputs.store is not None:
        blind = BlindSpots.between(before, after)
        await compare_conversations(tally("conversations"), old, new, tables, blind, inputs.store)
    if inputs.facts is not None:
        compare_facts(tally("facts"), chosen, inputs.facts)
    if inputs.messages is not None:
        await compare_messages(tally("messages"), old, new, inputs.messages, now)
    if is_made_up:
        boundaries = tally("boundaries")
        for rivals in chosen:
            compare_boundaries(boundaries, rivals)
        if inputs.table is None:
            await compare_words(tally("words"), old, new, now)
    elif not any(each.total for each in tallies):
        lacks = {
            "conversations": f'the store has no conversation of a ruleset called "{old.name}"',
            "facts": "there are no facts" if tables else "neither version has a table",
            "messages": "there are no messages",
        }
        raise RuleloopError(f"Nothing to compare them on: {' and '.join(lacks[each.evidence] for each in tallies)}.")
    edits = list(find_edits(before, after, pairings, inputs.table))
    return Comparison(edits, [each for each in tallies if each.total or not is_made_up])
