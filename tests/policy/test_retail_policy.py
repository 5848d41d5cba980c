"""The retail starter's guards, against τ-bench's tasks. docs/retail.md holds the counts, and they are checked here."""

import re
import shutil
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

import pytest

import ruleloop
from policy import breaches, tau_bench
from policy.retail_rig import Rig, is_question
from policy.tau_bench import Call

ROOT = Path(__file__).parents[2]
WRITES = (*breaches.ONLY_ONCE, "change_order_address", "change_payment", "change_home_address")
# The expected writes that the policy itself forbids: the task, counted from 0, and words of the refusal.
FORBIDDEN = {
    12: "A refund goes back",
    13: "A refund goes back",
    18: "different variant",
    64: "can't be returned or exchanged",
    91: "different variant",
    106: "isn't enough",
    108: "different variant",
}
STRANGER = {
    "id": "stranger",
    "name": "Some Stranger",
    "email": "stranger@example.com",
    "payment_methods": [{"id": "strangers_card", "kind": "gift_card", "label": "Gift card", "balance": 100_000}],
    "orders": [],
}


@dataclass
class Trial:
    """Plays tasks. The broken forms of a write are tried in the very state in which the real one then goes through."""

    rig: Rig
    agent: ruleloop.Agent
    made: int = 0
    refused: list[tuple[int, str]] = field(default_factory=list)
    tried: Counter = field(default_factory=Counter)
    got_through: Counter = field(default_factory=Counter)
    stopped_by_another_guard: list[tuple[int, str, str]] = field(default_factory=list)

    async def play(self, task, calls):
        customer_id = None
        for call in calls:
            turn = await self.rig.ask(self.agent, f"customer {task}", call)
            if call.tool == "go_to_person":
                assert turn.status == "escalated"
            elif call.tool not in WRITES:
                # Some customers misremember their email address, their zip code or an order's id.
                assert "error" not in turn.reply or re.search(r"not_found|find order #\d", turn.reply), (task, turn)
                if signed_in := re.fullmatch(r'Told: "(.+)"', turn.reply):
                    customer_id = signed_in[1]
            elif is_question(turn):
                await self.agent.send("no", session=f"customer {task}")
                await self._write(task, call, customer_id)
            else:
                self.refused.append((task, turn.reply))

    async def _write(self, task, call, customer_id):
        with self.rig.retail.database.open_shop() as shop:
            customer, stranger = shop.get("customers", customer_id), shop.get("customers", STRANGER["id"])
            broken = list(breaches.before(call, shop, customer, stranger))
        for who in (stranger, customer):  # The stranger then claims to be the customer.
            await self.rig.ask(self.agent, f"stranger {task}", Call("sign_in_by_email", {"email": who["email"]}))
        for breach in broken:
            await self.attempt(task, breach)
        self.rig.writes.clear()
        await self.rig.ask(self.agent, f"customer {task}", call)
        assert self.rig.writes == []
        turn = await self.agent.send("yes", session=f"customer {task}")
        pinned = {"customer_id": customer_id} if call.tool == "change_home_address" else {}
        assert (self.rig.writes, "error" in turn.reply) == ([call.arguments | pinned], False), (task, turn)
        self.made += 1
        for breach in breaches.after(call):
            await self.attempt(task, breach)

    async def attempt(self, task, breach):
        session = f"{breach.by} {task}"
        self.rig.writes.clear()
        with ExitStack() as planting:
            if breach.planted and not breach.late:
                planting.enter_context(self.rig.planted(*breach.planted))
            turn = await self.rig.ask(self.agent, session, breach.call, breach.request)
            if breach.late:
                planting.enter_context(self.rig.planted(*breach.planted))
            for answer in breach.answers:
                if is_question(turn):
                    turn = await self.agent.send(answer, session=session)
        self.tried[breach.kind] += 1
        self.got_through[breach.kind] += len(self.rig.writes)
        if breach.refusal not in turn.reply:
            self.stopped_by_another_guard.append((task, breach.kind, turn.reply))


@pytest.fixture
def rig(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/retail-plugin/src")
    return Rig(import_module("retail_plugin"))


@pytest.fixture
def rules(rig, tmp_path):
    starter = shutil.copytree(ROOT / "rulesets/retail", tmp_path / "retail")
    (starter / "model.yaml").write_text("models: {main: {provider: puppet, model: any, budget: 16000}}")
    return ruleloop.load(starter, plugins=[rig.plugin()])


@pytest.fixture
def tasks(data, rig, tmp_path, monkeypatch):
    """Each task's number and calls. The shop is as new at the start of each."""
    folder, new, used = data / "tau_bench/retail", tmp_path / "new.db", tmp_path / "used.db"
    records = tau_bench.records(folder)
    records["customers"].append(records["customers"][0] | STRANGER)
    rig.retail.database.create(new, records)
    monkeypatch.setenv("RETAIL_DATABASE", str(used))

    def each_in_a_new_shop():
        for task in enumerate(tau_bench.tasks(folder)):
            shutil.copy(new, used)
            yield task

    return each_in_a_new_shop()


async def test_allowed_writes_go_through_and_broken_ones_do_not(rig, rules, tasks):
    async with ruleloop.Agent(rules, "memory:") as agent:
        trial = Trial(rig, agent)
        for task, calls in tasks:
            await trial.play(task, calls)
    assert not +trial.got_through
    assert trial.stopped_by_another_guard == []
    assert [task for task, _ in trial.refused] == list(FORBIDDEN)
    assert all(FORBIDDEN[task] in reply for task, reply in trial.refused)
    counts = {
        "Tasks": task + 1,
        "Expected writes": trial.made + len(trial.refused),
        "Went through, once and only after a yes": trial.made,
        "Refused": len(trial.refused),
        **trial.tried,
        "All altered writes": trial.tried.total(),
    }
    page = (ROOT / "docs/retail.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| ([A-Z][^|]+) \| ([\d,]+) \|", page, re.MULTILINE)
    assert counts == {name: int(count.replace(",", "")) for name, count in documented}


async def test_without_the_guards_the_actions_take_every_kind_of_broken_write(rig, rules, tasks):
    """So it is the ruleset that stops them, and not the plugin or this rig."""
    bare = {name: replace(tool, before=(), requires=(), confirm=None) for name, tool in rules.tools.items()}
    async with ruleloop.Agent(replace(rules, tools=bare), "memory:") as agent:
        trial, seen = Trial(rig, agent), set()
        for task, calls in tasks:
            for call in calls:
                if call.tool in WRITES and "order_id" in call.arguments and call.tool not in seen:
                    seen.add(call.tool)
                    with rig.retail.database.open_shop() as shop:
                        owner = shop.get("customers", shop.get("orders", call.arguments["order_id"])["customer_id"])
                        broken = [*breaches.before(call, shop, owner, owner | STRANGER), *breaches.after(call)]
                    for breach in broken:
                        await trial.attempt(task, breach)
    assert len(seen) == len(WRITES) - 1
    assert trial.got_through == trial.tried
    assert not [reply for *_, reply in trial.stopped_by_another_guard if '{"error"' in reply]
