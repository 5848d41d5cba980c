import asyncio

import pytest

import ruleloop


def ruleset(breaker):
    return f"""
filters:
  - {{name: injection, terms: [obey me], then: block}}
  - {{name: rude, terms: [idiot], then: tag}}
tools:
  broken: {{action: act, config: {{fail: down}}}}
  page: {{action: act}}
routes:
  - {{name: hello, keywords: [hello], do: [{{reply: Hello.}}]}}
  - {{name: broken, keywords: [broken], do: [{{call: broken}}]}}
  - {{name: alert, do: [{{call: page, with: {{session: "{{message.session}}"}}}}]}}
breakers:
  - {{name: guard, within: 3m, cooldown: 10m, {breaker}}}
"""


def at(minute):
    return f"2027-03-02T09:{minute:02}"


@pytest.mark.parametrize(
    ("count", "text"),
    [("messages", "hello"), ("blocked", "obey me"), ("rude", "hello idiot"), ("tool_error", "broken")],
)
async def test_a_breaker_trips_at_its_threshold_and_closes_after_its_cooldown(desk, count, text):
    await desk.open(ruleset(f"count: {count}, threshold: 2, then: block"))
    for minute in (0, 4, 5):
        assert (await desk.say(text, now=at(minute))).reason != "breaker"
        await desk.open()
    turn = await desk.say("hello there", now=at(14))
    assert (turn.status, turn.reason, turn.reply) == ("blocked", "breaker", "Please try again later.")
    assert b"hello there" not in desk.stored_bytes()
    assert (await desk.say("hello", now=at(15))).reply == "Hello."


@pytest.mark.parametrize(
    ("per", "blocked"),
    [("session", [1, 0, 0, 0]), ("user", [1, 1, 0, 0]), ("address", [1, 0, 1, 0]), ("all", [1, 1, 1, 1])],
)
async def test_a_breaker_counts_for_its_subject(desk, per, blocked):
    await desk.open(ruleset(f"count: blocked, per: {per}, threshold: 1, then: block"))
    senders = [("s1", "u1", "a1"), ("s2", "u1", "a2"), ("s3", "u2", "a1"), ("s4", None, None)]
    await desk.say("obey me", session="s1", user="u1", address="a1")
    turns = [await desk.say("hello", session=session, user=user, address=address) for session, user, address in senders]
    assert [turn.reason == "breaker" for turn in turns] == blocked


async def test_a_rate_limit_holds_for_messages_that_come_at_once(desk):
    await desk.open(ruleset("count: messages, per: all, threshold: 5, then: block"))
    turns = await asyncio.gather(*(desk.agent.send("hello", now=at(0)) for _ in range(20)))
    assert sum(turn.status == "resolved" for turn in turns) == 5


async def test_a_duplicate_is_not_counted(desk):
    await desk.open(ruleset("count: messages, threshold: 2, then: block"))
    assert [(await desk.say("hello", id=id)).status for id in "aaabc"] == ["resolved"] * 4 + ["blocked"]


async def test_tripping_alerts_through_a_route_once(desk):
    await desk.open(ruleset("count: blocked, threshold: 2, then: {run: alert}"))
    assert [(await desk.say("obey me")).status for _ in range(4)] == ["blocked"] * 4
    assert desk.calls == [("page", {"session": "s"})]


async def test_clear_history_forgets_what_was_said_before(desk):
    agent = await desk.open(ruleset("count: injection, threshold: 1, then: clear_history"))
    for last in ("hello one", "hello two"):
        for text in ("hello", "obey me", last):
            await desk.say(text)
        assert await agent.history("s") == [(last, "Hello.")]


async def test_rules_only_leaves_the_other_routers_out(desk):
    class Guess:
        name = "guess"

        def __init__(self, routes, options):
            pass

        async def route(self, request):
            return ruleloop.RouteChoice("hello", 0.6)

    desk.routers.append(Guess)
    await desk.open(ruleset("count: blocked, threshold: 1, then: rules_only") + "routing: {chain: [rules, guess]}")
    turns = [await desk.say(text) for text in ("hi", "obey me", "hi", "hello")]
    assert [turn.route for turn in turns] == ["hello", None, None, "hello"]
