"""What an enricher plugin provides: something worked out from a message, only when a ruleset reads it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Protocol


class Enricher(Protocol):
    """A ruleset reads its result as `message.NAME`. It must depend on nothing but its arguments, to replay alike."""

    @property
    def name(self) -> str: ...

    @property
    def returns(self) -> Mapping[str, Any]:
        """The JSON Schema of its result, which conditions are checked against."""

    def __call__(self, text: str, now: datetime) -> Any:
        """`text` has been masked, and `now` is in the user's zone."""
