"""Durable calls on a private PostgreSQL, beside DBOS and LangGraph's checkpointer, and the server's work a turn."""

import asyncio
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import TypedDict

from bench_loop import RULES, charge, charge_async, names, work
from dbos import DBOS
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg_pool import AsyncConnectionPool
from timing import best_seconds, print_table

import ruleloop

sys.path.append(str(Path(__file__).parents[1]))
from servers import running_postgres, sql

CONVERSATIONS = 64
CALLS = 10


def open_agent(runner, url):
    plugin = SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [ruleloop.action(charge_async)]))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ruleset.yaml").write_text(RULES % "charge_async")
        return runner.run(ruleloop.Agent(ruleloop.load(folder, [plugin]), url).__aenter__())


def at_once(runner, converse, conversations):
    async def together():
        await asyncio.gather(*(converse() for _ in range(conversations)))

    runner.run(together())


def ruleloop_task(runner, url, exits):
    agent = open_agent(runner, url)
    exits.callback(lambda: runner.run(agent.__aexit__()))
    return lambda conversations: at_once(runner, lambda: work(agent, CALLS), conversations)


def dbos_task(runner, url, exits):
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})
    step = DBOS.step()(charge)

    @DBOS.workflow()
    def task(calls):
        done = 0
        while done < calls:
            done = step(done)
        return done

    def run(conversations):
        assert list(threads.map(task, [CALLS] * conversations)) == [CALLS] * conversations

    DBOS.launch()
    exits.callback(DBOS.destroy)
    threads = exits.enter_context(ThreadPoolExecutor(CONVERSATIONS))
    return run


def langgraph_task(runner, url, exits):
    class Progress(TypedDict):
        done: int

    async def step(state):
        return {"done": await charge_async(state["done"])}

    async def is_done(state):
        return "step" if state["done"] < CALLS else END

    async def build():
        await pool.open()
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        graph = StateGraph(Progress).add_node("step", step).add_edge(START, "step")
        return graph.add_conditional_edges("step", is_done).compile(checkpointer=saver)

    async def converse():
        config = {"configurable": {"thread_id": next(names)}}
        assert (await application.ainvoke({"done": 0}, config, durability="sync"))["done"] == CALLS

    pool = AsyncConnectionPool(url, open=False, max_size=20, kwargs={"autocommit": True, "prepare_threshold": 0})
    application = runner.run(build())
    exits.callback(lambda: runner.run(pool.close()))
    return lambda conversations: at_once(runner, converse, conversations)


def rates(runner, server):
    rows = []
    with ExitStack() as exits:
        tasks = [task(runner, server.new_database(), exits) for task in (ruleloop_task, dbos_task, langgraph_task)]
        for conversations in (1, CONVERSATIONS):
            seconds = best_seconds(*(lambda run=run, many=conversations: run(many) for run in tasks), repeats=4)
            ours, *peers = (conversations * CALLS / each for each in seconds)
            rows.append([conversations, *(f"{rate:,.0f}" for rate in (ours, *peers)), f"{ours / max(peers):.1f}x"])
    print_table(["Conversations", "ruleloop, calls a second", "DBOS", "LangGraph", "vs the better"], rows)


def server_seconds(server):
    """The processor time of the server, and of all its processes, living and ended."""
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    stats = (
        Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in [server.process.pid, *children]
    )
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


def totals(server, url):
    query = """SELECT xact_commit, wal_sync, wal_bytes::bigint, pg_database_size(datid)
        FROM pg_stat_database, pg_stat_wal WHERE datname = current_database()"""
    return [server_seconds(server) * 1e6, *sql(url, query)[0]]


def work_for_a_turn(runner, server, turns_each=50):
    rows = []
    for calls in (0, 1, 3):
        url = server.new_database()
        runner.run(open_agent(runner, url).__aexit__())
        before, agent = totals(server, url), open_agent(runner, url)

        async def converse(agent=agent, calls=calls):
            session = next(names)
            for _ in range(turns_each):
                await work(agent, calls, session)

        started = time.perf_counter()
        at_once(runner, converse, CONVERSATIONS)
        turns, seconds = turns_each * CONVERSATIONS, time.perf_counter() - started
        runner.run(agent.__aexit__())
        time.sleep(0.5)  # A connection reports its counts as it ends.
        cpu, commits, syncs, log, size = (
            (new - old) / turns for old, new in zip(before, totals(server, url), strict=True)
        )
        figures = f"{cpu:.0f}", f"{commits:.3f}", f"{syncs:.3f}", f"{log:,.0f}", f"{size:,.0f}"
        rows.append([calls, f"{turns / seconds:,.0f}", *figures, f"{cpu * 12_000 / 1e6:.1f}"])
    header = ["Calls a turn", "Turns a second", "Server CPU, µs", "Transactions", "Syncs", "WAL bytes", "Stored bytes"]
    print_table([*header, "Server cores for 12,000 a second (estimate)"], rows)


if __name__ == "__main__":
    with running_postgres() as postgres, asyncio.Runner() as shared:
        rates(shared, postgres)
        work_for_a_turn(shared, postgres)
        postgres.drop_databases()
