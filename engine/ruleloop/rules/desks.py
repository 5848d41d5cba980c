"""Where a caller consults a table directly, with facts as they come."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import structs

from ruleloop.errors import MessageError
from ruleloop.language import DATETIME, Env, Misfit, fit
from ruleloop.language.values import TIMELESS
from ruleloop.rules.decisions import Decision
from ruleloop.rules.explanation import explanation_of
from ruleloop.rules.facts import FactReader
from ruleloop.rules.tables import Table

Desk = Callable[[Mapping[str, Any], datetime | str | None, bool], Decision]


def desk_for(table: Table, reader: FactReader, masked: frozenset[str] = frozenset()) -> Desk:
    """A function of the facts, the time and whether to explain, with all that can be prepared for it."""
    zone, glance, decisions = table.zone, table.index.glance, table.decisions
    timeless = Env(TIMELESS.now, zone) if table.timeless else None
    read = reader.reader_of(table.reads)
    # Making a Decimal of a float is the dearest step of a decision, and a glance can do without.
    skim = reader.reader_of(table.reads, floats=table.index.floats)

    def decide(raw: Mapping[str, Any], now: datetime | str | None, explain: bool) -> Decision:
        env = timeless if timeless and now is None else Env(_moment(now, zone), zone, partial(reader.source, raw))
        try:
            if explain:
                return table.decide(read(raw, zone), structs.replace(env, masked=masked), explain)
            matches = glance(skim(raw, zone), env)
            if matches is None:
                return table.search(read(raw, zone), env)
            return decisions[matches] or table.tally(matches, {}, read(raw, zone), env)
        except Misfit as misfit:
            refusal = Decision("error", error=misfit.told_without(masked))
            return refusal.explained(explanation_of(table.name, refusal, (), zone)) if explain else refusal

    return decide


def _moment(now: datetime | str | None, zone: ZoneInfo) -> datetime:
    try:
        return (None if now is None else fit(now, DATETIME, zone, "now")) or datetime.now(zone)
    except Misfit as misfit:
        raise MessageError(str(misfit)) from None
