"""Where two of the loop's promises meet."""

import asyncio
import threading
import time

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.registry import Registry
from ruleloop.runtime.events import Called
from ruleloop.runtime.tools import threads

ASKS = """
fields:
  name: {type: string, ask: Name?}
tools:
  pay: {action: act, config: {fail: crash}}
routes:
  - {name: ask, keywords: [ask], do: [{ask: name}]}
  - {name: sleep, keywords: [sleep], do: [{wait: 2h}]}
  - {name: pay, keywords: [pay], do: [{call: pay}]}
  - {name: hello, keywords: [hello], do: [{reply: Hello.}]}
"""


async def replays(agent, rules=None):
    return [each async for each in replay_session(agent.store, "s", Registry(), rules)]


@pytest.mark.parametrize(
    ("returns", "status", "reason"), [("forbidden", "blocked", "blocked"), ("many", "escalated", "outcome_unknown")]
)
@pytest.mark.parametrize("repeatable", [False, True])
async def test_on_error_never_takes_a_side_effect_for_a_failure(desk, returns, status, reason, repeatable):
    await desk.open(f"""
        fields: {{count: integer}}
        filters: [{{name: f, scan: results, terms: [forbidden], then: block}}]
        tools:
          pay: {{action: act, repeatable: {str(repeatable).lower()}, config: {{returns: {returns}}}}}
        routes:
          - {{name: go, keywords: [go], do: [{{call: pay, into: count, on_error: [{{reply: Nothing was paid.}}]}}]}}
    """)
    turn = await desk.say("go")
    assert (turn.status, turn.reason) == (("resolved", None) if repeatable else (status, reason))
    assert (turn.reply == "Nothing was paid.") is repeatable
    assert desk.tools_called == ["pay"]


async def test_a_session_of_another_ruleset_is_refused(desk):
    await desk.open("name: shop" + ASKS)
    await desk.say("ask")
    bank = await desk.open("name: bank" + ASKS)
    for attempt in (desk.say("Ada"), bank.cancel("s")):
        with pytest.raises(ruleloop.MessageError, match='belongs to the ruleset "shop"'):
            await attempt
    await desk.open("name: shop" + ASKS)
    assert (await desk.say("Ada")).status == "resolved"


async def test_forget_in_a_sub_task_writes_through(desk):
    await desk.open("""
        fields: {name: {type: string, ask: Name?}}
        routes:
          - {name: go, keywords: [go], do: [{ask: name}, {run: reset}, {reply: "Hello {name}."}]}
          - {name: reset, do: [{forget: name}]}
    """)
    assert [(await desk.say(text)).reply for text in ("go", "Ada", "Bo")] == ["Name?", "Name?", "Hello Bo."]


async def test_a_cancel_stops_a_call_that_waits_for_a_thread(desk, monkeypatch):
    monkeypatch.setattr(threads, "THREADS", 1)
    started, released, payers = threading.Event(), threading.Event(), []

    @desk.action
    def pay(call: ruleloop.Call):
        payers.append(call.session)
        started.set()
        released.wait(20)

    agent = await desk.open("tools: {pay: {action: pay}}\nroutes: [{name: go, keywords: [go], do: [{call: pay}]}]")
    first = asyncio.create_task(desk.say("go", session="first"))
    await asyncio.to_thread(started.wait, 20)
    second = asyncio.create_task(desk.say("go"))
    await asyncio.sleep(0.05)
    cancel = asyncio.create_task(agent.cancel("s"))
    await asyncio.sleep(0.05)
    released.set()
    assert [turn.status for turn in await asyncio.gather(first, second, cancel)] == ["resolved", *["cancelled"] * 2]
    assert payers == ["first"]


@pytest.mark.parametrize("thens", [("tag", "mask"), ("mask", "tag"), ("block", "tag"), ("tag", "block")])
async def test_a_message_id_still_matches_after_the_filters_change(desk, thens):
    turns = []
    for then in thens:
        await desk.open(f"{ASKS}filters: [{{name: f, terms: [falcon], then: {then}}}]")
        turns.append(await desk.say("hello falcon", id="m"))
    assert turns[0] == turns[1]
    with pytest.raises(ruleloop.MessageError, match="other text"):
        await desk.say("something else entirely", id="m")


@pytest.mark.parametrize("deployed", [False, True])
async def test_a_yes_never_approves_values_that_were_not_shown(desk, deployed):
    rules = """
        fields: {amount: number, fee: {default: 5}}
        routes: [{name: go, keywords: [go], do: [{confirm: "Pay {amount}?"}, {reply: Paid.}]}]
    """
    await desk.open(rules)
    assert (await desk.say("go", fields={"amount": 10})).reply == "Pay 10?"
    if deployed:
        await desk.open(rules.replace("{amount}?", "{amount} and {fee}?"))
    turn = await desk.say("yes", fields={"amount": 10 if deployed else 900})
    assert turn.reply == ("Pay 10 and 5?" if deployed else "Pay 900?")
    assert (await desk.say("yes")).reply == "Paid."


@pytest.mark.parametrize(
    "steps",
    [
        "{reply: sure}, {reply: profit}, {call: pay}",
        "{reply: sure}, {confirm: profit}, {call: pay}",
        "{for_each: [sure, profit], as: word, parallel: 2, do: [{reply: '{word}'}]}, {confirm: Pay?}, {call: pay}",
    ],
)
async def test_a_blocked_term_across_two_replies_ends_the_task(desk, steps):
    await desk.open(f"""
        filters: [{{name: f, scan: output, terms: [sure profit], then: block}}]
        tools: {{pay: {{action: act}}}}
        routes: [{{name: go, keywords: [go], do: [{steps}]}}]
    """)
    turn = await desk.say("go")
    assert (turn.status, "profit" in turn.reply) == ("blocked", False)
    assert (await desk.say("yes")).reason == "no_route"
    assert desk.calls == []


async def test_a_later_turn_does_not_hide_an_unsettled_call_or_a_waiting_task(desk):
    agent = await desk.open(ASKS)

    async def listed(status):
        return [(each.session, each.reason) for each in await agent.store.sessions(status=status)]

    for session in ("pay", "sleep"):
        await desk.say(session, session=session)
        assert (await desk.say("hello", session=session)).status == "resolved"
    assert (await listed("escalated"), await listed("waiting")) == ([("pay", "outcome_unknown")], [("sleep", None)])


async def test_an_abandoned_question_can_be_pruned_once_it_has_lapsed(desk):
    await desk.open(ASKS)
    await desk.say("ask", session="open")
    agent = await desk.open(ASKS + "history: {idle: 1ms}")
    for session in ("ask", "sleep", "pay"):
        await desk.say(session, session=session)
    await asyncio.sleep(0.01)
    await agent.store.prune(time.time())
    assert {each.session for each in await agent.store.sessions()} == {"open", "sleep", "pay"}


async def test_parallel_items_replay_in_the_order_in_which_they_ended(desk):
    ended = {number: asyncio.Event() for number in (1, 2, 3, 4)}
    ended[4].set()

    @desk.action
    async def after_the_next(number: int):
        await ended[number + 1].wait()
        await asyncio.sleep(0.01)
        ended[number].set()

    agent = await desk.open("""
        tools: {work: {action: after_the_next}}
        routes: [{name: go, keywords: [go], do: [{for_each: [1, 2, 3], as: number, parallel: 3, do: [{call: work}]}]}]
    """)
    await desk.say("go")
    (replayed,) = await replays(agent)
    assert [event.arguments["number"] for event in replayed.events if isinstance(event, Called)] == [3, 2, 1]


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        ("terms: [other]", "terms: [late]", "The status is 'blocked'"),
        ("action: act,", 'action: act, fails_when: result.state = "late",', "The status is 'escalated'"),
        ("[other], then: block", "[late], then: mask", "The reply is '****', and was 'late'."),
    ],
)
async def test_a_replay_under_other_rules_judges_results_again(desk, old, new, difference):
    rules = """
        filters: [{name: f, scan: results, terms: [other], then: block}]
        tools:
          track: {action: act, config: {returns: {state: late}}}
        routes: [{name: go, keywords: [go], do: [{call: track, into: parcel}, {reply: "{parcel.state}"}]}]
    """
    agent = await desk.open(rules)
    await desk.say("go")
    (replayed,) = await replays(agent, desk.load(rules.replace(old, new)))
    assert replayed.difference.startswith(difference)
    assert desk.tools_called == ["track"]


async def test_timers_skip_a_session_whose_holder_lives(desk):
    agent = await desk.open(ASKS, timers=False)
    await desk.say("sleep")

    async def due():
        async with ruleloop.Agent(agent.rules, desk.store, timers=False) as other:
            return [each.session for each in await other.store.due(agent.rules.name, time.time() + 10_000, 10)]

    lease = await agent.store.acquire("s")
    assert await due() == []
    await lease.release()
    assert await due() == ["s"]


@pytest.mark.parametrize("parallel", ["", "parallel: 1", "parallel: 2"])
@pytest.mark.parametrize("items", ["[bad, good]", "[good, bad]"])
async def test_an_items_end_does_not_hide_anothers_failure(desk, parallel, items):
    @desk.action
    async def work(item: str):
        desk.calls.append(("work", item))
        await asyncio.sleep(0.01 if items.startswith(f"[{item}") else 0.03)
        if item == "bad":
            raise ruleloop.ToolError("refused")

    await desk.open(f"""
        tools: {{work: {{action: work}}}}
        routes:
          - name: go
            keywords: [go]
            do:
              - for_each: {items}
                as: item
                {parallel}
                do: [{{call: work}}, {{end: resolved}}]
    """)
    turn = await desk.say("go")
    failed = ("work", "bad") in desk.calls
    assert failed is (items.startswith("[bad") or parallel == "parallel: 2")
    assert (turn.status, turn.reason) == (("escalated", "tool_error") if failed else ("resolved", None))


async def test_an_agent_whose_closing_is_cut_short_leaves_no_task_behind(desk):
    started = asyncio.Event()

    @desk.action
    async def stall():
        started.set()
        await asyncio.Event().wait()

    rules = desk.load("tools: {stall: {action: stall}}\nroutes: [{name: go, keywords: [go], do: [{call: stall}]}]")
    before = asyncio.all_tasks()
    agent = await ruleloop.Agent(rules, f"sqlite:///{desk.folder}/other.db").__aenter__()
    sending = asyncio.create_task(agent.send("go"))
    await started.wait()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(agent.__aexit__(), 0.01)
    await asyncio.sleep(0.05)
    assert sending.cancelled()
    assert asyncio.all_tasks() <= before
