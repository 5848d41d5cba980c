import asyncio
from datetime import UTC, datetime

import pytest

import ruleloop

WAITS = """
fields:
  name: {type: string, ask: Name?}
tools:
  push: {action: act}
  pay: {action: act, confirm: Pay now?}
  step: {action: act}
routes:
  - {name: soon, keywords: [soon], do: [{reply: Wait.}, {wait: 50ms}, {reply: Ring.}]}
  - {name: later, keywords: [later], do: [{wait: 2h}, {call: pay}, {reply: Paid.}]}
  - name: order
    keywords: [order]
    do:
      - ask: name
      - {wait_for: paid, timeout: 1h, into: payment, else: [{reply: Expired.}, {end: cancelled}]}
      - reply: "{name} paid {payment.sum}."
  - {name: both, keywords: [both], do: [{for_each: [1, 2, 3], as: i, parallel: 2, do: [{wait: 1h}, {reply: "{i}"}]}]}
  - {name: steps, keywords: [steps], do: [{for_each: [1, 2, 3], as: i, do: [{call: step}]}, {reply: Done.}]}
  - {name: hello, keywords: [hello], do: [{reply: Hello.}]}
routing: {notify: push}
"""


def at(clock):
    return datetime.fromisoformat(f"2020-03-02T{clock}").replace(tzinfo=UTC)


async def fed(agent):
    async with asyncio.timeout(20):
        while not (feed := await agent.feed("s")):
            await asyncio.sleep(0.01)
    return feed


async def test_a_timer_fires_by_itself_and_its_reply_reaches_the_feed_and_notify(desk):
    agent = await desk.open(WAITS)
    turn = await desk.say("soon", user="u1")
    assert (turn.status, turn.reply) == ("waiting", "Wait.")
    (later,) = await fed(agent)
    assert (later.task, later.status, later.reply) == (turn.task, "resolved", "Ring.")
    assert await agent.feed("s", after=later.number) == []
    ((tool, arguments),) = desk.calls
    assert (tool, arguments["text"], arguments["session"], arguments["user"]) == ("push", "Ring.", "s", "u1")


async def test_a_timer_fires_at_the_next_start_and_only_once(desk):
    await desk.open(WAITS, timers=False)
    await desk.say("soon")
    await asyncio.sleep(0.06)
    async with ruleloop.Agent(desk.agent.rules, desk.store), ruleloop.Agent(desk.agent.rules, desk.store):
        pass
    assert [turn.reply for turn in await desk.agent.feed("s")] == ["Ring."]
    assert desk.tools_called == ["push"]


async def test_a_stated_clock_does_not_make_a_timer_overdue(desk):
    await desk.open(WAITS)
    await desk.say("later", now=at("09:00"))
    agent = await desk.open()
    assert (await desk.say("hello", now=at("10:00"))).reply == "Hello."
    assert await agent.feed("s") == []
    assert (await agent.wake("s", at("11:00"))).reply == "Pay now?"
    assert (await desk.say("yes", now=at("11:01"))).reply == "Paid."


async def test_a_yes_does_not_answer_a_question_that_it_woke(desk):
    await desk.open(WAITS)
    await desk.say("later", now=at("09:00"))
    assert (await desk.say("yes", now=at("11:30"))).reply == "Pay now?"
    assert "pay" not in desk.tools_called


async def test_a_task_that_wakes_keeps_its_question_until_the_open_one_is_answered(desk):
    agent = await desk.open(WAITS, timers=False)
    await desk.say("later", now=at("09:00"))
    await desk.say("order", now=at("10:55"))
    assert (await agent.wake("s", at("11:00"))).reply == ""
    assert (await desk.say("Ann", now=at("11:01"))).route == "order"
    assert (await agent.wake("s", at("11:01"))).reply == "Pay now?"


async def test_an_event_wakes_its_task_and_a_users_text_never_does(desk):
    agent = await desk.open(WAITS)
    assert (await desk.say("order", fields={"name": "Ann"}, user="u1")).reason == "event"
    assert (await desk.say("paid", user="u1")).reason == "no_route"
    assert (await desk.say(event="shipped")).status == "waiting"
    turn = await desk.say(event="paid", data={"sum": 19.9}, id="e1")
    assert (turn.status, turn.reply) == ("resolved", "Ann paid 19.9.")
    assert await desk.say(event="paid", data={"sum": 19.9}, id="e1") == turn
    assert await agent.feed("s") == [turn]
    assert (await desk.say(event="paid")).reason == "not_awaited"


async def test_an_event_that_comes_early_is_kept(desk):
    await desk.open(WAITS)
    await desk.say("order")
    await desk.say(event="paid", data={"sum": 5})
    assert (await desk.say("Ann")).reply == "Ann paid 5."


async def test_an_event_after_the_time_out_is_too_late(desk):
    agent = await desk.open(WAITS)
    await desk.say("order", fields={"name": "Ann"}, now=at("09:00"))
    assert (await desk.say(event="paid", data={"sum": 5}, now=at("10:01"))).reason == "not_awaited"
    assert [(turn.reply, turn.status) for turn in await agent.feed("s")] == [("Expired.", "cancelled")]


async def test_parallel_items_can_wait(desk):
    agent = await desk.open(WAITS)
    await desk.say("both", now=at("09:00"))
    turns = [await agent.wake("s", at(clock)) for clock in ("10:00", "11:00")]
    assert [(turn.reply, turn.status) for turn in turns] == [("1\n2", "waiting"), ("3", "resolved")]


async def test_a_paused_task_does_nothing_until_it_is_resumed(desk):
    agent = await desk.open(WAITS)
    await desk.say("later", now=at("09:00"))
    assert (await agent.pause("s")).reason == "paused"
    assert await agent.wake("s", at("12:00")) is None
    await desk.say("hello", now=at("12:00"))
    assert (await agent.resume("s")).reply == "Pay now?"
    await agent.pause("s")
    assert (await desk.say("yes", now=at("12:01"))).reply == "This is on hold for now."
    assert (await agent.cancel("s")).status == "cancelled"
    assert "pay" not in desk.tools_called
    with pytest.raises(ruleloop.MessageError, match="no task to resume"):
        await agent.resume("s")


@pytest.mark.parametrize(("request_", "status"), [("pause", "waiting"), ("cancel", "cancelled")])
async def test_a_running_task_is_stopped_between_side_effects_by_another_agent(desk, request_, status):
    started, proceed, made = asyncio.Event(), asyncio.Event(), []

    @desk.action
    async def act(call: ruleloop.Call, **arguments):
        started.set()
        await proceed.wait()
        made.append(call.tool)

    await desk.open(WAITS)
    sending = asyncio.create_task(desk.say("steps"))
    await started.wait()
    async with ruleloop.Agent(desk.agent.rules, desk.store) as other:
        stopping = asyncio.create_task(getattr(other, request_)("s"))
        await asyncio.sleep(0.1)
        proceed.set()
        assert (await sending).status == (await stopping).status == status
        assert made == ["step"]
        if request_ == "pause":
            assert (await other.resume("s")).reply == "Done."
            assert made.count("step") == 3
