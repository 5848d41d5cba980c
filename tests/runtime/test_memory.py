import asyncio
import logging

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.ruleset.steps import Reroute
from ruleloop.runtime.knowing.offers import suggest
from ruleloop.runtime.steps import HANDLERS

SIZES = r"""
fields:
  size: {type: integer, keep: user, extract: '\d\d', ask: {en: Your size?, zh: 您的尺码？}, OPTIONS}
routes:
  - {name: buy, keywords: [buy, 买], do: [{reply: "{size} {source(size)}"}]}
  - {name: sure, keywords: [sure], do: [{confirm: Sure?}, {reply: "{size} {source(size)}"}]}
  - {name: grow, keywords: [grow], do: [{set: {size: "{size + 1}"}}]}
  - {name: drop, keywords: [drop], do: [{forget: size}]}
  - {name: fail, keywords: [fail], do: [{ask: size}, {end: escalated}]}
  - {name: guess, keywords: [guess], do: [{reroute: true}]}
  - {name: both, keywords: [both], do: [{reroute: true}, {set: {size: 50}}]}
"""

FUNDS = r"""
fields:
  fund: {type: string, extract: 'F\d+', ask: Which fund?}
  plan:
    type: [paused, active]
    keep: user
    per: fund
    extract: paused|active
    ask: Paused or active?
    confirm: Remember {plan} for {fund}?
routes:
  - {name: plan, keywords: [plan], do: [{reply: "{plan}"}]}
"""

PREFERENCES = """
fields:
  likes.colour: {type: string, keep: user, extract: red|blue}
  likes.brand: string
routes:
  - {name: note, keywords: [note], do: [{reply: Noted.}]}
  - {name: brand, keywords: [brand], do: [{set: {likes.brand: acme}}]}
  - {name: guess, keywords: [guess], do: [{reroute: true}]}
"""


def sizes(options=""):
    return SIZES.replace(", OPTIONS", options and f", {options}")


async def talk(desk, *texts, session="s", user="u", **message):
    """The last reply."""
    return [await desk.say(text, session=session, user=user, **message) for text in texts][-1].reply


async def held(desk, user="u"):
    return [fact["value"] for fact in await desk.agent.memory(user)]


@pytest.mark.parametrize(
    ("texts", "question", "yes", "reply"),
    [
        (["buy", "42"], "Shall I remember this for next time?", "yes", "I'll remember that."),
        (["买４２码的"], "需要我记住这一点，下次继续使用吗？", "好的", "好的，我记住了。"),
    ],
)
async def test_what_a_user_says_is_remembered_after_a_yes(desk, texts, question, yes, reply):
    await desk.open(sizes())
    assert await talk(desk, *texts) == f"42 user\n{question}\nsize: 42"
    assert await held(desk) == []
    await desk.open()
    assert await talk(desk, yes) == reply
    assert await talk(desk, "buy", session="later") == "42 memory"
    assert await talk(desk, "buy", session="other", user="other") == "Your size?"


@pytest.mark.parametrize("texts", [["buy 42", "no"], ["buy 42", "cancel"], ["buy 42", "hm", "yes"], ["fail 42", "yes"]])
async def test_nothing_else_is_a_yes(desk, texts):
    await desk.open(sizes())
    await talk(desk, *texts)
    assert await held(desk) == []


async def test_a_yes_that_is_early_or_late_remembers_nothing(desk):
    await desk.open(sizes())
    await asyncio.gather(talk(desk, "buy 42"), talk(desk, "yes"))
    await talk(desk, "buy 42", session="t", now="2027-01-01T09:00")
    await talk(desk, "yes", session="t", now="2027-01-01T10:00")
    assert await held(desk) == []


async def test_the_yes_to_a_tasks_own_question_is_not_the_yes_to_remember(desk):
    await desk.open(sizes())
    assert await talk(desk, "sure 42") == "Sure?"
    assert (await talk(desk, "yes")).endswith("size: 42")
    assert await held(desk) == []


async def test_a_blocked_question_cannot_get_a_yes(desk):
    await desk.open(sizes() + "filters: [{name: f, scan: output, terms: [remember], then: block}]")
    assert await talk(desk, "buy 42") == "42 user"
    await talk(desk, "yes")
    assert await held(desk) == []


async def test_a_new_value_replaces_the_old_and_the_history_is_kept(desk):
    agent = await desk.open(sizes("confirm: false"))
    assert await talk(desk, "buy 42") == "42 user"
    await talk(desk, "buy 42", "grow")
    (fact,) = await agent.memory("u")
    assert [(each["value"], each["source"]) for each in (*fact["history"], fact)] == [(42, "user"), (43, "rule")]
    await talk(desk, "drop")
    assert await agent.memory("u") == []
    assert await talk(desk, "buy") == "Your size?"


async def test_a_callers_value_keeps_its_rank_for_the_whole_task(desk):
    await desk.open(sizes())
    await talk(desk, "sure", fields={"size": 40})
    assert await talk(desk, "make it 44", "yes") == "40 caller"
    assert await held(desk) == [40]


async def test_a_fact_expires_unless_it_is_given_again(desk):
    agent = await desk.open(sizes("expires: 10d"))
    await talk(desk, "buy", fields={"size": 40}, now="2020-01-01")
    await talk(desk, "buy", fields={"size": 40}, now="2020-01-08")
    assert await talk(desk, "buy", now="2020-01-17") == "40 memory"
    assert await talk(desk, "buy", now="2020-01-19") == "Your size?"
    (fact,) = await agent.memory("u")
    assert (fact["expired"], fact["history"]) == (True, [])


async def test_a_fact_of_another_type_or_ruleset_is_not_recalled(desk):
    await desk.open(sizes())
    await talk(desk, "buy", fields={"size": 40})
    await desk.open("name: other" + sizes())
    assert await talk(desk, "buy", session="t") == "Your size?"
    await desk.open(sizes().replace("integer", "date").replace("{size + 1}", "{size}").replace("50", "'{size}'"))
    assert await talk(desk, "buy") == "Your size?"


async def test_without_a_user_the_session_remembers(desk):
    await desk.open(sizes())
    assert await talk(desk, "buy 42", "yes", "buy", user=None) == "42 memory"
    assert await talk(desk, "buy", session="t", user=None) == "Your size?"


async def test_a_fact_is_kept_for_each_fund(desk):
    agent = await desk.open(FUNDS)
    assert await talk(desk, "plan F1 paused") == "paused\nRemember paused for F1?"
    assert await talk(desk, "yes", "plan active") == "Which fund?"
    assert await talk(desk, "F2") == "active\nRemember active for F2?"
    assert await talk(desk, "yes", "plan F1") == "paused"
    assert await talk(desk, "plan F3") == "Paused or active?"
    assert [await agent.forget("u", "plan", per="F1") for _ in range(2)] == [1, 0]
    assert [(fact["per"], fact["value"]) for fact in await agent.memory("u")] == [("F2", "active")]


async def test_equal_numbers_name_the_same_fact(desk):
    await desk.open(FUNDS.replace(r"string, extract: 'F\d+'", "number"))
    await talk(desk, "plan", fields={"fund": "1.50", "plan": "paused"})
    assert await talk(desk, "plan", fields={"fund": 1.5}) == "paused"


async def test_a_users_key_of_an_object_needs_its_yes_whoever_set_the_rest(desk):
    await desk.open(PREFERENCES)
    await talk(desk, "brand red", "no")
    assert await held(desk) == [{"brand": "acme"}]
    await talk(desk, "note blue")
    assert await held(desk) == [{"brand": "acme"}]
    await talk(desk, "yes")
    assert await held(desk) == [{"brand": "acme", "colour": "blue"}]


async def test_a_warm_agent_sees_what_another_has_changed(desk):
    agent = await desk.open(sizes())
    await talk(desk, "buy", fields={"size": 40})
    await agent.warm("u")
    async with ruleloop.Agent(agent.rules, desk.store) as other:
        await other.send("grow", user="u")
        assert await talk(desk, "buy") == "41 memory"
        await other.forget("u", "size")
    assert await talk(desk, "buy") == "Your size?"


async def test_a_masked_fact_is_listed_asked_about_and_recalled_masked(desk):
    agent = await desk.open(sizes())
    await talk(desk, "buy", fields={"size": 40}, session="before")
    agent = await desk.open(sizes("mask: true"))
    assert (await talk(desk, "buy 42")).endswith("size: ****")
    await talk(desk, "yes")
    (fact,) = await agent.memory("u")
    assert (fact["value"], fact["history"][0]["value"]) == ("****", "****")
    assert (await talk(desk, "buy", session="t")).startswith("** ")
    assert {change["new"] for change in await agent.audit("s")} == {"****"}


@pytest.fixture
def guesses(monkeypatch):
    """`reroute` stands in for a model: it suggests what the dictionary holds for the message."""
    guesses = {}

    async def guess(_, at):
        for suggestion in guesses[at.context["message"]["text"]]:
            suggest(at.context, *suggestion)

    monkeypatch.setitem(HANDLERS, Reroute, guess)
    return guesses


async def test_a_models_suggestion_waits_for_a_yes_and_keeps_its_confidence(guesses, desk):
    guesses |= {"guess": [("size", "42", 0.7)]}
    agent = await desk.open(sizes())
    assert (await talk(desk, "guess")).endswith("size: 42")
    assert await held(desk) == []
    await talk(desk, "yes")
    (fact,) = await agent.memory("u")
    assert (fact["value"], fact["source"], fact["confidence"]) == (42, "model", 0.7)
    await desk.open(sizes("min_confidence: 0.8"))
    assert await talk(desk, "buy") == "Your size?"


@pytest.mark.parametrize(
    "suggestion", [("size", 42, 0.5), ("size", 42, float("nan")), ("size", "big", 1), ("size", None, 1), ("x", 1, 1)]
)
async def test_a_doubtful_or_misfitting_suggestion_is_dropped(guesses, desk, suggestion):
    guesses |= {"guess": [suggestion]}
    await desk.open(sizes("min_confidence: 0.8, confirm: false"))
    await talk(desk, "guess")
    assert await held(desk) == []


async def test_a_suggestion_replaces_only_another(guesses, desk):
    guesses |= {"guess": [("size", 41, 1)], "guess again": [("size", 42, 1)]}
    agent = await desk.open(sizes("confirm: false"))
    await talk(desk, "guess", "guess again")
    assert await held(desk) == [42]
    await talk(desk, "buy 42", "guess")
    assert await held(desk) == [42]
    lost = (await agent.audit("s"))[-1]
    assert (lost["source"], lost["new"], lost["applied"]) == ("model", 41, False)


async def test_a_waiting_suggestion_gives_way_to_a_more_trusted_value(guesses, desk):
    guesses |= {"guess": [("size", 41, 1)], "both": [("size", 41, 1)]}
    await desk.open(sizes())
    await talk(desk, "guess", session="t")
    assert "41" not in await talk(desk, "both")
    assert await talk(desk, "yes", session="t") == "OK, I won't remember it."
    assert await held(desk) == [50]


async def test_a_model_only_adds_keys_to_an_object(guesses, desk):
    guesses |= {"guess": [("likes.colour", "red", 1), ("likes.brand", "other", 1)]}
    await desk.open(PREFERENCES)
    await talk(desk, "brand", "guess", "yes")
    assert await held(desk) == [{"brand": "acme", "colour": "red"}]


async def test_the_audit_trail_tells_who_when_and_the_difference(desk):
    agent = await desk.open(sizes())
    await talk(desk, "grow 44", fields={"size": 40}, id="m1", now="2027-01-02T03:04:05")
    trail = await agent.audit("s")
    assert {(each["at"], each["user"], each["message"], each["field"]) for each in trail} == {
        ("2027-01-02T03:04:05.000+00:00", "u", "m1", "size")
    }
    assert [(each["source"], each["old"], each["new"], each["applied"]) for each in trail] == [
        ("caller", None, 40, True),
        ("user", 40, 44, False),
        ("rule", 40, 41, True),
    ]


ERASED = r"""
fields:
  card: {type: string, mask: true, keep: user, confirm: false, extract: '\d{16}'}
  city: {type: string, keep: user}
tools:
  find: {action: act, repeatable: true, cache: 1h}
  hold: {action: hold}
routes:
  - {name: go, keywords: [go], do: [{call: find, with: {a: "{card}", b: "{city}"}}, {wait: 1h}]}
  - {name: hold, keywords: [hold], do: [{call: hold}, {call: hold}]}
breakers: [{name: rate, count: messages, per: user, threshold: 2, within: 1h, cooldown: 1h, then: rules_only}]
"""


@pytest.fixture
def held_up(desk):
    """A call of `hold` sets the first event, and waits for the second."""
    started, released = asyncio.Event(), asyncio.Event()

    @desk.action
    async def hold():
        desk.calls.append(("hold", {}))
        started.set()
        await released.wait()

    return started, released


@pytest.mark.usefixtures("held_up")
async def test_erasing_leaves_no_trace_in_the_stores_files(desk, caplog):
    caplog.set_level(logging.DEBUG, "ruleloop")
    agent = await desk.open(ERASED)
    traces = ["ada@example.com", "4111222233334444", "乌鲁木齐", "私人的话", "chat-one", "chat-two", "203.0.113.9"]
    user, card, city, words, *sessions, address = traces
    for session in sessions:
        text = f"go {card} {words * 2000}"
        await talk(desk, text, session=session, user=user, fields={"city": city}, address=address, id="m")
    await talk(desk, "go 5555666677778888", fields={"city": "Oslo"})
    assert all(trace.encode() in desk.stored_bytes() for trace in traces)

    assert await agent.erase(user) == 2
    assert [trace for trace in traces if trace.encode() in desk.stored_bytes()] == []
    assert [trace for trace in traces[:4] if trace in caplog.text] == []
    with pytest.raises(ruleloop.MessageError, match="no session"):
        await anext(replay_session(agent.store, sessions[0], agent.rules.plugins))
    assert (await desk.say("go", session=sessions[0], user=user)).reason == "missing"
    assert await held(desk) == ["****", "Oslo"]


async def test_erasing_stops_a_turn_that_is_under_way(desk, held_up):
    started, released = held_up
    agent = await desk.open(ERASED)
    turn = asyncio.create_task(desk.say("hold 私人的话", user="u"))
    await started.wait()
    erasing = asyncio.create_task(agent.erase("u"))
    await asyncio.sleep(0.05)
    released.set()
    assert (await erasing, (await turn).status, desk.tools_called) == (1, "cancelled", ["hold"])
    assert "私人的话".encode() not in desk.stored_bytes()
