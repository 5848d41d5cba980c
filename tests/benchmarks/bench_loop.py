"""Durable calls, every commit synced, beside Burr, LangGraph and bare one-row commits on the same disk."""

import asyncio
import gc
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from itertools import count
from math import prod
from pathlib import Path
from types import SimpleNamespace
from typing import TypedDict

from burr.core import ApplicationBuilder, State, action, default
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from timing import best_seconds, print_table

import ruleloop

CALL = '{call: charge, with: {number: "{done}"}, into: done}, '
RULES = """
ruleloop: 1
fields:
  done: {type: integer, default: 0}
  wanted: integer
  seen: {type: integer, default: 0, keep: session}
tools:
  charge: {action: %s}
routes:
  - name: work
    keywords: [work]
    do:
      - while: done < wanted
        do:
          - {call: charge, with: {number: "{done}"}, into: done}
      - set: {seen: "{seen + 1}"}
      - reply: "{done}"
  - {name: row_of_10, keywords: [row of 10], do: [TEN {reply: "{done}"}]}
  - {name: row_of_200, keywords: [row of 200], do: [TWO_HUNDRED {reply: "{done}"}]}
limits: {max_steps: 100000}
""".replace("TEN", CALL * 10).replace("TWO_HUNDRED", CALL * 200)
names = map(str, count())


def charge(number: int) -> int:
    return number + 1


async def charge_async(number: int) -> int:
    return number + 1


def open_agent(runner, folder, action_name="charge_async"):
    actions = [ruleloop.action(charge), ruleloop.action(charge_async)]
    (folder / "rules.yaml").write_text(RULES % action_name)
    rules = ruleloop.load(folder / "rules.yaml", [SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: actions))])
    path = folder / f"{next(names)}.db"
    return runner.run(ruleloop.Agent(rules, f"sqlite:///{path}").__aenter__()), path


async def in_a_row(agent, calls):
    turn = await agent.send(f"row of {calls}", session=next(names), id=next(names))
    assert turn.reply == str(calls), turn


async def work(agent, calls, session=None):
    """In a `while` loop, which also tests a condition and checks for progress in each round."""
    turn = await agent.send("work", session=session or next(names), id=next(names), fields={"wanted": calls})
    assert turn.reply == str(calls), turn


def connect(folder):
    db = sqlite3.connect(folder / f"{next(names)}.db", check_same_thread=False)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    return db


def burr_task(folder):
    persister = SQLitePersister("", connection=connect(folder))
    persister.initialize()

    @action(reads=["done"], writes=["done"])
    def step(state: State) -> State:
        return state.update(done=charge(state["done"]))

    def run(calls):
        builder = ApplicationBuilder().with_actions(step=step).with_transitions(("step", "step", default))
        builder = builder.with_state(done=0).with_entrypoint("step").with_identifiers(app_id=next(names))
        application = builder.with_state_persister(persister).build()
        for _ in range(calls):
            application.step()
        assert application.state["done"] == calls

    return run


def langgraph_task(folder):
    class Progress(TypedDict):
        done: int
        wanted: int

    graph = StateGraph(Progress).add_node("step", lambda state: {"done": charge(state["done"])}).add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: "step" if state["done"] < state["wanted"] else END)
    application = graph.compile(checkpointer=SqliteSaver(connect(folder)))

    def run(calls):
        config = {"configurable": {"thread_id": next(names)}, "recursion_limit": calls + 5}
        assert application.invoke({"done": 0, "wanted": calls}, config, durability="sync")["done"] == calls

    return run


def bare_task(folder):
    db = connect(folder)
    db.execute("CREATE TABLE journal (body)")

    def run(calls):
        for _ in range(calls):
            db.execute("INSERT INTO journal VALUES (?)", ("x" * 200,))
            db.commit()

    return run


def skeleton_task(folder, runner):
    """The least that keeps the promises: a commit before each call and before the reply, and a call that can time out.

    It has no rules, contract, lease or audit trail.
    """
    db = connect(folder)
    db.execute("CREATE TABLE journal (body)")
    db.isolation_level = None

    async def converse(tasks, calls):
        for _ in range(tasks):
            done = 0
            for _ in range(calls):
                db.execute("INSERT INTO journal VALUES (?)", (f"{done:200}",))
                call = asyncio.create_task(charge_async(done))
                await asyncio.sleep(0)
                done = call.result()
            db.execute("INSERT INTO journal VALUES (?)", (f"{done:200}",))

    return lambda tasks, calls: runner.run(converse(tasks, calls))


def rates(runner, folder):
    agents = [open_agent(runner, folder, name)[0] for name in ("charge_async", "charge")]

    def ours(agent, task):
        async def converse(tasks, calls):
            for _ in range(tasks):
                await task(agent, calls)

        async def at_once(conversations, tasks, calls):
            await asyncio.gather(*(converse(tasks, calls) for _ in range(conversations)))

        return lambda *load: runner.run(at_once(*load))

    def in_turn(run):
        """A peer commits each step alone, so taking its conversations in turn is its best."""
        return lambda conversations, tasks, calls: [run(calls) for _ in range(conversations * tasks)]

    skeleton = skeleton_task(folder, runner)
    contenders = {
        "ruleloop": ours(agents[0], in_a_row),
        "ruleloop, in a while loop": ours(agents[0], work),
        "ruleloop, a sync action": ours(agents[1], in_a_row),
        "Burr": in_turn(burr_task(folder)),
        "LangGraph": in_turn(langgraph_task(folder)),
        "Skeleton": lambda conversations, tasks, calls: skeleton(conversations * tasks, calls),
        "Bare commits": in_turn(bare_task(folder)),
    }
    for load in [(1, 100, 10), (1, 5, 200), (64, 2, 10)]:
        seconds = best_seconds(*(partial(contender, *load) for contender in contenders.values()))
        rate = {name: prod(load) / each for name, each in zip(contenders, seconds, strict=True)}
        print_table(
            [f"{load[0]} at once, tasks of {load[2]}", "Calls a second", "Of Burr", "Of bare commits"],
            [
                [name, f"{each:,.0f}", f"{each / rate['Burr']:.2f}x", f"{each / rate['Bare commits']:.0%}"]
                for name, each in rate.items()
            ],
        )
    for agent in agents:
        runner.run(agent.__aexit__())


def stored_bytes(runner, folder):
    rows = []
    for calls in (200, 2_000, 20_000):
        agent, path = open_agent(runner, folder)
        with closing(sqlite3.connect(path)) as db:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            (before,) = db.execute(size).fetchone()
            runner.run(work(agent, calls))
            own = sum(len(f'{{"number":{number}}}{number + 1}') for number in range(calls))
            rows.append([calls, round((db.execute(size).fetchone()[0] - before - own) / calls)])
        runner.run(agent.__aexit__())
    print_table(["Calls in the task", "Bytes of file a call, beyond its arguments and result"], rows)


def old_session(runner, folder):
    agent, _ = open_agent(runner, folder)

    async def compare():
        for _ in range(10_000):
            await work(agent, 1, "old")
        taken = {"old": [], None: []}
        for _ in range(500):
            for session, times in taken.items():
                started = time.perf_counter()
                await work(agent, 1, session)
                times.append(time.perf_counter() - started)
        return [statistics.median(times) * 1e6 for times in taken.values()]

    old, new = runner.run(compare())
    print_table(["First message, µs", "After 10,000, µs", "Ratio"], [[f"{new:.0f}", f"{old:.0f}", f"{old / new:.2f}"]])
    runner.run(agent.__aexit__())


def memory(runner, folder):
    agent, _ = open_agent(runner, folder)

    async def converse():
        for _ in range(400):
            await asyncio.gather(*(work(agent, 1) for _ in range(50)))

    rows = []
    for done in range(20_000, 100_001, 20_000):
        runner.run(converse())
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096
        rows.append([f"{done:,}", f"{resident / 1e6:.1f}"])
    print_table(["Conversations", "Resident MB"], rows)
    runner.run(agent.__aexit__())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch, asyncio.Runner() as shared:
        for measure in (rates, stored_bytes, old_session, memory):
            measure(shared, Path(scratch).resolve())
