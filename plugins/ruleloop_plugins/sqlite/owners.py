"""What is kept for users and sessions beside the journal, and how it all goes."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from ruleloop import Belonging, StoreError, of_session, of_user
from ruleloop_plugins.sqlite import chains
from ruleloop_plugins.sqlite.database import BUSY_SECONDS

_PREFIXED = "owner = :owner AND key BETWEEN :key AND :key || char(1114111)"


def read(db: sqlite3.Connection, owner: str, prefix: str) -> dict[str, str]:
    return dict(db.execute(f"SELECT key, value FROM belongings WHERE {_PREFIXED}", {"owner": owner, "key": prefix}))


def change(db: sqlite3.Connection, belongings: Iterable[Belonging]) -> None:
    for belonging in belongings:
        if belonging.value is None:
            db.execute(f"DELETE FROM belongings WHERE {_PREFIXED}", belonging._asdict())
        else:
            db.execute("INSERT OR REPLACE INTO belongings VALUES (?, ?, ?)", belonging)


def erase(db: sqlite3.Connection, user: str) -> None:
    sessions = [session for (session,) in db.execute("SELECT session FROM sessions WHERE user = ?", (user,))]
    for session in sessions:
        chains.drop_session(db, session)
    owners = json.dumps([of_user(user), *map(of_session, sessions)])
    for table in ("belongings", "kept", "counts"):
        db.execute(f"DELETE FROM {table} WHERE owner IN (SELECT value FROM json_each(?))", (owners,))


def compact(path: str) -> None:
    """Deleted text stays in free pages and in the log until both are written afresh. This blocks, so use a thread."""
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as db:
            db.execute("VACUUM")
            busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.Error as error:
        raise StoreError(f"Deleted text may remain in {path}: {error}. Try again.") from error
    if busy:
        raise StoreError(f"Deleted text may remain in the log of {path}, which another program is reading. Try again.")
