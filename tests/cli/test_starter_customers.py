"""The `returns` and `finance` starters, in customers' own words."""

from pathlib import Path

import pytest

import ruleloop

STARTERS = Path(__file__).parents[2] / "rulesets"
ROUTES = {
    "returns": {
        "return_order": ["A1002 能退吗", "how long do I have to return A1001", "I want my money back"],
        "policy": ["how long do I have?", "哪些商品可以退的政策"],
        "person": ["speak to someone please", "客服"],
    },
    "finance": {
        "pause_plan": [
            *("I'd like to stop paying into the China fund", "I want my bond plan paused", "把全球成长的定投停一下"),
            *("我不想定投了", "Pause my bond plan, the fees are too high"),
        ],
        "resume_plan": ["I paused my bond plan, please resume it", "cancel the pause on bond", "继续中国成长的定投"],
        "plan_status": ["is it paused?", "债基暂停了吗", "债基恢复了吗", "全球成长现在什么情况"],
        "guide": ["Is there a fee to pause?", "暂停定投收费吗"],
        "what_i_did": ["上周我都干啥了", "我上周的操作"],
    },
}


def starter(name):
    return ruleloop.Agent(ruleloop.load(STARTERS / name / "ruleset.yaml"), "memory:")


@pytest.mark.parametrize("name", ROUTES)
async def test_routes(name):
    wanted = {text: route for route, texts in ROUTES[name].items() for text in texts}
    async with starter(name) as agent:
        assert {text: (await agent.send(text)).route for text in wanted} == wanted


async def test_what_i_did_lists_changes_however_much_else_was_said():
    async with starter("finance") as agent:
        for text in ("pause my bond plan", "yes", "resume it", "bond", "no", *["hello", "bond status"] * 22):
            await agent.send(text, session="s", user="u", now="2027-03-03T10:00")
        everything = "I looked through all of the last 90 days.\n"
        for text, lead in (("what did I do last week?", ""), ("what did I do?", everything)):
            turn = await agent.send(text, user="u", now="2027-03-10T10:00")
            assert turn.reply == f"{lead}2027-03-03: I've paused your plan for Steady Bond. The change is saved."
