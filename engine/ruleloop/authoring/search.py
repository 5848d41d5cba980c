"""Finds recorded conversations."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import json

from ruleloop.runtime.storing.recordings import read_recordings
from ruleloop.stores import SessionSummary, Store
from ruleloop.text import well_formed

_MOST = 2**31 - 1


async def find_sessions(
    store: Store, words: str | None, *, status: str | None = None, user: str | None = None, limit: int | None = None
) -> Sequence[SessionSummary]:
    """Latest first. `words` may be in a message, a reply, a route's name or the session's id."""
    limit = limit and min(limit, _MOST)
    if not words:
        return await store.sessions(status=status, user=user, limit=limit)
    words = well_formed(words)
    found: list[SessionSummary] = []
    # The store narrows the search, but would also match the journal's own words, such as "status".
    for summary in await store.sessions(status=status, user=user, containing=json.encode(words).decode()[1:-1]):
        if len(found) == limit:
            break
        said = [summary.session]
        for recording in read_recordings(await store.journal(summary.session)):
            said.append(recording.opening.heard.text)
            if recording.closing:
                said += [recording.closing.turn.reply, recording.closing.turn.route or ""]
        if any(words.lower() in text.lower() for text in said):
            found.append(summary)
    return found
