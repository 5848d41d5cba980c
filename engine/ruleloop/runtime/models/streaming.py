"""Hands on a reply while a model writes it, less whatever the output filters may yet take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.text import well_formed
from ruleloop.text.streams import Beginnings


class Stream:
    """Once the reply departs from what has been sent, or the listener fails, no more is."""

    def __init__(self, rules: Ruleset, on_text: Callable[[str], None]) -> None:
        self._rules = rules
        self._on_text: Callable[[str], None] | None = on_text
        self._sent = ""

    def send(self, reply: str) -> None:
        """`reply` is all of it so far."""
        if self._on_text and len(reply) > len(self._sent) and reply.startswith(self._sent):
            more, self._sent = reply[len(self._sent) :], reply
            try:
                self._on_text(more)
            except Exception as error:  # A listener that has gone away must not pass for a model that failed.
                self._on_text = None
                warn("stream stopped", component="model", why=type(error).__name__)

    def following(self, said: Sequence[str], vault: Vault) -> Callable[[str], None] | None:
        """What hears the pieces of the next reply. None where no part of it is safe before the whole is known."""
        terms = _beginnings(self._rules)
        if terms is None or vault:
            return None
        before, written, settled = "".join(f"{reply}\n" for reply in said), "", 0

        def hear(piece: str) -> None:
            nonlocal written, settled
            written += piece
            text = before + well_formed(written).strip()
            settled = terms.settled(text, settled)
            scan = self._rules.output_filters.scan(text)
            if not any(hit.start < settled and hit.filter in _blocking(self._rules) for hit in scan.hits):
                self.send(scan.text[:settled].rstrip())

        return hear


@lru_cache(maxsize=8)
def _blocking(rules: Ruleset) -> frozenset[str]:
    return frozenset(each.name for each in rules.output_filters.filters if each.then == "block")


@lru_cache(maxsize=8)
def _beginnings(rules: Ruleset) -> Beginnings | None:
    """None where a pattern or a model filters the output: nothing tells where their matches might begin."""
    filters = [each for each in rules.output_filters.filters if each.then != "tag"]
    if any(each.patterns for each in filters) or any("output" in judge.scans for judge in rules.judges):
        return None
    return Beginnings(term for each in filters for term in each.distinct_terms)
