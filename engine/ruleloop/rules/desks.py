"""Where a caller consults a table directly, with facts as they come."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

from ruleloop.errors import MessageError
from ruleloop.language import DATETIME, Env, Misfit, fit
from ruleloop.language.values import TIMELESS
from ruleloop.rules.decisions import Decision
from ruleloop.rules.explanation import explanation_of
from ruleloop.rules.facts import FactReader
from ruleloop.rules.tables import Table


class Desk:
    """A table, with all that can be prepared for reading its facts."""

    def __init__(self, table: Table, facts: FactReader) -> None:
        self._table, self._facts, self._zone = table, facts, table.zone
        self._env = Env(TIMELESS.now, table.zone) if table.timeless else None
        self._read = facts.reader_of(table.reads)
        # Making a Decimal of a float is the dearest step of a decision, and the index can do without.
        self._skim = facts.reader_of(table.reads, floats=table.index.floats) if table.constant else None
        self._glance, self._decisions = table.index.glance, table.decisions

    def decide(self, raw: Mapping[str, Any], now: datetime | str | None, explain: bool) -> Decision:
        env = self._env
        if env is None or now is not None:
            env = Env(self._moment(now), self._zone, partial(self._facts.source, raw))
        try:
            if self._skim and not explain and (matches := self._glance(self._skim(raw, self._zone), env)) is not None:
                return self._decisions[matches]
            facts = self._read(raw, self._zone)
        except Misfit as misfit:
            refusal = Decision("error", error=str(misfit))
            return refusal.explained(explanation_of(self._table.name, refusal, (), self._zone)) if explain else refusal
        if self._skim and not explain:
            return self._table.search(facts, env)
        return self._table.decide(facts, env, explain)

    def _moment(self, now: datetime | str | None) -> datetime:
        try:
            return fit(now, DATETIME, self._zone, "now") or datetime.now(self._zone)
        except Misfit as misfit:
            raise MessageError(str(misfit)) from None
