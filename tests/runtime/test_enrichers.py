from types import SimpleNamespace

import pytest

import ruleloop
from ruleloop.runtime.listening.scanning import scan_message

READS = """
filters: [{name: secret, terms: [hunter2], then: mask}]
routes:
  - {name: mood, keywords: [mood], do: [{reply: "{message.mood}"}, {reply: "{message.mood}"}]}
  - {name: hello, keywords: [hello], do: [{reply: Hello.}]}
"""
ASKS_A_DATE = "fields: {day: {type: date, ask: Which day?}}"


class Mood:
    def __init__(self, result="calm", name="mood", returns=None):
        self.name, self.result, self.seen = name, result, []
        self.returns = {"enum": ["calm", "cross"]} if returns is None else returns

    def __call__(self, text, now):
        self.seen.append((text, str(now.tzinfo)))
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


@pytest.fixture
def load(tmp_path):
    def load(text, *enrichers):
        (tmp_path / "rules.yaml").write_text("ruleloop: 1\n" + text)
        plugin = SimpleNamespace(ruleloop_enrichers=ruleloop.hookimpl(lambda: enrichers))
        return ruleloop.load(tmp_path / "rules.yaml", plugins=[plugin])

    return load


async def test_runs_once_and_only_when_read(load):
    mood = Mood()
    async with ruleloop.Agent(load(READS, mood), "memory:") as agent:
        await agent.send("hello")
        assert (await agent.send("mood hunter2", timezone="Asia/Tokyo")).reply == "calm\ncalm"
    assert mood.seen == [("mood *******", "Asia/Tokyo")]


async def test_runs_once_even_if_it_fails(load):
    mood = Mood(ValueError())
    async with ruleloop.Agent(load(READS, mood), "memory:") as agent:
        assert (await agent.send("mood")).reason == "error"
    assert len(mood.seen) == 1


@pytest.mark.parametrize("result", [RuntimeError("private words"), "not a mood"])
async def test_a_failure_escalates_only_the_task_that_reads_it(load, result):
    async with ruleloop.Agent(load(READS, Mood(result)), "memory:") as agent:
        turn = await agent.send("mood")
        assert (turn.status, turn.reason) == ("escalated", "error")
        assert "message.mood could not be worked out" in turn.detail
        assert "private" not in turn.detail
        assert (await agent.send("hello")).reply == "Hello."


@pytest.mark.parametrize(
    ("text", "enrichers", "code"),
    [
        (READS, [Mood(), Mood()], "plugin-clash"),
        (READS, [Mood(returns="string")], "broken-plugin"),
        (READS, [], "unknown-field"),
        (ASKS_A_DATE, [Mood(name="times")], "plugin-clash"),
    ],
)
def test_an_unusable_enricher_stops_only_a_ruleset_that_needs_it(load, text, enrichers, code):
    assert load("name: plain", *enrichers).name == "plain"
    with pytest.raises(ruleloop.RulesetError) as raised:
        load(text, *enrichers)
    assert {each.code for each in raised.value.diagnostics} == {code}


def test_scan_does_not_pass_a_clash_off_as_no_times(load):
    with pytest.raises(ruleloop.MessageError, match="More than one enricher"):
        scan_message(load("name: plain", Mood(name="times")), {"text": "tomorrow"})
