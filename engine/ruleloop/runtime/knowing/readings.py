"""What a ruleset makes of a passage: its date, the values that `extract` finds, and what its filters leave."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, cast

from ruleloop.archives import Document, Passage
from ruleloop.language import DATE, Misfit, fit
from ruleloop.ruleset.model import Documents, Ruleset
from ruleloop.text import Pattern
from ruleloop.unicode import normalize

# "The rate is **4.2%**" must not slip past a pattern for "The rate is 4.2%".
_EMPHASIS = re.compile(r"[*`]|\b_+|_+\b|</?(?:b|i|u|em|strong)>")


@dataclass(frozen=True)
class Reading:
    rules: Ruleset
    documents: Documents

    @cached_property
    def identity(self) -> str:
        filters = [(each.then, each.terms, each.patterns) for each in self.rules.result_filters.filters]
        return sha256(ascii((str(self.rules.zone), dict(self.documents.extract), filters)).encode()).hexdigest()

    def date(self, doc: Mapping[str, Any]) -> datetime.date | None:
        with suppress(Misfit):
            return cast("datetime.date | None", fit(doc.get("date"), DATE, self.rules.zone))
        return None

    def extracted(self, heading: str, text: str) -> dict[str, list[str]]:
        """The distinct values of each pattern that finds any."""
        whole = f"{heading}\n{text}"
        return {
            key: found
            for key, pattern in self.documents.extract.items()
            if (found := _distinct(pattern, _EMPHASIS.sub("", whole)) or _distinct(pattern, whole))
        }

    def screened(self, document: Document) -> Document:
        passages = [Passage(name, *self._left([heading, text], ["", ""])) for name, heading, text in document.passages]
        return Document(self._left(document.source, ""), self._left(document.doc, {}), passages)

    def _left(self, value: Any, if_blocked: Any) -> Any:
        scanned = self.rules.result_filters.scan_value(value)
        return if_blocked if scanned.blocked_by else scanned.value


def _distinct(pattern: Pattern, text: str) -> list[str]:
    return list(dict.fromkeys(normalize("NFKC", text[start:end]) for start, end in pattern.spans(text)))
