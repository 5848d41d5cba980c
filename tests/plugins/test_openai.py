"""The `openai` provider, against llama.cpp and against a scripted server."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest

import ruleloop
from scripted_model import ScriptedModel
from small_model import LlamaServer

ROOT = Path(__file__).parents[2]
STARTERS = sorted(path.parent for path in (ROOT / "rulesets").glob("*/ruleset.yaml"))
ASK = "routes: [{name: ask, keywords: [q], do: [{generate: Answer.}]}]"


def load(folder, config, rest=ASK):
    text = f"ruleloop: 1\nmodels: {{main: {{provider: openai, model: m, max_tokens: 40, config: {config}}}}}\n{rest}"
    (folder / "rules.yaml").write_text(text, encoding="utf-8")
    return ruleloop.load(folder / "rules.yaml")


async def send(rules, text, **options):
    events = []
    async with ruleloop.Agent(rules, "memory:", watch=events.append) as agent:
        turn = await agent.send(text, **options)
    return turn, [event.answer for event in events if hasattr(event, "answer")]


@pytest.fixture
def model():
    server = ScriptedModel()
    yield server
    server.stop()


@pytest.fixture
def llama():
    server = LlamaServer()
    yield server
    server.kill()


async def test_a_real_model_writes_streams_and_fills(tmp_path, llama):
    rules = load(
        tmp_path,
        f"{{base_url: '{llama.url}', options: {{temperature: 0}}}}",
        """
limits: {step_timeout: 2m}
fields: {mood: [happy, sad]}
routes:
  - {name: ask, keywords: [capital], do: [{generate: Answer in one sentence.}]}
  - {name: fill, keywords: [feel], do: [{generate: How does the user feel?, into: mood}, {reply: Read.}]}""",
    )
    turn, [answer] = await send(rules, "What is the capital of France?")
    assert "Paris" in turn.reply
    assert answer.input_tokens > answer.output_tokens > 0
    streamed, _ = await send(rules, "What is the capital of France?", on_text=(pieces := []).append)
    assert len(pieces) > 2
    assert "".join(pieces) == streamed.reply
    assert (await send(rules, "I feel so happy today!"))[0].reply == "Read."


async def test_every_starter_outlives_its_model(tmp_path, llama, monkeypatch):
    """Each is given a route that a model answers."""
    monkeypatch.syspath_prepend(ROOT / "examples/retail-plugin/src")
    plugins, agents = [import_module("retail_plugin")], []
    for starter in STARTERS:
        main = shutil.copytree(starter, tmp_path / starter.name) / "ruleset.yaml"
        (main.parent / "chat.yaml").write_text(
            f"models: {{local: {{provider: openai, model: m, max_tokens: 4, config: {{base_url: '{llama.url}'}}}}}}\n"
            "routes: [{name: small_talk, priority: 99, keywords: [chitchat], do: [{agent: Chat., model: local}]}]"
        )
        (main.parent / "both.yaml").write_text("ruleloop: 1\ninclude: [ruleset.yaml, chat.yaml]")
        agents.append(await ruleloop.Agent(ruleloop.load(main.with_name("both.yaml"), plugins), "memory:").__aenter__())
    before = [await agent.send("chitchat", session="s") for agent in agents]
    llama.kill()
    for agent, first in zip(agents, before, strict=True):
        turns = [await agent.send(text, session="s") for text in ("go on", "I want to return my order", "你好")]
        await agent.__aexit__()
        assert (first.status, turns[0].status) == ("waiting", "escalated")
        assert all(turn.reply for turn in turns)


async def test_the_environment_stays_at_home(tmp_path, model, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nAuthorization: private")
    model.will("Hello")
    assert (await send(load(tmp_path, f"{{base_url: '{model.url}'}}"), "q"))[0].reply == "Hello"
    assert "private" not in str(model.headers)


async def test_a_key_goes_only_to_its_hosts_and_is_scrubbed(tmp_path, model, monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_LLM", "sk-12345")
    rules = load(tmp_path, f"{{base_url: '{model.url}', api_key: \"{{secret('llm')}}\"}}")
    _, [answer] = await send(rules, "q")
    assert "RULELOOP_HOSTS_LLM" in answer.error
    assert model.requests == []
    monkeypatch.setenv("RULELOOP_HOSTS_LLM", "127.0.0.1")
    model.will(401)
    _, [answer] = await send(rules, "q")
    assert model.headers[0]["Authorization"] == "Bearer sk-12345"
    assert "Bearer [secret]" in answer.error


def test_embeddings_have_length_one(tmp_path, model):
    model.will([[3.0, 4.0], [0.0, 2.0]])
    vectors = load(tmp_path, f"{{base_url: '{model.url}'}}").models["main"].encoder().encode(["a", "b"])
    assert vectors.ravel().tolist() == pytest.approx([0.6, 0.8, 0, 1])


@pytest.mark.parametrize("config", ["{base_ulr: x}", "{base_url: localhost}", "{api_key: [1]}", "{options: 1}"])
def test_a_bad_config(tmp_path, config):
    with pytest.raises(ruleloop.RulesetError, match="bad-config"):
        load(tmp_path, config)
