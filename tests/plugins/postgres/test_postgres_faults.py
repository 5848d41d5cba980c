"""Real workers and a real server, killed and stalled, with side effects counted from outside."""

import asyncio
import signal
import subprocess
import sys
from collections import Counter
from contextlib import AsyncExitStack
from itertools import product
from pathlib import Path

import pytest

import ruleloop
from ruleloop.registry import import_plugin
from ruleloop.runtime.later import send_later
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
routes:
  - {name: pay, keywords: [pay], do: [{call: book}, {call: pay}, {reply: "{number}"}]}
  - {name: wire, keywords: [wire], do: [{call: wire}, {reply: "{number}"}]}
  - {name: remind, keywords: [remind], do: [{wait: 100ms}, {reply: first edition}]}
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


async def test_duplicates_through_killed_workers_and_a_crash_of_the_database(bank, postgres_server):
    sessions, numbers = [f"{prefix}:{n}" for prefix in ("info", "trade") for n in range(4)], range(12)
    for number, session, _ in product(numbers, sessions, range(2)):
        await bank.send(session, number)
    bank.trap("pay 2 SIGKILL")
    workers = await bank.workers(2)
    await bank.until(lambda: any(number >= 5 for _, number in bank.effects("pay")))
    await asyncio.to_thread(postgres_server.kill)
    await asyncio.to_thread(postgres_server.start)
    await bank.until(bank.is_idle)

    assert Counter(worker.poll() for worker in workers) == {-signal.SIGKILL: 1, None: 1}
    paid, doubts = bank.effects("pay"), 0
    assert len(bank.ledger()) == len(set(bank.ledger())) >= len(paid)
    assert set(paid) <= set(bank.ledger())
    for session in sessions:
        own, answers = [number for each, number in paid if each == session], await bank.answers(session)
        assert own == sorted(set(own)), "a side effect happened twice, or out of order"
        assert len(answers) == len(numbers)
        for number, answer in enumerate(answers):
            # An action whose connection the crash cut has failed, and done nothing.
            assert answer in (str(number), "outcome_unknown", "tool_error")
            assert ((session, number) in bank.ledger()) == (answer != "tool_error")
            assert answer != str(number) or number in own
        doubts += answers.count("outcome_unknown")
    assert 1 <= doubts <= 2 * len(sessions)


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
