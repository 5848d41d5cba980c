"""A whole store, out and in."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Callable
from contextlib import AsyncExitStack
from typing import LiteralString, NamedTuple

from ruleloop import Belonging, Contents, Filed, Kept, Occurrence, Record, SessionSummary, StoreError
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import as_store_errors, connect, escaped, fetch, unescaped
from ruleloop_plugins.postgres.pools import Connection


class _Table(NamedTuple):
    read: LiteralString
    make: Callable[..., Contents]
    write: LiteralString


_RECORD = "session, answers, number, at, body, closes"
_TABLES: dict[type, _Table] = {
    Filed: _Table(
        f"SELECT {_RECORD} FROM journal ORDER BY session, number",
        lambda session, answers, *record: Filed(session, Record(*record), answers),
        f"COPY journal ({_RECORD}) FROM STDIN",
    ),
    SessionSummary: _Table("TABLE sessions", SessionSummary, "COPY sessions FROM STDIN"),
    Belonging: _Table("TABLE belongings", Belonging, "COPY new_belongings FROM STDIN"),
    Kept: _Table("TABLE kept", Kept, "COPY new_kept FROM STDIN"),
    Occurrence: _Table("TABLE counts", Occurrence, "COPY counts FROM STDIN"),
}
# COPY cannot replace a row, so what the store may already hold comes in by way of a table of its own.
_BEFORE = """
    CREATE TEMPORARY TABLE new_belongings (LIKE belongings);
    CREATE TEMPORARY TABLE new_kept (LIKE kept);
    DELETE FROM counts"""
_AFTER = """
    INSERT INTO belongings TABLE new_belongings
    ON CONFLICT (owner, left(key, 100), hashtextextended(key, 0)) DO UPDATE SET value = excluded.value;
    DELETE FROM kept WHERE key IN (SELECT key FROM new_kept);
    INSERT INTO kept TABLE new_kept;
    ANALYZE journal, sessions, belongings"""


async def export(address: Address) -> AsyncGenerator[Contents]:
    with as_store_errors():
        async with await connect(address) as connection, connection.transaction():
            await connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            for table in _TABLES.values():
                async with connection.cursor("export") as cursor:
                    async for row in await cursor.execute(table.read):
                        yield table.make(*unescaped(row))


async def restore(address: Address, contents: AsyncIterable[Contents]) -> None:
    with as_store_errors():
        async with await connect(address) as connection, connection.transaction():
            await connection.execute("LOCK journal, sessions IN EXCLUSIVE MODE")
            if await fetch(connection, "SELECT 1 FROM sessions LIMIT 1"):
                raise StoreError("The store to copy into already has conversations.")
            await connection.execute(_BEFORE)
            await _copy(connection, contents)
            await connection.execute(_AFTER)


async def _copy(connection: Connection, contents: AsyncIterable[Contents]) -> None:
    async with AsyncExitStack() as copying:
        kind = None
        async for item in contents:
            if type(item) is not kind:
                kind = type(item)
                await copying.aclose()
                copy = await copying.enter_async_context(connection.cursor().copy(_TABLES[kind].write))
            row = (item.session, item.answers, *item.record) if isinstance(item, Filed) else item
            await copy.write_row([escaped(value) for value in row])
