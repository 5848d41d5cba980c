"""Reads the changes to a session's fields out of its journal."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from ruleloop.language import to_plain
from ruleloop.runtime.storing.codec import decode
from ruleloop.runtime.storing.entries import Change, Outcome, resolved
from ruleloop.runtime.storing.recordings import Recording, recordings_of
from ruleloop.stores import Store


async def audit_trail(store: Store, session: str) -> list[dict[str, Any]]:
    """Each change with who made it, when, and the value before and after. A conflict is a change not `applied`."""
    return [change for recording in await recordings_of(store, session) for change in _changes(recording)]


def _changes(recording: Recording) -> Iterator[dict[str, Any]]:
    opening, vault = recording.opening, recording.vault
    results = [entry.json for entry in recording.entries if isinstance(entry, Outcome)]
    for change in recording.entries:
        if isinstance(change, Change):
            old, new = (to_plain(vault.veil(decode(resolved(value, results)))) for value in (change.old, change.new))
            yield {
                "at": datetime.fromtimestamp(opening.now, UTC).isoformat(timespec="milliseconds"),
                "user": opening.user,
                "message": opening.id,
                "field": change.field,
                "source": change.source,
                "old": old,
                "new": new,
                "applied": change.applied,
            }
