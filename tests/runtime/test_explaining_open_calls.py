"""A turn that is not finished names the side effects that are out, so that an operator can look them up."""

from itertools import count

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.authoring.story import tell_turn
from ruleloop.registry import Registry

RULES = """
tools:
  hold: {action: act}
  pay: {action: pay}
routes:
  - {name: go, keywords: [go], do: [{call: hold}, {call: pay}]}
"""


async def test_a_call_with_no_result_is_named_with_its_key(desk):
    async def story():
        (replayed,) = [each async for each in replay_session(desk.agent.store, "s", Registry())]
        return tell_turn(1, replayed, count(1))

    midway = {}

    @desk.action
    async def pay(call: ruleloop.Call) -> None:
        midway.update(key=call.key, story=await story())

    await desk.open(RULES)
    await desk.say("go")
    assert midway["story"].endswith(f"pay has no result yet, and may have happened (call {midway['key']})")
    assert midway["story"].count("no result yet") == 1
    assert "no result yet" not in await story()
