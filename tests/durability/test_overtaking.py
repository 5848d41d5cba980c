"""A turn starts on a tentative lease, and another process may write to its session before it does."""

import asyncio
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.registry import Registry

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
