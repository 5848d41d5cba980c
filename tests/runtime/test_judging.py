"""Filters that a model applies."""

import pytest

import ruleloop

YES, NO = {"matches": True}, {"matches": False}
RULES = """
filters: [{name: abuse, scan: %s, intent: It insults someone., then: %s}]
tools: {fetch: {action: act, repeatable: true, config: {returns: you oaf}}}
routes:
  - {name: tagged, when: '"abuse" IN message.tags', do: [{reply: Calm down.}]}
  - {name: fetch, keywords: [fetch], do: [{call: fetch, into: page}, {reply: Fetched.}]}
  - {name: echo, keywords: [say], do: [{confirm: Sure?}]}
"""


@pytest.mark.parametrize(
    ("verdict", "status"), [(NO, "waiting"), (YES, "blocked"), (500, "blocked"), ("no", "blocked")]
)
async def test_a_message_is_judged_before_it_is_stored(desk, model, verdict, status):
    await desk.open(model.yaml + RULES % ("input", "block"))
    model.will(verdict)
    assert (await desk.say("say nincompoop")).status == status
    assert (b"nincompoop" in desk.stored_bytes()) == (status == "waiting")


async def test_a_tag(desk, model):
    await desk.open(model.yaml + RULES % ("input", "tag"))
    model.will(YES)
    assert (await desk.say("oaf")).reply == "Calm down."


async def test_all_of_a_long_message_is_judged(desk, model):
    await desk.open(model.yaml.replace("model: m", "model: m, budget: 200") + RULES % ("input", "block"))
    model.will(*[NO] * 20)
    await desk.say("say " + "so " * 500 + "nincompoop" + " so" * 500)
    assert "nincompoop" in model.seen


async def test_a_blocked_question_is_not_open(desk, model):
    await desk.open(model.yaml + RULES % ("output", "block"))
    model.will(YES, NO)
    assert (await desk.say("say")).status == "blocked"
    assert (await desk.say("yes")).reason == "no_route"


async def test_a_result(desk, model):
    await desk.open(model.yaml + RULES % ("results", "block"))
    model.will(YES, NO)
    assert (await desk.say("fetch")).status == "blocked"
    assert b"you oaf" not in desk.stored_bytes()
    assert (await desk.say("fetch")).reply == "Fetched."


def test_a_model_cannot_mask(desk, model):
    with pytest.raises(ruleloop.RulesetError, match="conflicting-keys"):
        desk.load(model.yaml + RULES % ("input", "mask"))
