import asyncio
import resource
import signal
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

import ruleloop
from durability import worker
from ruleloop_plugins.sqlite.leases import SqliteLease


@contextmanager
def room_for(limit):
    """The system refuses any write past `limit` bytes of a file, as it does when the disk is full."""
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.fixture
async def shop(tmp_path):
    effects = []

    @ruleloop.action
    async def pay(label: str) -> None:
        effects.append(label)

    (tmp_path / "rules.yaml").write_text(worker.RULES)
    plugin = SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [pay]))
    rules = ruleloop.load(tmp_path / "rules.yaml", plugins=[plugin])
    async with ruleloop.Agent(rules, f"sqlite:///{tmp_path}/store.db") as agent:
        yield agent, effects


@pytest.mark.parametrize("pages", range(7))
async def test_a_full_disk_raises_and_the_same_agent_recovers(shop, tmp_path, pages):
    agent, effects = shop
    first = await agent.send("pay 1", session="s", id="m1")
    with room_for((tmp_path / "store.db-wal").stat().st_size + pages * 4200), pytest.raises(ruleloop.StoreError):
        await agent.send("pay 2", session="s", id="m2")
    assert await agent.send("pay 1", session="s", id="m1") == first
    second = await agent.send("pay 2", session="s", id="m2")
    assert second.reply == "2" or second.reason == "outcome_unknown"
    assert len(effects) == len(set(effects))
    assert (await agent.send("pay 3", session="s", id="m3")).reply == "3"


@pytest.mark.parametrize("text", ["pay", "nothing to call"])
@pytest.mark.parametrize("pages", range(0, 7, 2))
async def test_those_behind_a_failed_turn_hear_of_it_too(shop, tmp_path, text, pages):
    agent, _ = shop
    await agent.send("pay", session="s")
    with room_for((tmp_path / "store.db-wal").stat().st_size + pages * 4200):
        sending = asyncio.gather(*(agent.send(text, session="s") for _ in range(4)), return_exceptions=True)
        *_, last = await asyncio.wait_for(sending, 30)
    assert isinstance(last, ruleloop.StoreError)
    assert (await asyncio.wait_for(agent.send("nothing to call", session="s"), 30)).reason == "no_route"


@pytest.mark.parametrize("landed", [False, True])
async def test_a_failed_commit_is_written_again_and_the_call_is_not(shop, monkeypatch, landed):
    agent, effects = shop
    commit, tried = SqliteLease.commit, set()

    async def flaky(lease, record, *arguments, **options):
        first_try = record.number not in tried and not record.closes
        tried.add(record.number)
        if landed or not first_try:
            await commit(lease, record, *arguments, **options)
        if first_try:
            raise ruleloop.StoreError("The disk hiccupped.")

    monkeypatch.setattr(SqliteLease, "commit", flaky)
    assert (await agent.send("pay", session="s")).status == "resolved"
    assert effects == ["pay 1", "pay 2", "pay 3"]
