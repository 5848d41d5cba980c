"""Agents and workers on PostgreSQL, in one process."""

import asyncio
import json
import time
from contextlib import AsyncExitStack, nullcontext
from decimal import Decimal
from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.runtime.queues.later import queue_of, send_later
from ruleloop.runtime.queues.worker import Shift
from servers import sql

RULES = """
ruleloop: 1
name: %s
fields:
  how: {type: string, default: well}
  note: string
  card: {type: string, mask: true}
  seen: {type: string, default: "", keep: session}
  pin: {type: string, extract: 'pin (\\d+)'}
filters:
  - {name: rude, terms: [笨蛋], then: block}
  - {name: password, patterns: ['(?:password|pin) (\\S+)'], then: mask}
  - {name: codename, terms: [bluebird], then: mask}
tools:
  book: {action: book, timeout: 2s}
  send: {action: send, queue: mail, timeout: %s, with: {amount: 0.10}}
  refund: {action: send, with: {amount: 1}, confirm: Sure?}
routes:
  - name: book
    keywords: [book]
    do: [{call: book, with: {how: "{how}"}, into: booked}, {reply: "{booked}"}]
  - name: many
    keywords: [many]
    do:
      - for_each: [a, refuses, b, c]
        as: item
        parallel: 4
        do: [{call: book, with: {how: "{item}"}}, {call: send}]
  - name: send
    keywords: [send]
    do: [{call: send, with: {how: "{how}"}, into: sent}, {reply: "{sent.how}"}]
  - name: refund
    keywords: [refund]
    do: [{call: refund}]
  - name: echo
    keywords: [echo]
    do: [{reply: "{message.text} {message.tags}"}]
  - name: pin
    keywords: [pin]
    do: [{reply: "{len(pin)} digits"}]
  - {name: nap, keywords: [nap], do: [{wait: 1ms}, {reply: awake}]}
  - name: say
    keywords: [say]
    do: [{set: {seen: "{seen}{note}"}}, {reply: "{seen}"}]
"""


class Site:
    def __init__(self, folder, url):
        self.folder, self.url, self.exits = folder, url, AsyncExitStack()
        self.text = RULES
        self.sent, self.reached, self.gate = [], asyncio.Event(), asyncio.Event()

        @ruleloop.action(transactional=True)
        async def book(how: str, call: ruleloop.Call) -> int:
            cursor = await call.transaction.execute("INSERT INTO bookings VALUES (%s) RETURNING 7", [how])
            await self.behave(how)
            if how == "commits":
                await call.transaction.commit()
            if how == "hides":
                await asyncio.gather(call.transaction.execute("SELECT 1 / 0"), return_exceptions=True)
            return (await cursor.fetchone())[0]

        @ruleloop.action
        async def send(amount: Decimal, how: str = "well") -> dict[str, str]:
            self.sent.append(amount)
            await self.behave(how)
            return {"how": how, "padding": "long enough to be stored only once"}

        self.plugin = SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [book, send]))

    async def behave(self, how):
        if how == "refuses":
            raise ruleloop.ToolError("refused")
        if how == "breaks":
            raise RuntimeError
        if how == "waits":
            self.reached.set()
            await self.gate.wait()

    def rules(self, name="shop", timeout="30s"):
        (self.folder / "rules.yaml").write_text(self.text % (name, timeout))
        return ruleloop.load(self.folder / "rules.yaml", [self.plugin])

    async def agent(self, url=None, **options):
        return await self.exits.enter_async_context(ruleloop.Agent(self.rules(**options), url or self.url))

    async def worker(self, *queues, at_once=4, **options):
        self.exits.push_async_callback((await Shift.start(self.rules(**options), self.url, queues, at_once)).end)

    def bookings(self):
        return [how for (how,) in sql(self.url, "SELECT how FROM bookings ORDER BY how")]


@pytest.fixture
async def site(tmp_path, postgres_url):
    sql(postgres_url, "CREATE TABLE bookings (how text UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    site = Site(tmp_path, postgres_url)
    async with site.exits:
        yield site
        site.gate.set()


async def until_backlog(agent, jobs=0):
    async with asyncio.timeout(60):
        while await agent.store.backlog() != jobs:
            await asyncio.sleep(0.02)


async def replies(agent, session):
    return [turn.reply for turn in await agent.feed(session)]


async def test_an_action_commits_with_the_journal(site):
    agent = await site.agent()
    assert [(await agent.send("book", session="s", id="m")).reply for _ in range(2)] == ["7", "7"]
    same = "SELECT count(*) FROM bookings b JOIN ruleloop.journal j ON b.xmin = j.xmin"
    assert (site.bookings(), sql(site.url, same)) == (["well"], [(1,)])
    assert [each.difference async for each in replay_session(agent.store, "s", agent.rules.plugins)] == [None]


async def test_a_failed_transactional_action_leaves_nothing_and_no_doubt(site):
    agent = await site.agent()
    await agent.send("book", fields={"how": "taken"})
    ways = ["refuses", "breaks", "commits", "hides", "taken", "waits"]
    turns = await asyncio.gather(*(agent.send("book", fields={"how": how}) for how in ways))
    assert [turn.reason for turn in turns] == ["tool_error"] * 5 + ["timeout"]
    assert site.bookings() == ["taken"]


async def test_parallel_items_commit_one_by_one(site):
    agent = await site.agent()
    await site.worker()
    assert (await agent.send("many")).reason == "tool_error"
    assert (site.bookings(), len(site.sent)) == (["a", "b", "c"], 3)


async def test_an_action_that_has_lost_its_lease_commits_nothing(site):
    agent = await site.agent()
    sending = asyncio.create_task(agent.send("book", session="s", id="m", fields={"how": "waits"}))
    await site.reached.wait()
    sql(site.url, "DELETE FROM ruleloop.leases")
    site.gate.set()
    with pytest.raises(ruleloop.StoreError, match="passed to another"):
        await sending
    assert site.bookings() == []
    assert (await agent.send("book", session="s", id="m", fields={"how": "waits"})).status == "resolved"
    assert site.bookings() == ["waits"]


async def test_a_model_filter_judges_a_result_before_it_commits(site):
    class Judge:
        name, remote = "judge", False

        def __init__(self, *entry):
            self.chat = lambda config: nullcontext(self)

        async def complete(self, prompt, on_text=None):
            await asyncio.sleep(0.02)
            # Rows may be committed only along with their results, which a parallel item's commit must not outrun.
            [counts] = sql(site.url, query)
            seen.append(counts)
            return ruleloop.Completion('{"matches": false}')

    seen, query = (
        [],
        """SELECT (SELECT count(*) FROM bookings), count(*) FROM ruleloop.journal,
        jsonb_array_elements(body::jsonb -> 'entries') entry WHERE entry ->> 0 = 'got' AND entry ->> 2 = '7'""",
    )
    site.plugin.ruleloop_models = ruleloop.hookimpl(lambda: [Judge])
    judged = "filters:\n  - {name: odd, scan: results, model: m, intent: odd, then: block}"
    site.text = RULES.replace("filters:", judged) + "models: {m: {provider: judge, model: m}}"
    agent = await site.agent()
    await site.worker()
    await asyncio.wait_for(agent.send("many"), 60)
    assert site.bookings() == ["a", "b", "c"]
    assert [rows for rows, _ in seen] == [results for _, results in seen]
    assert len(seen) == 6


async def test_other_stores_run_queued_tools_in_place_and_refuse_the_rest(site):
    agent = await site.agent("memory:")
    assert (await agent.send("send")).reply == "well"
    assert "postgresql://" in (await agent.send("book")).detail
    with pytest.raises(ruleloop.RuleloopError, match="store with queues"):
        await send_later(agent.store, "shop", {"text": "say"}, None)


async def test_a_queued_call_is_made_by_a_worker(site):
    agent = await site.agent()
    await site.worker("mail")
    turns = [await agent.send("send", fields={"how": how}) for how in ("a\0b", "refuses", "breaks")]
    assert [turn.reason for turn in turns] == [None, "tool_error", "outcome_unknown"]
    assert (turns[0].reply, site.sent) == ("a\0b", [Decimal("0.10")] * 3)
    assert sql(site.url, "SELECT DISTINCT value FROM ruleloop.kept WHERE key LIKE 'errand:%'") == [(b"",)]


async def test_a_call_that_no_worker_took_in_time_is_never_made(site):
    agent = await site.agent(timeout="1s")
    assert (await agent.send("send")).reason == "timeout"
    await site.worker()
    await until_backlog(agent)
    assert site.sent == []


async def test_a_queued_call_that_ends_too_late_settles_itself(site):
    agent = await site.agent()
    await site.worker(timeout="100ms")
    assert (await agent.send("send", session="s", fields={"how": "waits"})).reason == "outcome_unknown"
    site.gate.set()
    async with asyncio.timeout(60):
        while (await agent.store.summary("s")).reason == "outcome_unknown":
            await asyncio.sleep(0.02)
    assert len(site.sent) == 1


async def test_a_repeatable_queued_call_is_retried(site):
    site.text = RULES.replace("queue: mail", "queue: mail, repeatable: true, retry: 2")
    agent = await site.agent()
    await site.worker()
    assert ((await agent.send("send", fields={"how": "breaks"})).reason, len(site.sent)) == ("tool_error", 3)


async def test_a_job_that_is_done_again_does_not_call_again(site):
    agent = await site.agent()
    await site.worker()
    sending = asyncio.create_task(agent.send("send", fields={"how": "waits"}))
    await site.reached.wait()
    sql(site.url, "UPDATE ruleloop.procrastinate_jobs SET worker_id = NULL")  # As for a worker taken for dead.
    await until_backlog(agent)
    site.gate.set()
    assert ((await sending).reply, len(site.sent)) == ("waits", 1)


async def test_queued_messages_are_answered_in_order_and_a_delayed_one_holds_nothing_up(site):
    agent = await site.agent()
    await send_later(agent.store, "shop", {"text": "say", "session": "s", "fields": {"note": "!"}}, time.time() + 999)
    for note in ["1", "\0", "3"]:
        await send_later(agent.store, "shop", {"text": "say", "session": "s", "fields": {"note": note}}, None)
        await send_later(agent.store, "shop", {"text": "say", "session": "s", "user": "a stranger"}, None)
    other = await send_later(agent.store, "shop", {"text": "send"}, time.time() + 0.2)
    await site.worker(at_once=1)
    await until_backlog(agent, 1)
    assert (await replies(agent, "s"), await replies(agent, other)) == (["1", "1\0", "1\0003"], ["well"])


async def test_a_yes_that_was_queued_before_its_question_approves_nothing(site):
    agent = await site.agent()
    for text in ("refund", "yes"):
        await send_later(agent.store, "shop", {"text": text, "session": "s"}, None)
    await site.worker()
    await until_backlog(agent)
    assert site.sent == []
    await send_later(agent.store, "shop", {"text": "yes", "session": "s"}, None)
    await until_backlog(agent)
    assert site.sent == [1]


async def test_a_worker_takes_only_its_own_ruleset_and_queues(site):
    agent, long = await site.agent(), "交易" * 200
    await site.agent(name="bank")
    for ruleset, session in [("shop", "trade:1"), ("shop", "info:1"), ("shop", f"{long}:1"), ("bank", "trade:2")]:
        await send_later(agent.store, ruleset, {"text": "say", "session": session, "fields": {"note": "x"}}, None)
    await site.worker("trade", long)
    await until_backlog(agent, 2)
    assert {each.session for each in await agent.store.sessions()} == {"trade:1", f"{long}:1"}
    await site.worker()
    await until_backlog(agent, 1)
    assert (await replies(agent, "info:1"), await agent.store.summary("trade:2")) == (["x"], None)


async def until_reply(agent, session):
    async with asyncio.timeout(60):
        while not (heard := await replies(agent, session)):
            await asyncio.sleep(0.02)
    return heard


@pytest.mark.parametrize("queues", [["trade", "default", "交易"], []])
async def test_a_worker_ends_the_waits_of_its_own_queues(site, monkeypatch, queues):
    monkeypatch.setattr("ruleloop_plugins.postgres.wakes._BATCH", 3)
    agent = await site.exits.enter_async_context(ruleloop.Agent(site.rules(), site.url, timers=False))
    sessions = [*(f"info:{number}" for number in range(4)), "trade:1", "trade", ":trade:1", "交易:a:b"]
    own = [session for session in sessions if queue_of(session) in queues or not queues]
    for session in sessions:
        await agent.send("nap", session=session)
    assert sql(site.url, "SELECT count(*) FROM ruleloop.procrastinate_jobs") == [(0,)]
    await site.worker(*queues)
    assert [await until_reply(agent, session) for session in own] == [["awake"]] * len(own)
    assert [each.session for each in await agent.store.due("shop", time.time(), 9)] == sessions[: -len(own)]


async def test_a_timer_is_a_job_that_a_server_leaves_to_the_worker_until_it_is_late(site, monkeypatch):
    async def wake(session):
        site.reached.set()
        await site.gate.wait()

    monkeypatch.setattr("ruleloop_plugins.postgres.store._WORKERS_SECONDS", 3600)
    agent = await site.exits.enter_async_context(ruleloop.Agent(site.rules(), site.url, timers=False))
    await agent.send("nap", session="trade:1")
    stuck = asyncio.create_task(agent.store.keep_time("shop", "trade", wake, 4))
    try:
        await asyncio.wait_for(site.reached.wait(), 60)
        query = "SELECT session, split_part(queue_name, '/', 2), lock, args FROM ruleloop.wakes"
        assert sql(site.url, f"{query} JOIN ruleloop.procrastinate_jobs ON id = job") == [
            ("trade:1", "trade", None, {})
        ]
        assert await agent.store.due("shop", time.time(), 9) == []
        monkeypatch.setattr("ruleloop_plugins.postgres.store._WORKERS_SECONDS", 0)
        assert await until_reply(await site.agent(), "trade:1") == ["awake"]
    finally:
        site.gate.set()
        stuck.cancel()
        await asyncio.wait([stuck])


async def test_what_filters_take_stays_out_of_the_queue_and_changes_no_answer(site):
    agent = await site.agent()
    texts = ["echo 笨蛋", "echo password hunter2", "echo bluebird", "pin 4711"]
    messages = [{"text": text, "session": str(number), "id": "m"} for number, text in enumerate(texts)]
    for message in messages:
        await send_later(agent.store, "shop", message, None)
    stored = b"".join(payload for (payload,) in sql(site.url, "SELECT payload FROM ruleloop.payloads")).decode()
    assert [text.split()[-1] in stored for text in texts] == [False, False, False, True]
    await site.worker()
    await until_backlog(agent)
    direct = await site.agent("memory:")
    for message in messages:
        [turn] = await agent.feed(message["session"])
        assert turn == await direct.receive(message) == await agent.receive(message)
    assert turn.reply == "4 digits"


async def test_erasing_a_user_takes_their_queued_messages(site):
    agent = await site.agent()
    await agent.send("say", session="s", user="u1", fields={"note": "x"})
    for message in [{"text": "secret", "user": "u1"}, {"event": "secret", "session": "s"}, {"text": "a", "user": "u2"}]:
        await send_later(agent.store, "shop", message, None)
    assert sql(site.url, "SELECT DISTINCT args FROM ruleloop.procrastinate_jobs") == [({},)]
    await agent.erase("u1")
    assert sql(site.url, "SELECT owner FROM ruleloop.payloads") == [("user:u2",)]
    assert sql(site.url, "SELECT count(*) FROM ruleloop.procrastinate_jobs") == [(1,)]


@pytest.mark.parametrize(
    ("message", "at"),
    [
        ({"text": "a", "fields": {"note": []}}, None),
        ({"text": "a"}, float("nan")),
        ({"text": "a"}, 1e18),
        ({"event": "a", "data": object()}, None),
    ],
)
async def test_a_bad_message_is_refused_before_it_is_queued(site, message, at):
    agent = await site.agent()
    with pytest.raises(ruleloop.MessageError):
        await send_later(agent.store, "shop", message, at)
    assert await agent.store.backlog() == 0


async def test_the_audit_view_agrees_with_the_audit_trail(site):
    agent = await site.agent()
    await site.worker()
    await agent.send("say", session="s", user="u1", id="m1", fields={"note": "a\0\\u0000", "card": "4111111111111111"})
    await agent.send("send", session="s", user="u1", id="m2")
    await agent.send("say", session="s", user="u1", fields={"note": "订单"})
    query = "SELECT user_id, message, field, source, old, new, applied FROM ruleloop.audit ORDER BY number, place"
    keys = ("user", "message", "field", "source", "old", "new", "applied")
    trail = json.dumps([[change[key] for key in keys] for change in await agent.audit("s")])
    assert [list(row) for row in sql(site.url, query)] == json.loads(trail.replace("a\\u0000", "a\\ufffd"))
    assert "only once" in trail
    assert "4111" not in trail
