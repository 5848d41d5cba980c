"""Timers and the tasks of dead servers, as jobs in their sessions' queues.

A session's `due` commits with its journal, so a turn pays for no job and a crash loses none. A periodic job makes the
jobs shortly before they are due, which also keeps far-off timers out of the table that every fetch has to scan.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from procrastinate import JobContext, RetryStrategy

from ruleloop_plugins.postgres.database import Database, fetch
from ruleloop_plugins.postgres.jobs import Jobs, moment, queue_name

_WAKE = "ruleloop wake"
_EACH_SECOND = "* * * * * *"
_AHEAD_SECONDS = 2.0
_BATCH = 1000
_UNQUEUED = """
    SELECT session, due, queue FROM unattended, (VALUES (%s::text)) given (wanted),
        LATERAL (SELECT coalesce(substring(session FROM '^([^:]+):'), 'default')) named (queue)
    WHERE ruleset = %s AND due <= %s AND queue = coalesce(wanted, queue)
    AND NOT EXISTS (SELECT FROM wakes WHERE (wakes.session, wakes.due) = (unattended.session, unattended.due))
    ORDER BY due LIMIT %s"""
_NOTE = "INSERT INTO wakes SELECT * FROM jsonb_to_recordset(%s) AS (job bigint, session text, due float8)"
_STILL_DUE = "SELECT session FROM wakes JOIN sessions USING (session, due) WHERE job = %s"


async def keep_time(
    jobs: Jobs,
    database: Database,
    ruleset: str,
    queue: str | None,
    wake: Callable[[str], Awaitable[None]],
    at_once: int,
) -> None:
    topic, app, looking = f"wakes for {ruleset}", jobs.new_app(), asyncio.Lock()
    own = queue_name(topic, queue or "")

    @app.task(name=_WAKE, pass_context=True, retry=RetryStrategy(linear_wait=1))
    async def run(context: JobContext) -> None:
        for (session,) in await database.rows(_STILL_DUE, context.job.id):
            await wake(session)

    # Two workers may each make a job for one session. The second finds nothing due.
    @app.periodic(cron=_EACH_SECOND, periodic_id=own, task_kwargs={"wanted": queue})
    @app.task(name="ruleloop look ahead", queue=own, priority=1)
    async def look_ahead(timestamp: int, wanted: str | None) -> None:
        async with looking:
            rows = await database.rows(_UNQUEUED, wanted, ruleset, time.time() + _AHEAD_SECONDS, _BATCH)
            if not rows:
                return
            new = [run.configure(queue=queue_name(topic, name), schedule_at=moment(due)).job for _, due, name in rows]
            async with jobs.transaction() as connection:
                made = await app.job_manager.batch_defer_jobs_async(new, connection)
                notes = [{"job": job.id, "session": row[0], "due": row[1]} for job, row in zip(made, rows, strict=True)]
                await fetch(connection, _NOTE, notes)

    await jobs.run(app, topic, queue, at_once)
