import pytest

RULES = """
fields:
  viewing: {type: string, keep: session, default: nothing}
  tier: {type: [basic, vip], keep: user, default: basic}
  note: {type: string, default: none}
  fund: {type: string, default: none}
  risk: {type: string, keep: user, per: fund, default: unknown}
  size: {type: integer, ask: "Size?"}
routes:
  - {name: show, keywords: [show], do: [reply: "{viewing} {tier} {note} {risk}"]}
  - {name: size, keywords: [size], do: [reply: "{size} {viewing} {tier} {note}"]}
"""
FIELDS = {"viewing": "boots", "tier": "vip", "note": "x"}


def at(time):
    return f"2027-03-02T{time}"


async def test_an_event_with_no_task_sets_what_outlives_tasks(desk):
    agent = await desk.open(RULES)
    assert (await desk.say(event="viewed", user="u", fields=FIELDS)).reason == "not_awaited"
    assert (await desk.say("show", user="u")).reply == "boots vip none unknown"
    assert (await desk.say("show", user="u", session="other")).reply == "nothing vip none unknown"
    assert {row["field"] for row in await agent.audit("s")} == {"viewing", "tier"}


async def test_an_event_that_no_step_waits_for_leaves_the_question_open(desk):
    await desk.open(RULES)
    await desk.say("size", user="u")
    assert (await desk.say(event="viewed", fields=FIELDS)).reason == "needs_input"
    assert (await desk.say("42", user="u")).reply == "42 boots vip none"


async def test_an_event_sets_the_fact_for_the_fund_that_it_names(desk):
    await desk.open(RULES)
    await desk.say(event="rated", user="u", fields={"risk": "high", "fund": "a"})
    for fund, risk in (("a", "high"), ("b", "unknown")):
        assert (await desk.say("show", user="u", fields={"fund": fund})).reply.endswith(risk)


@pytest.mark.parametrize(
    ("fields", "time", "viewing"),
    [({"viewing": "hats"}, "10:28", "hats"), ({"viewing": "hats"}, "10:30", "nothing"), ({}, "10:16", "nothing")],
)
async def test_only_an_event_that_sets_a_session_field_delays_its_lapse(desk, fields, time, viewing):
    await desk.open(RULES)
    await desk.say(event="viewed", fields={"viewing": "boots"}, now=at("10:00"))
    await desk.say(event="viewed", fields=fields, now=at("10:14"))
    assert (await desk.say("show", now=at(time))).reply.startswith(viewing)
