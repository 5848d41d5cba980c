"""Finds a session's records in the one journal table.

All sessions append to the table's end, and each record points to the one before it. With no index to keep up, a
commit shared by many sessions writes a few pages rather than one for each. A session's row points to the record
that began or closed its latest turn.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruleloop import Record, of_session


class Link(NamedTuple):
    id: int
    previous: int | None
    record: Record


_COLUMNS = "id, previous, number, at, body, closes"


def last_link(db: sqlite3.Connection, session: str) -> Link | None:
    query = f"SELECT {_COLUMNS} FROM sessions JOIN journal ON id = head WHERE sessions.session = ?"
    head = _link(db.execute(query, (session,)).fetchone())
    if head is None or head.record.closes:
        return head
    query = f"SELECT {_COLUMNS} FROM journal WHERE id >= ? AND session = ? ORDER BY id DESC LIMIT 1"
    return _link(db.execute(query, (head.id, session)).fetchone())


def links_back(db: sqlite3.Connection, link: Link | None) -> Iterator[Link]:
    """A record and all before it that have not been pruned, latest first."""
    while link:
        yield link
        link = _link(db.execute(f"SELECT {_COLUMNS} FROM journal WHERE id = ?", (link.previous,)).fetchone())


def answer(db: sqlite3.Connection, session: str, message_id: str) -> Record | None:
    query = f"SELECT {_COLUMNS} FROM journal WHERE session = ? AND answers = ?"
    link = _link(db.execute(query, (session, message_id)).fetchone())
    return link.record if link else None


def prune(db: sqlite3.Connection, session: str, before: float) -> int:
    query = """SELECT 1 FROM sessions WHERE session = :session AND updated < :before AND needed_until < :now
        AND NOT EXISTS (SELECT 1 FROM leases WHERE session = :session)"""
    if db.execute(query, {"session": session, "before": before, "now": time.time()}).fetchone():
        return drop_session(db, session)
    links = links_back(db, last_link(db, session))
    # The last old snapshot stays: it is the state that the next turn started from.
    next((link for link in links if link.record.closes and link.record.at < before), None)
    return _drop(db, links)


def drop_session(db: sqlite3.Connection, session: str) -> int:
    dropped = _drop(db, links_back(db, last_link(db, session)))
    db.execute("DELETE FROM sessions WHERE session = ?", (session,))
    db.execute("DELETE FROM belongings WHERE owner = ?", (of_session(session),))
    return dropped


def _drop(db: sqlite3.Connection, links: Iterator[Link]) -> int:
    return db.executemany("DELETE FROM journal WHERE id = ?", [(link.id,) for link in links]).rowcount


def _link(row: tuple[Any, ...] | None) -> Link | None:
    return Link(row[0], row[1], Record._make(row[2:])) if row else None
