import pytest

import ruleloop
from ruleloop.cli.batches import sessions_interact

PLUGIN = """
import asyncio
import ruleloop

running = []

@ruleloop.action(repeatable=True)
async def crowd() -> int:
    running.append(None)
    size = len(running)
    await asyncio.sleep(0.05)
    running.pop()
    return size

@ruleloop.hookimpl
def ruleloop_actions():
    return [crowd]
"""
RULES = """
ruleloop: 1
tools: {crowd: {action: crowd}}
routes:
  - {name: count, keywords: [count], do: [{call: crowd, into: size}, {reply: "{size}"}]}
  - {name: sure, keywords: [go], do: [{call: crowd}, {confirm: "Sure?"}, {reply: Done.}]}
"""
BREAKER = "breakers: [{name: b, count: messages, per: %s, threshold: 99, within: 1m, then: block}]"


@pytest.fixture
def batch(cli, write):
    def batch(messages, *options, more=""):
        rules, plugin = write("r.yaml", RULES + more), write("crowd.py", PLUGIN)
        return cli("run", rules, "--plugin", plugin, "--store", "memory:", "--batch", "-", *options, stdin=messages)

    return batch


def test_sessions_overlap_up_to_a_bound_and_keep_their_lines(batch):
    ran = batch([{"text": "count", "session": n} for n in range(12)], "--at-once", 4)
    assert ran.column("session") == [str(n) for n in range(12)]
    assert max(ran.column("reply")) == "4"


@pytest.mark.parametrize("shared", [{"session": "s"}, {"user": "u"}, {"address": "a"}])
def test_lines_that_share_a_name_do_not_overlap(batch, shared):
    assert batch([{"text": "count"} | shared] * 3).column("reply") == ["1"] * 3


def test_a_breaker_for_all_runs_the_lines_in_order(batch):
    assert batch([{"text": "count"}] * 3, more=BREAKER % "all").column("reply") == ["1"] * 3


def test_a_yes_is_sent_only_after_its_question(batch):
    messages = [{"text": "go", "session": 7}, {"text": "go", "session": 8}]
    messages += [{"text": "yes", "session": "7"}, {"text": "yes", "session": 8}]
    assert batch(messages).column("reply") == ["Sure?", "Sure?", "Done.", "Done."]


def test_a_refused_message_does_not_hold_up_its_session(batch):
    ran = batch([{"text": text, "session": "s", "id": id} for text, id in [("go", 1), ("other", 1), ("yes", 2)]])
    assert (ran.status, ran.column("status")) == (1, ["waiting", "error", "resolved"])


@pytest.mark.parametrize(
    ("setting", "run", "interact"),
    [
        ("", "a", False),
        (", cache: 1m", "a", True),
        (", breaker: {threshold: 2, within: 1m}", "a", True),
        ("", "[a, b]", True),
    ],
)
def test_what_sessions_share(write, setting, run, interact):
    write("rows.csv", "id,name\n1,a\n")
    rules = f"""
    ruleloop: 1
    {BREAKER % "user"}
    tools: {{find: {{action: lookup, config: {{file: rows.csv, key: id}}{setting}}}}}
    routes: [{{name: a, do: [reply: A]}}, {{name: b, do: [reply: B]}}, {{name: c, do: [run: {run}]}}]
    """
    assert sessions_interact(ruleloop.load(write("r.yaml", rules))) is interact


def test_real_messages(shell, desk, data):
    messages = data / "banking77/test.jsonl"
    ran = shell("run", desk, "--batch", messages)
    assert (ran.status, ran.err, len(set(ran.column("session")))) == (0, "", 3080)
    assert all(ran.column("reply"))
    assert set(ran.column("reason")) == {None, "no_route", "needs_input"}
    assert ran.column("route") == shell("route", desk, messages).column("route")
