"""A turn starts on a tentative lease, and another process may write to its session before it does."""

import asyncio
import sqlite3
from contextlib import closing
from itertools import chain
from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.registry import Registry
from ruleloop_plugins.sqlite import leases

RULES = """
ruleloop: 1
fields:
  n: {type: integer, default: 0, keep: session}
tools:
  pay: {action: note}
  look: {action: note, repeatable: true}
  guarded: {action: note, breaker: {threshold: 1, within: 1m, cooldown: 1m}}
routes:
  - {name: count, keywords: [count], do: [{set: {n: "{n + 1}"}}, {reply: "{n}"}]}
  - {name: pay, keywords: [pay], do: [{call: pay, with: {n: "{n}"}}, {run: count}]}
  - {name: look, keywords: [look], do: [{call: look, with: {n: "{n}"}}, {run: count}]}
  - {name: guarded, keywords: [guarded], do: [{call: guarded, with: {n: "{n}"}}, {run: count}]}
  - name: spread
    keywords: [spread]
    do:
      - {for_each: [1], as: item, parallel: 2, do: [{call: pay, with: {n: "{n}"}}]}
      - run: count
  - {name: ask, keywords: [ask], do: [{confirm: "Sure?"}, {call: pay, with: {n: "{n}"}}]}
  - {name: nap, keywords: [nap], do: [{wait: 1h}]}
"""


@pytest.fixture
async def pair(tmp_path):
    """Two Agents on one file, each with a connection of its own, as two processes have."""
    calls = []

    @ruleloop.action
    async def note(n: int) -> None:
        calls.append(n)

    (tmp_path / "rules.yaml").write_text(RULES)
    plugin = SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [note]))
    rules, store = ruleloop.load(tmp_path / "rules.yaml", [plugin]), f"sqlite:///{tmp_path}/store.db"
    async with ruleloop.Agent(rules, store) as mine, ruleloop.Agent(rules, store) as theirs:
        yield SimpleNamespace(mine=mine, theirs=theirs, calls=calls)
        async for replayed in replay_session(mine.store, "s", Registry()):
            assert replayed.difference is None
    with closing(sqlite3.connect(tmp_path / "store.db")) as db:
        assert not db.execute("SELECT * FROM leases").fetchall()


async def overtake(pair, mine, theirs):
    """Their message is answered between my first look at the session and all that follows it."""
    store = pair.mine.store
    lease = store.glance("s", mine.get("id"))
    await pair.theirs.send(session="s", **theirs)
    store.glance = lambda *_: lease
    try:
        return await pair.mine.send(session="s", **mine)
    finally:
        del store.glance


@pytest.mark.parametrize("earlier", [0, 1])
@pytest.mark.parametrize("text", ["count", "pay", "look", "guarded", "spread"])
async def test_an_overtaken_turn_starts_again_and_has_called_nothing(pair, text, earlier):
    for _ in range(earlier):
        await pair.theirs.send("count", session="s")
    turn = await overtake(pair, {"text": text}, {"text": "count"})
    assert turn.reply == str(earlier + 2)
    assert pair.calls == ([] if text == "count" else [earlier + 1])


async def test_a_message_that_its_duplicate_overtakes_gets_that_answer(pair):
    message = {"text": "pay", "id": "m1"}
    assert (await overtake(pair, message, message)).reply == "1"
    assert pair.calls == [0]


async def test_a_yes_that_its_question_overtakes_approves_nothing(pair):
    turn = await overtake(pair, {"text": "yes"}, {"text": "ask"})
    assert (turn.status, turn.reply, pair.calls) == ("waiting", "Sure?", [])


async def test_a_session_that_was_erased_meanwhile_does_not_come_back(pair):
    await pair.mine.send("count", session="s", user="ann")
    store = pair.mine.store
    lease = store.glance("s", None)
    await pair.theirs.erase("ann")
    store.glance = lambda *_: lease
    assert (await pair.mine.send("count", session="s", user="ann")).reply == "1"


async def test_each_process_keeps_its_own_order_and_no_count_is_lost(pair):
    texts = ["count", "pay", "count", "count", "look"] * 8

    async def send_all(agent, session):
        turns = await asyncio.gather(*(agent.send(text, session=session) for text in texts))
        return [int(turn.reply) for turn in turns]

    for session in ("s", "t", "u"):
        first, second = await asyncio.gather(send_all(pair.mine, session), send_all(pair.theirs, session))
        assert (first, second) == (sorted(first), sorted(second))
        assert sorted(first + second) == list(range(1, 2 * len(texts) + 1))


@pytest.mark.parametrize("sessions", ["s", "stuvwxyz"])
@pytest.mark.parametrize("request_", ["cancel", "pause"])
async def test_a_request_right_behind_a_message_stops_its_first_call(pair, sessions, request_):
    agent = pair.mine
    await asyncio.gather(*(agent.send("ask", session=session) for session in sessions))
    both = ((agent.send("yes", session=session), getattr(agent, request_)(session)) for session in sessions)
    await asyncio.gather(*chain.from_iterable(both))
    assert pair.calls == []


async def test_a_request_that_is_over_leaves_the_next_message_alone(pair, monkeypatch):
    monkeypatch.setattr(leases, "_SIGNAL_SECONDS", 60)
    agent = pair.mine
    await agent.send("nap", session="s")
    await asyncio.gather(agent.send("pay", session="t"), agent.cancel("s"))
    assert (await agent.send("pay", session="s")).status == "resolved"


async def test_a_yes_is_early_only_if_it_came_before_the_question_went_out(pair):
    agent = pair.mine
    await asyncio.gather(agent.send("ask", session="t"), agent.send("yes", session="t"))
    assert pair.calls == []
    first, *duplicates = (asyncio.create_task(agent.send("ask", session="s", id="m1")) for _ in range(8))
    await first
    await asyncio.gather(agent.send("yes", session="s"), *duplicates)
    assert pair.calls == [0]
