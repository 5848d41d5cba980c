import asyncio
import json
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
import redis

import ruleloop
from ruleloop.registry import Registry
from ruleloop.runtime.storing.storage import open_store
from ruleloop.stores import Queues, SharesTransactions
from ruleloop.testing.stores import StoreSuite
from ruleloop_plugins.redis import events, servers
from ruleloop_plugins.redis.front import RedisFront
from servers import free_port, running_redis

RULES = """
ruleloop: 1
name: shop
fields:
  viewing: {type: string, keep: session, default: nothing}
  step: {type: integer, keep: session, default: 0}
  city: {type: string, keep: user, default: nowhere}
  card: {type: string, keep: user, mask: true}
tools:
  profile: {action: profile, cache: 1h}
routes:
  - {name: show, keywords: [show], do: [reply: "{viewing} {city}"]}
  - {name: profile, keywords: [profile], do: [{call: profile, with: {who: "{message.user}"}, into: it}, reply: "{it}"]}
  - {name: pay, keywords: [pay], do: [{wait_for: paid, into: paid}, reply: "Paid {paid.sum}"]}
"""
LIMIT = "breakers: [{name: rate, count: messages, per: all, threshold: 20, within: 1h, cooldown: 1h, then: block}]"
STREAM = "ruleloop:events:shop"


class Shop:
    def __init__(self, folder, url):
        self.folder, self.store, self.exits = folder, f"sqlite:///{folder}/store.db", AsyncExitStack()
        self.redis, self.lookups = redis.Redis.from_url(url, retry=None), 0

    def agent(self, more="", **options):
        @ruleloop.action(repeatable=True)
        async def profile(who: str) -> str:
            self.lookups += 1
            return f"{who}-profile-{self.lookups}"

        (self.folder / "rules.yaml").write_text(RULES + more)
        plugin = SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [profile]))
        return ruleloop.Agent(ruleloop.load(self.folder / "rules.yaml", plugins=[plugin]), self.store, **options)

    async def open(self, more="", **options):
        agent = await self.exits.enter_async_context(self.agent(more, **options))
        if isinstance(agent.store, RedisFront):
            await agent.store.copy("")  # Two that start at one moment take a while to agree on a namespace.
        return agent

    def sql(self, query):
        with closing(sqlite3.connect(self.folder / "store.db")) as db, db:
            return db.execute(query).fetchall()

    def emit(self, session="s", event="viewed", entry="*", user=None, **fields):
        sent = {"session": session, "event": event, "fields": json.dumps(fields)} | ({"user": user} if user else {})
        return self.redis.xadd(STREAM, sent, entry)

    async def drained(self):
        await until(lambda: self.redis.xlen(STREAM) == 0)

    def refusals(self):
        return [entry[b"why"].decode() for _, entry in self.redis.xrange("ruleloop:refused:shop")]


def copies(client):
    return b" ".join(client.get(key) for key in client.keys("ruleloop:copies:*") if client.type(key) == b"string")


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.01)


async def reply(agent, text, **message):
    return (await agent.send(text, **message)).reply


@contextmanager
def hanging(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


@pytest.fixture
async def shop(tmp_path, redis_url, monkeypatch):
    monkeypatch.setenv("RULELOOP_REDIS", redis_url)
    monkeypatch.setattr(servers, "_REST_SECONDS", 0.05)
    monkeypatch.setattr(servers, "_PATIENCE_SECONDS", 30)  # A busy machine is no outage.
    monkeypatch.setattr(events, "_POLL_SECONDS", 0.05)
    shop = Shop(tmp_path, redis_url)
    with shop.redis:
        async with shop.exits:
            yield shop


class TestAStoreBehindRedis(StoreSuite):
    @pytest.fixture(autouse=True)
    def _redis(self, redis_url):
        self.url = redis_url

    def connect(self, folder):
        return RedisFront(Registry().store("sqlite")(f"sqlite:///{folder}/store.db"), servers.read_servers(self.url))


async def test_postgres_keeps_its_queues_and_transactions(shop, postgres_url):
    async with open_store(postgres_url, Registry()) as store, open_store(shop.store, Registry()) as sqlite:
        assert type(store) is type(sqlite) is RedisFront
        assert isinstance(store, Queues)
        assert not isinstance(sqlite, Queues)
        lease = await store.acquire("s")
        assert isinstance(lease, SharesTransactions)
        await lease.release()


async def test_a_result_comes_from_redis_and_from_the_store_when_redis_is_dead(shop, redis_server):
    one, other = await shop.open(), await shop.open()
    assert [await reply(one, "profile", user=user) for user in "ab"] == ["a-profile-1", "b-profile-2"]
    shop.sql("DELETE FROM kept WHERE owner = 'user:a'")
    assert await reply(other, "profile", user="a") == "a-profile-1"
    redis_server.kill()
    assert await reply(other, "profile", user="b") == "b-profile-2"


async def test_a_routers_answer_is_shared(shop):
    agent = await shop.open(
        "  - {name: bye, examples: [goodbye], do: [reply: Bye]}\nrouting: {chain: [{examples: {cache: 5m}}]}"
    )
    assert await reply(agent, "goodbye") == "Bye"
    assert b"bye" in shop.redis.get(*shop.redis.keys("*:route:*"))


async def test_warmed_memory_is_shared_but_never_outdated_or_masked(shop):
    one, other = await shop.open(), await shop.open()
    await one.send("show", user="u", fields={"city": "Oslo"})
    await one.send("show", user="masked", fields={"card": "4111222233334444"})
    for user in ("u", "masked"):
        await one.warm(user)
    assert b"4111" not in copies(shop.redis)
    shop.sql("DELETE FROM belongings WHERE key LIKE 'fact %'")
    assert await reply(other, "show", user="u") == "nothing Oslo"
    await one.send("show", user="u", fields={"city": "Lima"})
    assert await reply(other, "show", user="u") == "nothing Lima"


@pytest.mark.parametrize("eraser", ["has Redis", "cannot reach it", "has none"])
async def test_an_erased_user_does_not_come_back(shop, monkeypatch, eraser):
    agent = await shop.open(timers=False)
    await agent.send("profile", session="s", user="u", fields={"city": "Oslo"})
    await agent.warm("u")
    shop.emit(session="new", user="u", city="Oslo")
    shop.emit(session="s", viewing="boots")
    assert all(word in copies(shop.redis) for word in (b"Oslo", b"u-profile-1"))
    with monkeypatch.context() as patch:
        if eraser != "has Redis":
            patch.setenv("RULELOOP_REDIS", "" if eraser == "has none" else f"redis://127.0.0.1:{free_port()}")
        async with shop.agent(timers=False) as erasing:
            await erasing.erase("u")
    assert bool(copies(shop.redis)) == (eraser != "has Redis")
    await shop.open()
    await shop.drained()
    assert await agent.store.sessions() == []
    assert [await reply(agent, text, user="u") for text in ("profile", "show")] == ["u-profile-2", "nothing nowhere"]
    shop.emit(user="u", city="Lima")
    await shop.drained()
    assert await reply(agent, "show", user="u") == "nothing Lima"


@pytest.mark.parametrize("fault", ["kill", "restart", "empty"])
@pytest.mark.parametrize("before", [3, 19, 22])
async def test_a_rate_limit_holds_whenever_redis_is_lost(shop, redis_server, fault, before):
    agents, statuses = [await shop.open(LIMIT, timers=False) for _ in range(2)], []
    for number in range(25):
        if number == before:
            getattr(redis_server, fault)()
        statuses.append((await agents[number % 2].send("show")).status)
    assert statuses == ["resolved"] * 20 + ["blocked"] * 5


async def test_a_rate_limit_counts_what_never_reached_redis(shop, monkeypatch):
    agents = [await shop.open(LIMIT, timers=False)]
    monkeypatch.setenv("RULELOOP_REDIS", f"redis://127.0.0.1:{free_port()}")
    agents.append(await shop.open(LIMIT, timers=False))
    statuses = [(await agents[number % 4 > 0].send("show")).status for number in range(25)]
    assert statuses == ["resolved"] * 20 + ["blocked"] * 5


async def test_a_burst_through_two_agents_admits_exactly_the_limit(shop, postgres_url):
    shop.store = postgres_url
    agents = [await shop.open(LIMIT, timers=False) for _ in range(2)]
    await agents[0].send("show", now="2027-03-02T09:00")
    turns = await asyncio.gather(*(agents[n % 2].send("show", now="2027-03-02T09:00") for n in range(59)))
    assert Counter(turn.status for turn in turns) == {"resolved": 19, "blocked": 40}


async def test_far_from_its_limit_a_count_does_not_wait_for_the_store(shop, monkeypatch):
    async with open_store(shop.store, Registry()) as store:
        count, gate = store._store.count, asyncio.Event()

        async def slowly(*arguments):
            await gate.wait()
            return await count(*arguments)

        assert await store.count_towards(4, "k", 1.0, 0.0, 60, None) == 1
        shop.redis.persist(*shop.redis.keys("*:agreed"))
        monkeypatch.setattr(store._store, "count", slowly)
        assert await asyncio.wait_for(store.count_towards(4, "k", 1.0, 0.0, 60, None), 30) == 2
        near = asyncio.create_task(store.count_towards(4, "k", 1.0, 0.0, 60, None))
        assert not (await asyncio.wait([near], timeout=0.1))[0]
        gate.set()
        assert await near == 3
    assert shop.sql("SELECT count(*) FROM counts") == [(3,)]


async def test_only_the_turn_that_finds_redis_hanging_waits_for_it(shop, redis_server, monkeypatch, caplog):
    agent = await shop.open(LIMIT)
    await agent.send("profile", user="u")
    with hanging(redis_server):
        monkeypatch.setattr(servers, "_PATIENCE_SECONDS", 0.05)
        assert await reply(agent, "profile", user="u") == "u-profile-1"
        monkeypatch.setattr(servers, "_PATIENCE_SECONDS", 3600)
        async with asyncio.timeout(30):
            assert [await reply(agent, "profile", user="u") for _ in range(10)] == ["u-profile-1"] * 10
    await until(lambda: "Redis answers again" in caplog.text)
    assert caplog.text.count("Redis is left out") == 1
    await agent.send("profile", user="v")
    assert b"v-profile-2" in copies(shop.redis)


async def test_each_prefix_has_its_own_redis(shop, redis_url, monkeypatch):
    with running_redis() as second, redis.Redis.from_url(second.url()) as trade:
        monkeypatch.setenv("RULELOOP_REDIS", f"trade:={second.url()}, {redis_url}")
        async with shop.agent() as agent:
            for session, user in (("trade:1", "a"), ("info:1", "b"), ("trade", "c")):
                await agent.send("profile", session=session, user=user)
            assert [copies(each).count(b"-profile-") for each in (trade, shop.redis)] == [1, 2]
            trade.xadd(STREAM, {"session": "trade:1", "event": "viewed", "fields": '{"viewing": "gold"}'})
            shop.emit("trade:1", viewing="lead")
            await until(lambda: trade.xlen(STREAM) == shop.redis.xlen(STREAM) == 0)
            assert await reply(agent, "show", session="trade:1", user="a") == "gold nowhere"
            assert "another Redis" in shop.refusals()[0]


async def test_events_set_fields_in_order_and_once_whoever_reads(shop, monkeypatch):
    monkeypatch.setattr(events, "_HOLD", "return 1")  # As if each thought that it was its turn.
    agent, _ = await shop.open(), await shop.open()
    for step in range(1, 31):
        for session in "ab":
            shop.emit(session, step=step)
        await asyncio.sleep(0)
    await shop.drained()
    for session in "ab":
        assert [row["new"] for row in await agent.audit(session)] == list(range(1, 31))


async def test_an_event_wakes_the_task_that_waits_for_it(shop):
    agent = await shop.open()
    await agent.send("pay", session="s")
    shop.redis.xadd(STREAM, {"session": "s", "event": "paid", "data": '{"sum": 19.90}'})
    await shop.drained()
    assert [turn.reply for turn in await agent.feed("s")] == ["Paid 19.9"]


async def test_what_a_dead_reader_took_is_applied_and_a_repeat_is_not(shop):
    first = shop.emit(viewing="boots")
    shop.redis.xgroup_create(STREAM, "ruleloop", "0")
    shop.redis.xreadgroup("ruleloop", "ruleloop", {STREAM: ">"})
    agent = await shop.open()
    await shop.drained()
    assert await reply(agent, "show", session="s") == "boots nowhere"
    await agent.send("show", session="s", fields={"viewing": "hats"})
    shop.redis.delete(STREAM)
    shop.emit(viewing="boots", entry=first)
    await shop.drained()
    assert (await reply(agent, "show", session="s"), shop.refusals()) == ("hats nowhere", [])


async def test_events_go_on_after_redis_or_the_store_was_down(shop, redis_server, monkeypatch, caplog):
    monkeypatch.setattr(events, "_RETRY_SECONDS", 0.01)
    agent = await shop.open()
    await until(lambda: shop.redis.exists(STREAM))
    redis_server.restart()
    shop.redis.close()

    async def broken(*_):
        raise ruleloop.StoreError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(agent.store._store, "glance", lambda *_: None)
        patch.setattr(agent.store._store, "acquire", broken)
        shop.emit(viewing="boots")
        await until(lambda: "event will be tried again" in caplog.text)
    await shop.drained()
    assert await reply(agent, "show", session="s") == "boots nowhere"


async def test_an_agent_closes_at_whatever_point_its_reader_is(shop):
    for ticks in range(40):
        shop.emit(step=ticks)
        async with asyncio.timeout(30), shop.agent():
            await asyncio.sleep(ticks / 10_000)
    agent = await shop.open()
    await shop.drained()
    assert [row["new"] for row in await agent.audit("s")] == list(range(40))


async def test_a_busy_session_holds_up_no_other(shop):
    agent = await shop.open()
    lease = await agent.store.acquire("busy")
    try:
        shop.emit("busy", viewing="hats")
        shop.emit("s", viewing="boots")
        await until(lambda: shop.redis.xlen(STREAM) == 1)
        assert await reply(agent, "show", session="s") == "boots nowhere"
    finally:
        await lease.release()
    await shop.drained()


async def test_bad_entries_are_reported_and_acknowledged(shop, caplog):
    good = {"session": "s", "event": "viewed"}
    bad = [
        ({"event": "viewed"}, 'needs a "session"'),
        (good | {"text": "yes"}, 'no "text"'),
        (good | {"feilds": "{}"}, 'Did you mean "fields"'),
        (good | {"fields": "{oops"}, "must be JSON"),
        (good | {"data": "[" * 100_000}, "must be JSON"),
        (good | {"data": "1" * 4_000_001}, "larger than"),
        (good | {"fields": "[1]"}, "must be an object"),
        (good | {"fields": '{"step": "private"}'}, "step"),
        (good | {"user": b"\xff"}, "UTF-8"),
        (good | {"session": ""}, "1 to 512"),
    ]
    shop.redis.xadd(STREAM, good, f"{round((time.time() - 8 * 86_400) * 1000)}-0")
    ids = [shop.redis.xadd(STREAM, entry) for entry, _ in bad]
    shop.emit(viewing="boots")
    agent = await shop.open()
    await shop.drained()
    why = {entry[b"entry"]: entry[b"why"].decode() for _, entry in shop.redis.xrange("ruleloop:refused:shop")}
    assert [words for each, (_, words) in zip(ids, bad, strict=True) if words not in why.pop(each)] == []
    assert "7 days old" in why.popitem()[1]
    assert (caplog.text.count("event was refused"), "private" in caplog.text) == (len(bad) + 1, False)
    assert shop.redis.xpending(STREAM, "ruleloop")["pending"] == 0
    assert await reply(agent, "show", session="s") == "boots nowhere"


@pytest.mark.parametrize(
    "setting",
    ["HERE", "http://HERE", "redis://", "redis://:hunter2@HEREx", "redis://HERE/one", "redis://HERE?bad=1", "a:=", ","],
)
async def test_a_bad_setting_is_refused_without_its_password(shop, redis_server, monkeypatch, setting):
    monkeypatch.setenv("RULELOOP_REDIS", setting.replace("HERE", f"127.0.0.1:{redis_server.port}"))
    with pytest.raises(ruleloop.RuleloopError, match="Entry 1 of RULELOOP_REDIS") as raised:
        await shop.open()
    assert "hunter2" not in str(raised.value)


async def test_redis_is_no_store_and_fronts_none_in_memory(shop, redis_url):
    shop.store = "memory:"
    await (await shop.open()).send("profile", user="u")
    assert shop.redis.keys() == []
    shop.store = redis_url
    with pytest.raises(ruleloop.StoreError, match="set RULELOOP_REDIS"):
        await shop.open()


def test_unset_it_imports_nothing(tmp_path, monkeypatch):
    monkeypatch.delenv("RULELOOP_REDIS", raising=False)
    (tmp_path / "r.yaml").write_text("ruleloop: 1\nroutes: [{name: hi, keywords: [hi], do: [reply: Hello]}]")
    command = [sys.executable, "-X", "importtime", "-m", "ruleloop", "run", "r.yaml", "hi"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Hello" in ran.stdout
    assert "ruleloop.fronts" in ran.stderr
    assert not any(name in ran.stderr for name in (" redis", "redis.front"))
