"""A whole store, out and in. Each is one long transaction, so the connection can do nothing else meanwhile."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable

from ruleloop import Belonging, Contents, Filed, Kept, Occurrence, Record, SessionSummary, StoreError
from ruleloop_plugins.sqlite.database import Database

_TABLES = {SessionSummary: "sessions", Belonging: "belongings", Kept: "kept", Occurrence: "counts"}


async def export(database: Database) -> AsyncGenerator[Contents]:
    async with database.transaction(writes=False) as db:
        query = "SELECT session, answers, number, at, body, closes FROM journal ORDER BY session, number"
        for session, answers, number, at, body, closes in db.execute(query):
            yield Filed(session, Record(number, at, body, bool(closes)), answers)
        for kind, table in _TABLES.items():
            for row in db.execute(f"SELECT {', '.join(kind._fields)} FROM {table}"):  # type: ignore[attr-defined]
                yield kind(*row)


async def restore(database: Database, contents: AsyncIterable[Contents]) -> None:
    async with database.transaction(writes=True) as db:
        if db.execute("SELECT 1 FROM sessions").fetchone():
            raise StoreError("The store to copy into already has conversations.")
        db.execute("DELETE FROM counts")
        heads: dict[str, int | None] = {}
        async for item in contents:
            if isinstance(item, Filed):
                link = (heads.get(item.session), item.session, *item.record, item.answers)
                heads[item.session] = db.execute(
                    "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", link
                ).lastrowid
            else:
                row = (*item, heads[item.session]) if isinstance(item, SessionSummary) else item
                db.execute(f"INSERT OR REPLACE INTO {_TABLES[type(item)]} VALUES ({', '.join('?' * len(row))})", row)
