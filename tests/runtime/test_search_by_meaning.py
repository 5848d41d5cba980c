import threading

import pytest

import ruleloop
from ruleloop.runtime.choosing.offline import without_remote_encoders
from word_model import WordModel

RULES = """
ruleloop: 1
models: {m: {provider: words, model: any}}
documents: {policy: {files: [policy.md], model: m}}
memory: {conversations: 30d, model: m}
limits: {step_timeout: %s}
routes:
  - name: recall
    keywords: [recall]
    do: [{search: memory, into: past}, {reply: "{[x.text for x in past.passages]} {past.similarity IS NOT NULL}"}]
  - name: ask
    keywords: ["?"]
    do: [{search: policy, into: found}, {reply: "{[x.heading for x in found.passages]} {found.similarity IS NOT NULL}"}]
  - {name: other, examples: [my parcel], do: [{reply: Noted.}]}
routing: {chain: [rules, {examples: {model: m}}], fallback: other}
"""
POLICY = "# Returns\nWe refund within a week.\n\n# Errors\nCode E417 means a flat battery.\n\n# 运费\n满百包邮。\n"


@pytest.fixture
def words():
    return WordModel(remote=True)


@pytest.fixture
def load(tmp_path, words):
    (tmp_path / "policy.md").write_text(POLICY, encoding="utf-8")

    def load(timeout="30s"):
        (tmp_path / "rules.yaml").write_text(RULES % timeout)
        return ruleloop.load(tmp_path / "rules.yaml", plugins=[words.plugin])

    return load


async def replies(rules, *texts):
    async with ruleloop.Agent(rules, "memory:") as agent:
        return [(await agent.send(text)).reply for text in texts]


async def test_meaning_and_words_both_find(load):
    found = await replies(load(), "reimburse ?", "E417 ?", "包邮吗 ?", "zebras ?")
    assert found == ["Returns true", "Errors true", "运费 false", " false"]


async def test_only_changed_passages_are_embedded_again(load, words, tmp_path):
    await replies(load(), "reimburse ?")
    (tmp_path / "policy.md").write_text(POLICY + "\n# Staff\nTake a holiday.\n", encoding="utf-8")
    words.batches.clear()
    assert await replies(load(), "vacation ?") == ["Staff true"]
    assert [text for batch in words.batches for text in batch if "\n" in text] == ["Staff\nTake a holiday."]


async def test_words_alone_answer_when_the_model_fails(load, words):
    words.fault = lambda: 1 / 0
    assert await replies(load(), "refund ?", "reimburse ?") == ["Returns false", " false"]


async def test_words_alone_answer_when_the_model_hangs(load, words):
    await replies(load(), "refund ?")
    words.fault = (release := threading.Event()).wait
    async with ruleloop.Agent(load("4s"), "memory:") as agent:
        try:
            assert (await agent.send("refund ?")).reply == "Returns false"
        finally:
            release.set()


async def test_recall_embeds_once_and_its_vectors_go_with_their_user(load, words, tmp_path):
    said = "I want my money"
    vector = words.encode([f"{said}\nNoted."]).tobytes()

    def is_stored():
        return any(vector in path.read_bytes() for path in tmp_path.glob("store.db*") if path.is_file())

    async with ruleloop.Agent(load(), f"sqlite:///{tmp_path}/store.db") as agent:
        for text in (said, "my parcel"):
            await agent.send(text, user="ann")
        assert (await agent.send("recall reimburse", user="ann")).reply == f"{said} true"
        words.batches.clear()
        assert (await agent.send("recall repay", user="ann")).reply == f"{said} true"
        assert words.batches == [["recall repay"]]
        assert (await agent.send("recall repay", user="bob")).reply == " false"
        assert is_stored()
        await agent.erase("ann")
        assert not is_stored()


async def test_offline_nothing_asks_a_remote_encoder(load, words):
    found = await replies(without_remote_encoders(load()), "refund ?", "the parcel", "recall parcel")
    assert (found[0], words.batches) == ("Returns false", [])
