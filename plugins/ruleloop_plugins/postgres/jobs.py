"""Queues, on Procrastinate."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any, LiteralString

import psycopg
from procrastinate import App, JobContext, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException

from ruleloop import Job, StoreError, warn
from ruleloop_plugins.postgres.address import Address
from ruleloop_plugins.postgres.database import Database, as_store_errors, configure, fetch
from ruleloop_plugins.postgres.pools import CheckedPool, Connection, will_pass

_TASK = "ruleloop"
_POLL_SECONDS = 0.1
_UPKEEP_SECONDS = 0.5
# One step through the index for each queue, however many jobs wait in it.
_QUEUES = """
    WITH RECURSIVE found (name) AS (
        SELECT %s::text
        UNION ALL SELECT (SELECT min(queue_name) FROM procrastinate_jobs WHERE queue_name > name)
        FROM found WHERE name IS NOT NULL)
    SELECT name FROM found WHERE starts_with(name, %s)"""

# It would print a traceback for every query of an outage. What matters is said through `warn`.
logging.getLogger("procrastinate").addHandler(logging.NullHandler())


class _Connector(PsycopgConnector):
    """A job whose end goes unheard would stay with its live worker for good, so such news waits for the server."""

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        while True:
            try:
                await super().execute_query_async(query, **arguments)
                return
            except ConnectorException as error:
                if isinstance(error.__cause__, psycopg.errors.RaiseException):
                    return  # The job was erased, or another worker has dealt with it.
                if not will_pass(error.__cause__):
                    raise
            await asyncio.sleep(_POLL_SECONDS)


class Jobs:
    def __init__(self, address: Address, database: Database) -> None:
        self._database = database
        self._stalled_seconds = address.lease_seconds
        self._pool = CheckedPool(address, configure, max_size=4)
        self._connector = _Connector()
        self._app = self.new_app()

    async def _open(self) -> None:
        await self._pool.open()
        await self._connector.open_async(self._pool)

    async def close(self) -> None:
        await self._pool.close()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Connection]:
        with _as_store_errors():
            await self._open()
            async with self._pool.connection() as connection, connection.transaction():
                yield connection

    async def enqueue(self, topic: str, job: Job) -> None:
        async with self.transaction() as connection:
            number = await self._app.configure_task(
                _TASK,
                queue=queue_name(topic, job.queue),
                lock=job.order and _short(f"{topic}\n{job.order}"),
                schedule_at=None if job.at is None else moment(job.at),
                connection=connection,
            ).defer_async()
            await fetch(connection, "INSERT INTO payloads VALUES (%s, %s, %s)", number, job.owner, job.payload)

    async def work(self, topic: str, queue: str | None, do: Callable[[bytes], Awaitable[None]], at_once: int) -> None:
        app = self.new_app()

        @app.task(name=_TASK, pass_context=True, retry=RetryStrategy(linear_wait=1))
        async def run(context: JobContext) -> None:
            for (payload,) in await self._database.rows("SELECT payload FROM payloads WHERE job = %s", context.job.id):
                await do(payload)

        await self.run(app, topic, queue, at_once)

    def new_app(self) -> App:
        return App(connector=self._connector)

    async def run(self, app: App, topic: str, queue: str | None, at_once: int) -> None:
        await self._open()
        # Procrastinate takes a list of queues or all of them, other topics' too. So this list is kept up to date.
        queues = [queue_name(topic, queue or "")]
        upkeep = asyncio.create_task(self._keep_up(topic, queues if queue is None else None))
        try:
            await self._keep_working(app, queues, at_once)
        finally:
            upkeep.cancel()

    async def _keep_working(self, app: App, queues: list[str], at_once: int) -> None:
        """Procrastinate's worker ends when it loses the server."""
        task = asyncio.current_task()
        while task and not task.cancelling():
            try:
                await app.run_worker_async(
                    queues=queues,
                    concurrency=at_once,
                    delete_jobs="always",
                    listen_notify=False,
                    fetch_job_polling_interval=_POLL_SECONDS,
                    update_heartbeat_interval=self._stalled_seconds / 4,
                    stalled_worker_timeout=self._stalled_seconds,
                    install_signal_handlers=False,
                )
            except ConnectorException as error:
                warn("jobs cannot be read", component="worker", error=type(error.__cause__).__name__)
            await asyncio.sleep(_UPKEEP_SECONDS)

    async def _keep_up(self, topic: str, queues: list[str] | None) -> None:
        """Outside the queues, where the job of a dead worker could block it."""
        manager, prefix = self._app.job_manager, f"{_short(topic)}/"
        while True:
            try:
                if queues is not None:
                    queues[1:] = [name for (name,) in await self._database.rows(_QUEUES, prefix, prefix)]
                for job in await manager.get_stalled_jobs(seconds_since_heartbeat=self._stalled_seconds):
                    if job.queue.startswith(prefix):
                        warn("taking back the job of a stalled worker", component="worker", job=job.id)
                        await manager.retry_job(job)
            except (ConnectorException, StoreError):
                pass  # The worker itself reports an outage.
            await asyncio.sleep(_UPKEEP_SECONDS)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(max(seconds, 0), UTC)


def queue_name(topic: str, queue: str) -> str:
    """Procrastinate makes the name of a channel from it, which leaves 40 bytes."""
    readable = queue.isascii() and queue.isalnum() and len(queue) < 20
    return f"{_short(topic)}/{queue if readable else _short(queue)}"


def _short(name: str) -> str:
    return blake2b(name.encode(errors="surrogatepass"), digest_size=9).hexdigest()


@contextmanager
def _as_store_errors() -> Iterator[None]:
    with as_store_errors():
        try:
            yield
        except ConnectorException as error:
            raise error.__cause__ or error from None
