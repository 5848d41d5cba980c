"""Reads a session's journal back as turns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ruleloop.errors import MessageError
from ruleloop.runtime.privacy.vault import Vault
from ruleloop.runtime.state import Image
from ruleloop.runtime.storing.entries import Closing, Entry, Opening, Turn, read_commit
from ruleloop.stores import Record, Store
from ruleloop.text import well_formed

_LAST_NUMBER = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Recording:
    """One turn as the journal holds it. `before` is the record of the snapshot that it started from, if any.

    A turn with no `closing` is under way, or was interrupted.
    """

    before: Record | None
    opening: Opening
    entries: tuple[Entry, ...]
    closing: Closing | None
    after: Image | None
    vault: Vault


class Exchange(NamedTuple):
    text: str
    reply: str


def no_such_session(session: str) -> MessageError:
    return MessageError(f'There is no session "{session}" in this store.')


async def journal_of(store: Store, session: str, after: int = 0) -> Sequence[Record]:
    """A name that no message could have had names no session."""
    if well_formed(session) != session or "\0" in session or await store.summary(session) is None:
        raise no_such_session(well_formed(session))
    return await store.journal(session, min(after, _LAST_NUMBER))


async def recordings_of(store: Store, session: str) -> Iterator[Recording]:
    """A session's turns with their masked values in place. Whoever shows one must put it through its `vault`."""
    return read_recordings(await journal_of(store, session), await Vault.of(store, session))


def read_recordings(records: Iterable[Record], vault: Vault | None = None) -> Iterator[Recording]:
    """The turns of a journal, less the first if its start has been pruned."""
    before: Record | None = None
    opening: Opening | None = None
    entries: list[Entry] = []
    for record in map(vault.reveal, records) if vault else records:
        commit = read_commit(record)
        if commit.opening and (before or record.number == 1):
            opening = commit.opening
        entries += commit.entries
        if commit.closing:
            if opening:
                yield Recording(before, opening, tuple(entries), commit.closing, commit.state, vault or Vault())
            before, opening, entries = record, None, []
    if opening:
        yield Recording(before, opening, tuple(entries), None, None, vault or Vault())


def read_feed(records: Iterable[Record]) -> list[Turn]:
    closings = (read_commit(record).closing for record in records if record.closes)
    return [closing.turn for closing in closings if closing and closing.later and closing.turn.reply]


def read_history(records: Sequence[Record]) -> list[Exchange]:
    return [Exchange(recording.opening.heard.text, turn.reply) for recording, turn in recorded_history(records)]


def recorded_history(records: Sequence[Record]) -> list[tuple[Recording, Turn]]:
    """The turns in which something was said and not blocked, since the history was last cleared."""
    history: list[tuple[Recording, Turn]] = []
    for recording in read_recordings(records):
        if recording.closing and recording.after and (session := recording.after.session):
            turn = recording.closing.turn
            if session.history_after == session.turns:
                history.clear()
            elif turn.status != "blocked" and (recording.opening.heard.text or turn.reply):
                history.append((recording, turn))
    return history
