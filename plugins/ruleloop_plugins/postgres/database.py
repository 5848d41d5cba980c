"""A pool of connections. Every statement is a transaction of its own, so a stalled process holds no lock."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, LiteralString

import psycopg
from msgspec import json
from psycopg.types.json import set_json_loads
from psycopg_pool import PoolTimeout

from ruleloop import StoreError
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.pools import RETRY_SECONDS, Connection, Outage, Pool, will_pass

Row = Sequence[Any]

# With no samples of users' text, the planner expects one session or user to fill 0.5% of a table, however large.
# It would then compile a look-up of a few rows, or start processes for it.
SETTINGS = "SET search_path = ruleloop; SET jit = off; SET max_parallel_workers_per_gather = 0"
# Whatever the server's defaults: commits are synced, each statement sees the latest, and times are exact.
SAFETY = """
    SET default_transaction_isolation = 'read committed'; SET extra_float_digits = 1;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"""

_BATCH = 256
_ESCAPED = re.compile("\x01[\x01\x02]")
_ESCAPED_IN_JSON = re.compile(r"\\\\|\\u000[01]")
_JSON_ESCAPES = {r"\\": r"\\", r"\u0000": r"\u0001\u0001", r"\u0001": r"\u0001\u0002"}
_encode = json.Encoder().encode


class Database:
    def __init__(self, address: Address) -> None:
        self._pool = Pool(address, configure, max_size=8)

    async def open(self) -> None:
        await self._pool.open()

    async def close(self) -> None:
        await self._pool.close()

    async def rows(self, query: LiteralString, *parameters: object) -> list[Row]:
        """Run a statement that can be repeated, as it will be until a restarted server is back."""
        outage = Outage()
        with as_store_errors():
            while True:
                with outage:
                    connection = await self._pool.getconn()
                    try:
                        return await fetch(connection, query, *parameters)
                    finally:
                        await self._pool.putconn(connection)
                await asyncio.sleep(RETRY_SECONDS)


class Batcher:
    """Gives all that was asked since its last round trip to one statement, as a JSON array. Each ask gets a row."""

    def __init__(self, database: Database, query: LiteralString) -> None:
        self._database = database
        self._query = query
        self._waiting: list[tuple[object, asyncio.Future[Row]]] = []
        self._sender: asyncio.Task[None] | None = None

    def ask(self, ask: object) -> Awaitable[Row]:
        answer: asyncio.Future[Row] = asyncio.Future()
        self._waiting.append((ask, answer))
        self._sender = self._sender or asyncio.create_task(self._send_all())
        return answer

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                batch, self._waiting = self._waiting[:_BATCH], self._waiting[_BATCH:]
                await self._send(batch)
        finally:
            self._sender = None

    async def _send(self, batch: list[tuple[object, asyncio.Future[Row]]]) -> None:
        try:
            rows = await self._database.rows(self._query, [ask for ask, _ in batch])
        except Exception as error:
            if will_pass(error.__cause__):  # The server is still away, so those behind need not wait as long again.
                batch, self._waiting = batch + self._waiting, []
            elif len(batch) > 1:
                for each in batch:  # One session's fault must not fail the others.
                    await self._send([each])
                return
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for (_, answer), row in zip(batch, rows, strict=True):
                if not answer.done():
                    answer.set_result(row)


async def connect(address: Address) -> Connection:
    """A connection outside the pool."""
    connection = await psycopg.AsyncConnection.connect(address.conninfo, autocommit=True)
    await configure(connection)
    return connection


async def configure(connection: Connection) -> None:
    set_json_loads(json.decode, connection)
    await connection.execute(f"{SETTINGS}; SET plan_cache_mode = force_generic_plan")
    await insist_on_safety(connection)


async def insist_on_safety(connection: Connection) -> None:
    await connection.execute(SAFETY)


async def fetch(connection: Connection, query: LiteralString, *parameters: object) -> list[Row]:
    """A list goes as JSON."""
    cursor = await connection.execute(query, [escaped(parameter) for parameter in parameters] or None)
    return unescaped(await cursor.fetchall()) if cursor.rownumber is not None else []


def escaped(value: object) -> object:
    """PostgreSQL's text cannot hold NUL, so it is stored as U+0001 U+0001, and U+0001 as U+0001 U+0002."""
    if isinstance(value, str):
        return value.replace("\x01", "\x01\x02").replace("\0", "\x01\x01")
    if isinstance(value, list):
        text = _encode(value).decode()
        return _ESCAPED_IN_JSON.sub(lambda match: _JSON_ESCAPES[match[0]], text) if r"\u000" in text else text
    return value


def unescaped(value: Any) -> Any:
    if type(value) is str:
        return _ESCAPED.sub(lambda match: chr(ord(match[0][1]) - 1), value) if "\x01" in value else value
    return [unescaped(item) for item in value] if type(value) in (list, tuple) else value


def reason(error: psycopg.Error) -> str:
    """Only the first line: the others may quote a row."""
    return str(error).partition("\n")[0].rstrip(".")


@contextmanager
def as_store_errors() -> Iterator[None]:
    try:
        yield
    except PoolTimeout as error:
        raise StoreError("The PostgreSQL store cannot be reached, or has no connection to spare.") from error
    except psycopg.Error as error:
        raise StoreError(f"The PostgreSQL store failed: {reason(error)}.") from error
    except UnicodeEncodeError as error:
        raise StoreError("The store cannot hold text that is not valid Unicode.") from error
