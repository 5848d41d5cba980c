"""What a ruleset makes of a passage: its date, and the values that `extract` finds."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from ruleloop.language import DATE, Misfit, fit
from ruleloop.text import Pattern
from ruleloop.unicode import normalize

# "The rate is **4.2%**" must not slip past a pattern for "The rate is 4.2%".
_EMPHASIS = re.compile(r"[*`]|\b_+|_+\b|</?(?:b|i|u|em|strong)>")


@dataclass(frozen=True, slots=True)
class Reading:
    zone: datetime.tzinfo
    extract: Mapping[str, Pattern]

    @property
    def identity(self) -> str:
        return repr((str(self.zone), dict(self.extract)))

    def date(self, doc: Mapping[str, Any]) -> datetime.date | None:
        with suppress(Misfit):
            return cast("datetime.date | None", fit(doc.get("date"), DATE, self.zone))
        return None

    def extracted(self, heading: str, text: str) -> dict[str, list[str]]:
        """The distinct values of each pattern that finds any."""
        whole = f"{heading}\n{text}"
        return {
            key: found
            for key, pattern in self.extract.items()
            if (found := _distinct(pattern, _EMPHASIS.sub("", whole)) or _distinct(pattern, whole))
        }


def _distinct(pattern: Pattern, text: str) -> list[str]:
    return list(dict.fromkeys(normalize("NFKC", text[start:end]) for start, end in pattern.spans(text)))
