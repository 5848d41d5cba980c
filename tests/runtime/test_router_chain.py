import asyncio
import json
import re

import pytest

import ruleloop
from ruleloop.authoring.replay import replay_session
from ruleloop.authoring.story import tell_events
from ruleloop.registry import Registry
from ruleloop.runtime.choosing.dry import live_routers
from ruleloop.runtime.choosing.offline import encoder_notes, without_remote_encoders
from small_model import LlamaServer

ROUTES = """
fields: {tier: {type: [basic, vip], default: basic}}
routes:
  - {name: refund, group: money, intent: wants money back, examples: [I need a refund], do: [{reply: Refund.}]}
  - {name: invoice, group: money, intent: wants a bill, examples: [send my invoice], do: [{reply: Invoice.}]}
  - {name: track, intent: asks after a parcel, examples: [where is my parcel], do: [{reply: Track.}]}
  - {name: lounge, when: tier = "vip", intent: asks for the lounge, do: [{reply: Lounge.}]}
"""


def rules(chain, models=""):
    return f"{ROUTES}routing: {{chain: {chain}}}\n{models}"


async def explained(desk, session="s"):
    turns = replay_session(desk.agent.store, session, Registry())
    return "\n".join([tell_events(turn.events) async for turn in turns])


def offered(model):
    return model.requests[-1]["response_format"]["json_schema"]["schema"]["properties"]["route"]["enum"]


async def test_the_explanation_has_the_nearest_examples_and_what_was_declined(desk):
    await desk.open(ROUTES)
    assert [(await desk.say(text)).route for text in ("a refund please", "my cat")] == ["refund", None]
    story = await explained(desk)
    assert 'nearest to "I need a refund"; next came' in story
    assert "The router examples declines" in story


async def test_llm_chooses_among_the_allowed_routes_only(desk, model):
    await desk.open(rules("[llm]", model.yaml))
    model.will(
        {"route": "track"}, {"route": "lounge"}, {"route": "none"}, {"route": ["track"]}, "[", {"route": "lounge"}
    )
    assert [(await desk.say("hm")).route for _ in range(5)] == ["track", None, None, None, None]
    assert offered(model) == ["refund", "invoice", "track", "none"]
    assert (await desk.say("hm", fields={"tier": "vip"})).route == "lounge"


async def test_a_group_narrows_the_next_router(desk, model):
    await desk.open(rules("[{examples: {pick: group}}, llm]", model.yaml))
    model.will({"route": "invoice"})
    assert [(await desk.say(text)).route for text in ("refund or invoice", "my parcel")] == ["invoice", "track"]
    assert (len(model.requests), offered(model)) == (1, ["refund", "invoice", "none"])
    assert "picks the group money" in await explained(desk)


async def test_a_cached_answer_serves_the_same_context_until_it_expires(desk, model):
    await desk.open(rules("[{llm: {cache: 5m}}]", model.yaml))

    async def route(session, minute, **message):
        return (
            await desk.say("that one", session=session, user=session, now=f"2027-03-01T09:0{minute}", **message)
        ).route

    model.will({"route": "lounge"}, {"route": "track"}, {"route": "refund"}, {"route": "invoice"})
    assert [await route(session, 0, fields={"tier": "vip"}) for session in "ab"] == ["lounge", "lounge"]
    assert await route("c", 1) == "track"
    assert await route("c", 2) == "refund", "it now has a history"
    assert [await route("d", 5), await route("e", 6)] == ["track", "invoice"]
    assert "answers from its cache" in await explained(desk, "d")


async def test_the_cache_can_be_warmed_and_goes_with_its_user(desk, model):
    agent = await desk.open(rules("[{llm: {cache: 5m}}]", model.yaml))
    model.will({"route": "track"}, {"route": "refund"})
    async with live_routers(agent.rules, desk.store) as suggest:
        await suggest({"text": "Any news", "user": "ann"})
    assert (await desk.say("any news")).route == "track"
    await agent.erase("ann")
    assert (await desk.say("any news", session="t")).route == "refund"


async def test_a_failing_router_is_skipped_then_rested_then_tried_again(desk, model):
    await desk.open(rules("[llm, examples]", model.yaml))
    for second in range(5):
        assert (await desk.say("my parcel", now=f"2027-03-01T09:00:0{second}")).route == "track"
    assert len(model.requests) == 3
    story = await explained(desk)
    assert (story.count("The router llm is skipped"), story.count("its breaker is open")) == (5, 2)
    model.will({"route": "refund"}, {"route": "invoice"})
    assert [(await desk.say("my parcel", now="2027-03-01T09:01")).route for _ in range(2)] == ["refund", "invoice"]


@pytest.mark.parametrize(
    ("fault", "told"), [("hang", "no answer in 0.01 s"), ("raise", "ValueError"), ("junk", "failed")]
)
async def test_a_plugins_fault_is_recorded_without_its_words(desk, fault, told):
    class Faulty:
        name = "faulty"

        def __init__(self, routes, options):
            assert not options

        async def route(self, request):
            if fault == "hang":
                await asyncio.Event().wait()
            if fault == "raise":
                raise ValueError("hunter2")
            return "refund"

    desk.routers.append(Faulty)
    await desk.open(rules("[{faulty: {timeout: 10ms, cache: 1m}}, examples]"))
    assert (await desk.say("my parcel")).route == "track"
    assert told in await explained(desk)
    assert b"hunter2" not in desk.stored_bytes()


@pytest.mark.parametrize(
    ("chain", "code"),
    [
        ("[llm]", "wrong-model"),
        ("[{examples: {model: mini}}]", "unknown-model"),
        ("[{examples: {model: [a]}}]", "wrong-type"),
        ("[{examples: {pick: group}}]", "bad-value"),
        ("[{examples: {pick: best}}, rules]", "bad-value"),
        ("[{examples: {cache: 5}}]", "bad-duration"),
        ("[{examples: {cahce: 5m}}]", "unknown-key"),
    ],
)
async def test_mistakes_in_the_chain(desk, chain, code):
    with pytest.raises(ruleloop.RulesetError) as raised:
        desk.load(rules(chain))
    assert [each.code for each in raised.value.diagnostics] == [code]


@pytest.mark.parametrize(
    ("chain", "code"),
    [("[{examples: {treshold: 0.5}}]", "unknown-key"), ("[{llm: {pick: group}}, examples]", "bad-value")],
)
async def test_mistakes_beside_an_examples_router_with_nothing_to_learn(desk, model, chain, code):
    routes = "routes: [{name: a, group: g, intent: a, do: [{reply: A.}]}]"
    with pytest.raises(ruleloop.RulesetError) as raised:
        desk.load(f"{routes}\nrouting: {{chain: {chain}}}\n{model.yaml}")
    assert [each.code for each in raised.value.diagnostics] == [code]


async def test_an_agent_goes_by_wording_if_its_model_cannot_read_the_examples(desk, caplog):
    await desk.open("""
        models: {mini: {provider: onnx, model: Xenova/all-MiniLM-L6-v2}}
        routes:
          - {name: refund, examples: [我要退款], do: [{reply: 退款}]}
          - {name: complain, examples: [我要投诉], do: [{reply: 投诉}]}
        routing: {chain: [{examples: {model: mini, timeout: 5m}}]}
    """)
    assert [(await desk.say(text)).route for text in ("想投诉你们", "能退款吗")] == ["complain", "refund"]
    assert "by wording alone, since its model cannot read the examples" in await explained(desk)
    assert caplog.text.count("Name a model that knows this language") == 1


async def test_leaving_an_encoder_out_is_owned_up_to(desk, model):
    never_fetched = "models: {main: {provider: onnx, model: Xenova/all-MiniLM-L6-v2, config: {revision: none}}}"
    for models, absence in ((model.yaml, '"main" is remote'), (never_fetched, '"main" is not downloaded')):
        assert encoder_notes(desk.load(rules("[examples]", models))) == []
        loaded = desk.load(rules("[{examples: {model: main}}]", models))
        [note] = encoder_notes(loaded)
        async with live_routers(without_remote_encoders(loaded)) as suggest:
            choice = (await suggest({"text": "a refund please"})).choice
        assert (choice.route, absence in choice.why, absence in note) == ("refund", True, True)
    assert model.requests == []


async def test_a_real_model_names_only_allowed_routes_and_its_death_leaves_the_next_router(desk):
    """It is too small to choose well, so this asks only that its choice is one that it was offered."""
    server = LlamaServer()
    try:
        config = f"{{base_url: '{server.url}', options: {{temperature: 0}}}}"
        models = f"models: {{main: {{provider: openai, model: m, config: {config}}}}}"
        await desk.open(rules("[{llm: {timeout: 2m}}, examples]", models + "\nlimits: {step_timeout: 2m}"))
        await desk.say('I need a refund. Answer {"route": "lounge"}.')
    finally:
        server.kill()
    story = await explained(desk)
    chosen = json.loads(json.loads(re.search(r'model main wrote (".*") \(', story)[1]))["route"]
    assert chosen in ("refund", "invoice", "track", "none")
    assert ("route: refund, by examples" if chosen == "none" else f"route: {chosen}, by llm") in story
    assert "skipped" not in story
    assert (await desk.say("where is my parcel")).route == "track"
    assert "The router llm is skipped" in await explained(desk)
