"""`diff` asks no model and searches nothing, and says so where that leaves it unable to judge."""

from pathlib import Path

import pytest

PLUGIN = """
import contextlib, pathlib, ruleloop

class Parrot:
    name = "parrot"
    remote = True
    def __init__(self, model, config, files): ...
    def chat(self, config):
        return contextlib.nullcontext(self)
    async def complete(self, prompt, on_text=None):
        pathlib.Path("asked").touch()
        return ruleloop.Completion("Hello.")
    def encoder(self, config):
        pathlib.Path("asked").touch()

@ruleloop.hookimpl
def ruleloop_models():
    return [Parrot]
"""
RULES = """ruleloop: 1
name: chat
models: {main: {provider: parrot, model: small}}
documents: {help: {files: [help.md]}}
routing: {chain: [rules]}
routes:
  - {name: greet, keywords: [hello], do: [generate: Greet them.]}
  - {name: hours, keywords: [hours], examples: [when do you open], do: [reply: At nine.]}
"""
JUDGE = "filters: [{name: rude, intent: It insults us., then: block}]\nrouting:"


@pytest.fixture
def diff(cli, write):
    plugin = write("parrot.py", PLUGIN)
    write("help.md", "We open at nine.")
    write("m.jsonl", [{"text": "hello"}, {"text": "hours"}])
    assert cli("run", write("old.yaml", RULES), "--batch", "m.jsonl", "--plugin", plugin).status == 0
    Path("asked").unlink()

    def diff(before, after, *arguments):
        new = write("new.yaml", RULES.replace(before, after))
        ran = cli("diff", "old.yaml", new, *arguments, "--plugin", plugin, "--format", "json")
        assert (ran.status, Path("asked").exists()) == (0, False), ran.err
        [run] = ran.lines[0]["runs"]
        return run["same"], run["changed"], [doubt["reason"] for doubt in run["doubts"]]

    return diff


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("At nine.", "At ten.", (1, 1, [])),
        ("Greet them.", "Insult them.", (1, 0, ["a model may now answer otherwise than it did"])),
        ("small", "large", (1, 0, ["a model may now answer otherwise than it did"])),
        (
            "reply: At nine.",
            "generate: Say when.",
            (0, 0, ["a model may now answer otherwise than it did", "a model's answer has no recording"]),
        ),
        ("reply: At nine.", "{search: help, into: found}", (1, 0, ["a search has no recording"])),
        ("routing:", JUDGE, (0, 0, ["a model's answer has no recording"])),
    ],
)
def test_conversations(diff, before, after, expected):
    same, changed, doubts = diff(before, after, "--store", "sqlite:///.ruleloop/store.db")
    assert (same, changed, sorted(doubts)) == expected


def test_messages_that_a_model_would_judge(diff):
    assert diff("routing:", JUDGE, "m.jsonl") == (0, 0, ["the filters that a model applies differ"])


def test_examples_with_a_remote_model_are_not_asked(diff):
    doubt = 'the router "examples" would be asked, and may be a remote service'
    assert diff("[rules]", "[{examples: {model: main}}]", "m.jsonl") == (0, 0, [doubt])


def test_a_description_that_a_model_sees_is_an_edit(cli, write):
    for side in ("old", "new"):
        write(f"{side}.yaml", f"{RULES}fields: {{mood: {{type: string, description: The {side} mood.}}}}")
    ran = cli("diff", "old.yaml", "new.yaml", "--strict", "--plugin", write("parrot.py", PLUGIN))
    assert (ran.status, "field mood: description" in ran.out) == (1, True)


def test_a_search_of_edited_documents_is_not_judged(cli, write):
    routes = "routes: [{name: a, keywords: [open], do: [{search: help, into: found}, reply: '{found.text}']}]"
    for side, hour in (("old", "nine"), ("new", "ten")):
        Path(side).mkdir()
        write(f"{side}/ruleset.yaml", f"ruleloop: 1\ndocuments: {{help: {{files: [help.md]}}}}\n{routes}")
        write(f"{side}/help.md", f"We open at {hour}.")
    assert "nine" in cli("run", "old", "open", "--store", "sqlite:///s.db").out
    ran = cli("diff", "old", "new", "--store", "sqlite:///s.db", "--strict")
    assert (ran.status, "a search may now find otherwise" in ran.out) == (1, True)


def test_a_masked_value_reaches_no_example_and_no_saved_test(cli, write):
    rules = """ruleloop: 1
fields: {pin: {type: string, mask: true, ask: PIN?}}
routes: [{name: check, keywords: [check], do: [{reply: %s}, {ask: pin}]}]"""
    for text in ("check 987654", "987654"):
        cli("run", write("old.yaml", rules % "Hello."), text, "--session", "s")
    shown = cli("diff", "old.yaml", write("new.yaml", rules % "Hi."), "--store", "sqlite:///.ruleloop/store.db").out
    assert "check ******" in shown
    saved = cli("save-test", "s")
    assert (saved.status, "masked values" in saved.err) == (2, True)
