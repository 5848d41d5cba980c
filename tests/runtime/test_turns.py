import asyncio
import json
import logging

import pytest

import ruleloop

SHOP = r"""
fields:
  tier: {type: [basic, vip], default: basic}
  rate: {type: number, value: 0.1}
  pin: {type: string, extract: 'pin (\d+)'}
filters:
  - {name: password, patterns: ['(?:password:|pin)\s*(\S+)'], then: mask}
  - {name: codename, scan: output, terms: [blue bird], then: mask}
  - {name: promises, scan: output, terms: [sure profit], then: block, reply: No promises.}
tools:
  pay: {action: act}
routes:
  - {name: echo, keywords: [echo], do: [{reply: "{message.text}"}]}
  - {name: pay, keywords: [pay], do: [{call: pay, into: receipt}, {reply: Paid.}]}
  - {name: unlock, keywords: [unlock], do: [{reply: "{len(pin)} digits"}]}
  - {name: split, keywords: [split], do: [{reply: blue}, {reply: bird}]}
  - {name: boast, keywords: [boast], do: [{reply: A sure profit.}, {call: pay}]}
  - {name: clock, keywords: [clock], do: [{reply: "{today()}"}]}
"""


@pytest.fixture
async def shop(desk):
    await desk.open(SHOP)
    return desk


async def test_an_id_seen_before_returns_the_first_answer(shop):
    turns = await asyncio.gather(*(shop.say("pay", id="m1") for _ in range(5)))
    await shop.say("echo")
    await shop.open()
    assert {*turns, await shop.say("pay", id="m1")} == {turns[0]}
    assert shop.tools_called == ["pay"]


@pytest.mark.parametrize("other", [{"text": "echo"}, {"text": "pay", "fields": {"tier": "vip"}}])
async def test_an_id_with_other_content_is_an_error(shop, other):
    await shop.say("pay", id="m1")
    with pytest.raises(ruleloop.MessageError, match="m1"):
        await shop.say(**other, id="m1")


async def test_a_session_is_derived_from_user_and_id(shop):
    sessions = [(await shop.agent.send("pay", user=user, id="m1")).session for user in ("a", "a", "b")]
    assert sessions[0] == sessions[1] != sessions[2]
    assert len(shop.calls) == 2
    assert (await shop.agent.send("echo")).session != (await shop.agent.send("echo")).session


@pytest.mark.parametrize(("first", "second"), [("a", "b"), (None, "b"), ("a", None)])
async def test_a_session_belongs_to_its_first_user(shop, first, second):
    await shop.say("pay", user=first, id="m1")
    with pytest.raises(ruleloop.MessageError, match="another user"):
        await shop.say("pay", user=second, id="m1")


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        ({}, 'either "text" or "event"'),
        ({"text": "a", "event": "b"}, 'either "text" or "event"'),
        ({"text": 5}, "must be text"),
        ({"text": "a" * 200_001}, "limit is 200,000"),
        ({"text": "a", "sesion": "s"}, 'Did you mean "session"'),
        ({"text": "a", "session": ""}, '"session" must be'),
        ({"text": "a", "user": ["u"]}, '"user" must be'),
        ({"text": "a", "fields": [1]}, '"fields" must be'),
        ({"text": "a", "fields": {"tier": "gold"}}, "tier"),
        ({"text": "a", "fields": {"teir": "vip"}}, "tier"),
        ({"text": "a", "fields": {"rate": 1}}, "rate"),
        ({"text": "a", "fields": {"receipt": {"ok": True}}}, "written by a step"),
        ({"text": "a", "fields": {"message": {"user": "admin"}}}, "belongs to the engine"),
        ({"text": "a", "timezone": "../etc"}, "not a time zone"),
        ({"text": "a", "now": "soon"}, "now"),
    ],
)
async def test_a_bad_message_is_refused_by_name(shop, message, complaint):
    with pytest.raises(ruleloop.MessageError, match=complaint):
        await shop.agent.receive(message)


async def test_any_text_stays_text(shop):
    text = "echo {tier} \0 \ud800 '; DROP TABLE journal; " + "长" * 100_000
    assert (await shop.say(text, id="m1")).reply == text.replace("\ud800", "\ufffd")


async def test_masked_text_is_stored_only_in_a_field_that_extracts_it(shop):
    assert (await shop.say("echo password: hunter2", id="m1")).reply == "echo password: *******"
    assert (await shop.say("unlock with pin 4711")).reply == "4 digits"
    assert b"echo password" in shop.stored_bytes()
    assert b"hunter2" not in shop.stored_bytes()


async def test_output_filters_see_the_joined_reply(shop):
    assert (await shop.say("split")).reply == "*********"


async def test_a_blocked_reply_ends_the_task_before_its_next_step(shop):
    turn = await shop.say("boast")
    assert (turn.status, turn.reply, shop.calls) == ("blocked", "No promises.", [])


async def test_a_message_may_bring_its_users_zone(shop):
    turn = await shop.say("clock", now="2027-03-02T20:00Z", timezone="Asia/Shanghai")
    assert turn.reply == (await shop.say("clock", now="2027-03-02T20:00Z")).reply == "2027-03-03"


async def test_cancelling_send_only_stops_the_waiting(desk):
    started, proceed = asyncio.Event(), asyncio.Event()

    @desk.action
    async def act():
        started.set()
        await proceed.wait()
        desk.calls.append(("pay", {}))

    await desk.open(SHOP)
    sending = asyncio.create_task(desk.say("pay", id="m1"))
    await started.wait()
    sending.cancel()
    proceed.set()
    assert (await desk.say("pay", id="m1")).reply == "Paid."
    assert desk.tools_called == ["pay"]


ESCALATING = """
tools:
  ticket: {action: act}
routes:
  - {name: human, keywords: [human], do: [{end: escalated}]}
  - name: hand_over
    do:
      - {call: ticket, with: {why: "{task.reason}", text: "{task.text}", fail: "%s"}}
      - reply: Finding someone.
routing: {on_escalate: hand_over}
phrases:
  hand_over: Please call us.
"""


async def test_on_escalate_runs_and_the_turn_keeps_its_route_and_reason(desk):
    await desk.open(ESCALATING.replace(', fail: "%s"', ""))
    turns = [await desk.say(text) for text in ("human", "what?")]
    assert [(turn.route, turn.status, turn.reason, turn.reply) for turn in turns] == [
        ("human", "escalated", None, "Finding someone."),
        (None, "escalated", "no_route", "Finding someone."),
    ]
    assert desk.calls[1] == ("ticket", {"why": "no_route", "text": "what?"})


async def test_the_user_never_gets_silence_when_the_hand_over_fails(desk):
    await desk.open(ESCALATING % "down")
    turn = await desk.say("what?")
    assert (turn.status, turn.reason, turn.reply) == ("escalated", "no_route", "Please call us.")


async def test_logs_carry_their_context_and_none_of_the_users_words(shop, caplog):
    with caplog.at_level(logging.DEBUG, "ruleloop"):
        turn = await shop.say("pay my landlord")
    logged = [json.loads(record.message) for record in caplog.records if record.name == "ruleloop"]
    called = next(line for line in logged if line["event"] == "called")
    assert (called["session"], called["task"], called["component"]) == ("s", turn.task, "tool")
    assert called["step"].startswith("pay:")
    assert "landlord" not in caplog.text


async def test_an_agent_must_be_open(desk):
    with pytest.raises(ruleloop.RuleloopError, match="async with"):
        await ruleloop.Agent(desk.load(SHOP), "memory:").send("pay")


@pytest.mark.parametrize(
    ("url", "complaint"),
    [("shop.db", "sqlite:///shop.db"), ("sqlit:///x", '"sqlite"'), ("sqlite://x", "names no file")],
)
async def test_a_bad_store_url_is_refused(desk, url, complaint):
    with pytest.raises(ruleloop.StoreError, match=complaint):
        await ruleloop.Agent(desk.load(SHOP), url).__aenter__()
