"""The store itself. Its tables are in `migrations/`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, LiteralString

from ruleloop import Archive, Belonging, Contents, Job, Lease, Reading, Record, SessionSummary, of_session, of_user
from ruleloop_plugins.postgres import moving
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.archive import PostgresArchive
from ruleloop_plugins.postgres.blocking import Connections
from ruleloop_plugins.postgres.database import Batcher, Database, as_store_errors, connect
from ruleloop_plugins.postgres.format import migrate
from ruleloop_plugins.postgres.holders import Holder
from ruleloop_plugins.postgres.leases import Line, PostgresLease, as_record
from ruleloop_plugins.postgres.transactions import Transactions
from ruleloop_plugins.postgres.wiping import Wiper

if TYPE_CHECKING:
    from ruleloop_plugins.postgres.jobs import Jobs

_MOST = 2**62
_PRUNE_SESSIONS = 200
# A session that has a job is left to the workers, unless they are this late.
_WORKERS_SECONDS = 5
_DUE = """
    SELECT * FROM unattended WHERE ruleset = %s AND due <= %s AND (due < seconds_now() - %s OR NOT EXISTS (
        SELECT FROM wakes WHERE (wakes.session, wakes.due) = (unattended.session, unattended.due)))
    ORDER BY due LIMIT %s"""
# The first test on the key lets the index find it.
_BELONGINGS = """
    SELECT key, value FROM belongings, (VALUES (%s::text)) given (prefix)
    WHERE owner = %s AND left(key, 100) BETWEEN left(prefix, 100) AND left(prefix, 100) || chr(1114111)
    AND starts_with(key, prefix)"""
_ERASE = """
    WITH gone AS (DELETE FROM sessions WHERE "user" = %s RETURNING session),
    owners AS (SELECT %s::text UNION SELECT %s || session FROM gone),
    _journal AS (DELETE FROM journal WHERE session = ANY (ARRAY(TABLE gone))),
    _belongings AS (DELETE FROM belongings WHERE owner = ANY (ARRAY(TABLE owners))),
    _kept AS (DELETE FROM kept WHERE owner IN (TABLE owners)),
    _counts AS (DELETE FROM counts WHERE owner IN (TABLE owners))
    DELETE FROM procrastinate_jobs WHERE id IN (
        SELECT job FROM payloads WHERE owner IN (TABLE owners) UNION SELECT job FROM wakes JOIN gone USING (session))"""


class PostgresStore:
    def __init__(self, url: str) -> None:
        self._address = Address.of(url)

    async def open(self) -> None:
        self._database, transactions = Database(self._address), Transactions(self._address)
        self._counts = Batcher(self._database, "SELECT count_occurrences(%s)")
        self._wiper = Wiper(self._address)
        self._jobs: Jobs | None = None
        self._connections: Connections | None = None
        with as_store_errors():
            async with AsyncExitStack() as exits:
                connection = await connect(self._address)
                exits.push_async_callback(connection.close)
                await migrate(connection)
                holder = Holder(self._address, connection)
                await holder.arrive()
                exits.push_async_callback(holder.leave)
                await self._database.open()
                exits.push_async_callback(self._database.close)
                exits.push_async_callback(transactions.close)
                self._line = Line(self._database, holder, transactions)
                self._exits = exits.pop_all()

    async def close(self) -> None:
        await self._exits.aclose()

    async def acquire(self, session: str, signal: str | None = None) -> Lease:
        lease = PostgresLease(self._line, session)
        await lease.acquire(signal)
        return lease

    def glance(self, session: str, message_id: str | None) -> None:
        """Reading a session takes a round trip, and its place in line comes with that."""

    async def journal(self, session: str, after: int = 0) -> Sequence[Record]:
        query = "SELECT number, at, body, closes FROM journal WHERE session = %s AND number > %s ORDER BY number"
        return [as_record(row) for row in await self._database.rows(query, session, after)]

    async def summary(self, session: str) -> SessionSummary | None:
        return next(iter(await self._summaries("SELECT * FROM sessions WHERE session = %s", session)), None)

    async def sessions(
        self,
        *,
        status: str | None = None,
        user: str | None = None,
        containing: str | None = None,
        limit: int | None = None,
    ) -> Sequence[SessionSummary]:
        contains = 'session IN (SELECT session FROM journal WHERE strpos(lower(body), lower(%s COLLATE "C")) > 0)'
        wanted = {"status = %s": status, '"user" = %s': user, contains: containing}
        given = {test: value for test, value in wanted.items() if value is not None}
        query = f"SELECT * FROM sessions WHERE {' AND '.join(given) or 'true'} ORDER BY updated DESC LIMIT %s"
        return await self._summaries(query, *given.values(), _MOST if limit is None else min(limit, _MOST))

    async def due(self, ruleset: str, by: float, limit: int) -> Sequence[SessionSummary]:
        return await self._summaries(_DUE, ruleset, by, _WORKERS_SECONDS, limit)

    async def prune(self, before: float) -> int:
        pruned, last, query = 0, "", "SELECT * FROM prune(%s, %s, %s, %s)"
        while last is not None:
            [(last, more)] = await self._database.rows(query, last, before, _PRUNE_SESSIONS, of_session(""))
            pruned += more
        return pruned

    async def belongings(self, owner: str, prefix: str = "") -> Mapping[str, str]:
        return {key: value for key, value in await self._database.rows(_BELONGINGS, prefix, owner)}  # noqa: C416

    async def change(self, belongings: Sequence[Belonging]) -> None:
        await self._database.rows("SELECT change_belongings(%s)", list(belongings))

    async def erase(self, user: str) -> None:
        await self._database.rows(_ERASE, user, of_user(user), of_session(""))

    async def compact(self) -> None:
        await self._wiper.wipe()

    async def get(self, key: str) -> bytes | None:
        query = "SELECT value FROM kept WHERE key = %s AND (expires IS NULL OR expires > seconds_now())"
        rows = await self._database.rows(query, key)
        return rows[0][0] if rows else None

    async def put(self, key: str, value: bytes, keep: float | None = None, owner: str | None = None) -> None:
        await self._database.rows("SELECT keep_value(%s, %s, %s, %s)", key, value, keep, owner)

    async def count(self, key: str, at: float, since: float, keep: float, owner: str | None = None) -> int:
        ask = {"key": key, "at": at, "since": str(since), "keep": str(keep), "owner": owner}  # Either may be infinite.
        return int((await self._counts.ask(ask))[0])

    def export(self) -> AsyncGenerator[Contents]:
        return moving.export(self._address)

    async def restore(self, contents: AsyncIterable[Contents]) -> None:
        await moving.restore(self._address, contents)

    async def enqueue(self, topic: str, job: Job) -> None:
        await self._queues().enqueue(topic, job)

    async def work(self, topic: str, queue: str | None, do: Callable[[bytes], Awaitable[None]], at_once: int) -> None:
        await self._queues().work(topic, queue, do, at_once)

    async def keep_time(
        self, ruleset: str, queue: str | None, wake: Callable[[str], Awaitable[None]], at_once: int
    ) -> None:
        from ruleloop_plugins.postgres.wakes import keep_time

        await keep_time(self._queues(), self._database, ruleset, queue, wake, at_once)

    async def backlog(self) -> int:
        return int((await self._database.rows("SELECT count(*) FROM payloads"))[0][0])

    async def last_number(self, session: str) -> int:
        return (await self._database.rows("SELECT max(number) FROM journal WHERE session = %s", session))[0][0] or 0

    def archive(self, ruleset: str, documents: str, reading: Reading) -> Archive:
        if self._connections is None:
            self._connections = Connections(self._address)
            self._exits.push_async_callback(asyncio.to_thread, self._connections.close)
        return PostgresArchive(self._connections, ruleset, documents, reading)

    def _queues(self) -> Jobs:
        from ruleloop_plugins.postgres.jobs import Jobs  # Procrastinate is slow to import, and most never need it.

        if self._jobs is None:
            self._jobs = Jobs(self._address, self._database)
            self._exits.push_async_callback(self._jobs.close)
        return self._jobs

    async def _summaries(self, query: LiteralString, *parameters: object) -> list[SessionSummary]:
        return [SessionSummary(*row) for row in await self._database.rows(query, *parameters)]
