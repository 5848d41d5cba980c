"""Real workers and a real server, killed and stalled, with side effects counted from outside."""

import asyncio
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import AsyncExitStack, suppress
from itertools import cycle
from pathlib import Path

import httpx
import pytest

import ruleloop
from ruleloop.registry import import_plugin
from ruleloop.runtime.queues.later import send_later
from ruleloop.runtime.storing.recordings import recordings_of
from servers import sql

PLUGIN = Path(__file__).with_name("bank.py")
RULES = """
ruleloop: 1
name: bank
fields:
  number: integer
tools:
  book: {action: book}
  pay: {action: pay}
  wire: {action: pay, queue: wires, timeout: 3s}
breakers:
  - {name: flood, count: messages, per: session, threshold: 1000, within: 1h, cooldown: 1h, then: block}
routes:
  - {name: pay, keywords: [pay], do: [{call: book}, {call: pay}, {reply: "{number}"}]}
  - {name: wire, keywords: [wire], do: [{call: wire}, {reply: "{number}"}]}
  - {name: remind, keywords: [remind], do: [{wait: 100ms}, {reply: first edition}]}
  - {name: soon, keywords: [soon], do: [{wait: 100ms}, {call: book}, {reply: "{number}"}]}
"""


class Bank:
    def __init__(self, folder, url, exits):
        self.folder, self.url, self.exits = folder, f"{url}?lease_seconds=3", exits
        self.ledger = lambda: sql(url, "SELECT session, number FROM ledger ORDER BY 1, 2")

    def start(self, *arguments):
        command = [sys.executable, "-m", "ruleloop", *arguments, "--store", self.url, "--plugin", PLUGIN]
        with (self.folder / "log").open("a") as log:
            process = self.exits.enter_context(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))
        self.exits.callback(process.kill)
        return process

    async def workers(self, count, source="."):
        ready = self.read("log").count("Working for") + count
        workers = [self.start("worker", source) for _ in range(count)]
        await self.until(lambda: self.read("log").count("Working for") >= ready)
        return workers

    async def servers(self, count):
        servers = []
        for ready in range(1, count + 1):
            process = self.start("serve", ".", "--port", "0")
            await self.until(lambda ready=ready: self.read("log").count("Serving") == ready)
            servers.append((process, re.findall(r"Serving .* at (\S+)", self.read("log"))[-1]))
        return servers

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def effects(self, kind):
        lines = map(str.split, self.read("effects").splitlines())
        return [(session, int(number)) for each, session, number in lines if each == kind]

    def trap(self, name):
        (self.folder / name).touch()

    async def send(self, session, number):
        message = {"text": "pay", "session": session, "id": str(number), "fields": {"number": number}}
        await send_later(self.agent.store, "bank", message, None)

    async def answers(self, session):
        return [turn.reason or turn.reply for turn in await self.agent.feed(session)]

    async def until(self, condition):
        for _ in range(3000):
            if await met if asyncio.iscoroutine(met := condition()) else met:
                return
            await asyncio.sleep(0.03)
        pytest.fail(self.read("log"))

    async def is_idle(self):
        return not await self.agent.store.backlog()


@pytest.fixture
async def bank(tmp_path, postgres_url):
    sql(postgres_url, "CREATE TABLE ledger (session text, number integer)")
    (tmp_path / "ruleset.yaml").write_text(RULES)
    async with AsyncExitStack() as exits:
        bank = Bank(tmp_path, postgres_url, exits)
        rules = ruleloop.load(tmp_path, [import_plugin(PLUGIN)])
        bank.agent = await exits.enter_async_context(ruleloop.Agent(rules, postgres_url, timers=False))
        yield bank
    assert "Traceback" not in bank.read("log")


class Customers:
    """Each sends every message twice at once, and again to the next server until it is accepted."""

    def __init__(self, http, urls):
        self.http, self.urls, self.answers, self.go_on = http, cycle(urls), {}, True

    async def post(self, path, message):
        while True:
            with suppress(httpx.TransportError):
                response = await self.http.post(next(self.urls) + path, json=message)
                if response.status_code != 503:
                    return response.raise_for_status().json()
            await asyncio.sleep(0.05)

    async def talk(self, session):
        """Those of `later:` go through the workers."""
        path, answers = "/v1/messages/later" if session.startswith("later:") else "/v1/messages", []
        self.answers[session] = answers
        while self.go_on:
            message = {"text": "pay", "session": session, "id": len(answers), "fields": {"number": len(answers)}}
            first, second = await asyncio.gather(self.post(path, message), self.post(path, message))
            assert first == second, "a duplicate got another answer"
            answers.append(first)
            await asyncio.sleep(0.5 if session.startswith("later:") else 0.05)


async def test_the_whole_drill(bank, postgres_server, redis_server, redis_url, monkeypatch):
    async def all_go_on():
        before = Counter(session for session, _ in bank.effects("pay"))
        await bank.until(
            lambda: load.done() or len(Counter(s for s, _ in bank.effects("pay")) - before) == len(sessions)
        )

    async def strike(process, name):
        """In the middle of a side effect."""
        trap = bank.folder / f"pay pid {process.pid} {name}"
        trap.touch()
        await bank.until(lambda: load.done() or not trap.exists())
        await all_go_on()

    monkeypatch.setenv("RULELOOP_TOKEN", "token")
    monkeypatch.setenv("RULELOOP_REDIS", redis_url)
    sessions = [f"{prefix}:{number}" for prefix in ("now", "later") for number in range(4)]
    workers, (servers, urls) = await bank.workers(2), zip(*await bank.servers(3), strict=True)
    async with httpx.AsyncClient(headers={"Authorization": "Bearer token"}, timeout=5, trust_env=False) as http:
        customers = Customers(http, urls)
        load = asyncio.gather(*map(customers.talk, sessions))
        try:
            await all_go_on()
            await strike(servers[0], "SIGKILL")
            await strike(workers[0], "SIGKILL")
            await strike(servers[1], "SIGSTOP")
            servers[1].send_signal(signal.SIGCONT)
            for fault in (postgres_server.kill, postgres_server.start, redis_server.kill):
                await asyncio.to_thread(fault)
            await all_go_on()
        finally:
            customers.go_on = False
        await asyncio.wait_for(load, 90)
    await bank.until(bank.is_idle)

    assert [each.poll() for each in (*servers, *workers)] == [-signal.SIGKILL, None, None, -signal.SIGKILL, None]
    assert "Redis is left out" in bank.read("log")
    paid, ledger, doubts = bank.effects("pay"), bank.ledger(), 0
    assert len(ledger) == len(set(ledger)), "a transaction committed twice"
    assert set(paid) <= set(ledger)
    for session, heard in customers.answers.items():
        own = [number for each, number in paid if each == session]
        assert own == sorted(set(own)), "a side effect happened twice, or out of order"
        kept = list(await recordings_of(bank.agent.store, session))
        assert [each.opening.id for each in kept] == [str(number) for number in range(len(heard))]
        turns = [each.closing.turn for each in kept]
        if session.startswith("now:"):
            assert [turn.to_json() for turn in turns] == heard, "an answered message was lost"
        for number, answer in enumerate(turn.reason or turn.reply for turn in turns):
            # An action whose connection the crash cut has failed, and done nothing.
            assert answer in (str(number), "outcome_unknown", "tool_error")
            assert ((session, number) in ledger) == (answer != "tool_error")
            assert answer != str(number) or number in own
            doubts += answer == "outcome_unknown"
    assert 3 <= doubts <= 4 * len(sessions)


@pytest.mark.parametrize(("place", "answer", "tries"), [("pay", "outcome_unknown", 1), ("tried", "1", 2)])
async def test_a_worker_that_stalls_past_its_lease_is_fenced(bank, place, answer, tries):
    bank.trap(f"{place} 1 SIGSTOP")
    workers = await bank.workers(2)
    for number in (1, 2):
        await bank.send("s", number)
    await bank.until(bank.is_idle)
    journal = await bank.agent.store.journal("s")
    for worker in workers:
        worker.send_signal(signal.SIGCONT)
        worker.terminate()
    await bank.until(lambda: all(worker.poll() == 0 for worker in workers))
    assert await bank.agent.store.journal("s") == journal
    assert await bank.answers("s") == [answer, "2"]
    assert bank.effects("pay") == bank.ledger() == [("s", 1), ("s", 2)]
    assert bank.effects("tried").count(("s", 1)) == tries


async def test_a_queued_call_whose_worker_dies_is_not_made_again(bank):
    bank.trap("wire 1 SIGKILL")
    await bank.workers(2)
    turn = await bank.agent.send("wire", session="s", fields={"number": 1})
    await bank.until(bank.is_idle)
    assert (turn.reason, bank.effects("wire")) == ("outcome_unknown", [("s", 1)])


async def test_a_timer_outlives_its_job_and_its_worker(bank):
    bank.trap("tried 1 SIGKILL")
    await bank.agent.send("soon", session="s", fields={"number": 1})
    [worker] = await bank.workers(1)
    await bank.until(lambda: worker.poll() == -signal.SIGKILL)
    url = bank.url.replace("lease_seconds=3", "options=-csearch_path%3Druleloop")
    assert sql(url, "DELETE FROM procrastinate_jobs USING wakes WHERE id = job RETURNING session") == [("s",)]
    await bank.workers(1)
    await bank.until(lambda: bank.answers("s"))
    assert (await bank.answers("s"), bank.ledger()) == (["1"], [("s", 1)])


async def test_a_worker_counts_the_turns_that_it_takes(bank):
    async def is_counted():
        return 'turns_total{reason="",route="remind",status="resolved"} 1.0' in (await client.get(url)).text

    await bank.agent.send("remind", session="s")
    bank.start("worker", ".", "--metrics-port", "0")
    await bank.until(lambda: "Working for" in bank.read("log"))
    url = f"http://127.0.0.1:{re.findall(r'on port ([0-9]+)', bank.read('log'))[0]}/metrics"
    async with httpx.AsyncClient(trust_env=False) as client:
        await bank.until(is_counted)


async def test_a_dead_holder_is_noticed_long_before_its_lease_would_end(bank):
    bank.trap("pay 1 SIGKILL")
    bank.url = bank.url.replace("lease_seconds=3", "lease_seconds=3600")
    server = bank.start("run", ".", "pay", "--session", "s", "--field", "number=1")
    await bank.until(lambda: server.poll() == -signal.SIGKILL)
    turn = await asyncio.wait_for(bank.agent.wake("s"), 60)
    assert (turn.reason, bank.effects("pay"), bank.ledger()) == ("outcome_unknown", [("s", 1)], [("s", 1)])


async def test_a_worker_follows_what_is_published_and_finishes_what_a_dead_server_left(bank):
    bank.trap("pay 1 SIGKILL")
    dying, publishing = (
        bank.start("run", ".", "pay", "--session", "s", "--field", "number=1"),
        bank.start("publish", "."),
    )
    await bank.until(lambda: (dying.poll(), publishing.poll()) == (-signal.SIGKILL, 0))
    await bank.workers(1, "--published=bank")
    (bank.folder / "ruleset.yaml").write_text(RULES.replace("first", "second"))
    bank.start("publish", ".")
    await bank.until(lambda: bank.read("log").count("Working for") == 2)
    await bank.until(lambda: bank.answers("s"))
    await bank.agent.send("remind", session="t")
    await bank.until(lambda: bank.answers("t"))
    assert [await bank.answers(session) for session in "st"] == [["outcome_unknown"], ["second edition"]]
