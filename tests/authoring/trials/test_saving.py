import asyncio
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

import ruleloop
from ruleloop.registry import import_plugin

TESTS = Path("ruleset.test.yaml")

PLUGIN = """
import asyncio
from decimal import Decimal
import ruleloop

@ruleloop.action(repeatable=True)
async def price(call: ruleloop.Call) -> dict:
    if call.attempt == 1:
        raise ruleloop.ToolError("busy")
    return {"amount": Decimal("0.10000000000000000001"), "code": "007", "on": "2027-03-02",
            "no": ["true", None, "甲，乙"]}

@ruleloop.action
async def pay(how: str) -> str:
    if how == "slowly":
        await asyncio.sleep(1)
    raise ruleloop.ToolError("declined") if how == "badly" else RuntimeError("lost")

@ruleloop.action(repeatable=True)
async def double(n: int) -> int:
    await asyncio.sleep(0.05 if n == 1 else 0)
    return 2 * n

@ruleloop.hookimpl
def ruleloop_actions():
    return [price, pay, double]
"""
RULES = """
fields:
  how: {type: string, extract: '(\\w+ly)'}
  pin: {type: string, extract: 'pin (\\d+)'}
  due: date
  rate: number
filters:
  - {name: pin, patterns: ['(?:pin|code) (\\d+)'], then: mask}
  - {name: rude, terms: [idiot], then: block}
tools:
  price: {action: price, retry: 1, cache: 1h}
  pay: {action: pay, timeout: 10ms}
  double: {action: double}
routes:
  - name: race
    keywords: [race]
    do: [{for_each: [1, 5], as: n, parallel: 2, collect: "{b}", into: results,
          do: [{call: double, into: a}, {call: double, with: {n: "{a}"}, into: b}]},
         reply: "{results} in {message.session}"]
  - {name: price, keywords: [price], do: [{call: price, into: got}, reply: "{got} at {now()}"]}
  - {name: pay, keywords: [pay], do: [call: pay]}
  - {name: unlock, keywords: [unlock], do: [reply: "{pin}"]}
  - {name: due, keywords: [due], do: [reply: "{due + days(1)} {rate}"]}
  - {name: later, keywords: [later], do: [wait: 1h, reply: one, wait: 1h, {wait_for: go, into: sent}, reply: "{sent}"]}
  - {name: echo, do: [reply: "{message.text}"]}
routing: {fallback: echo}
"""


@pytest.fixture
def talk(write, ruleset):
    write("plugin.py", PLUGIN)
    ruleset(RULES)

    async def talk(messages, session):
        async with ruleloop.Agent(ruleloop.load(".", [import_plugin(Path("plugin.py"))]), timers=False) as agent:
            for message in messages:
                await agent.send(**{"text": message} if isinstance(message, str) else message, session=session)

    return lambda *messages, session="s": asyncio.run(talk(messages, session))


@pytest.fixture
def save(cli):
    return lambda *options: cli("save-test", "s", "--plugin", "plugin.py", *options)


@pytest.mark.parametrize(
    "messages",
    [
        ["price", "price"],
        ["race"],
        ["pay badly"],
        ["pay slowly", "pay slowly"],
        ["pay strangely"],
        ["my code 1234"],
        ["yes", "null", "1.10", "", " a: b # c, {d}\n\t'\"\\", "你好，世界😀\x1b\x85\u2028\ufeff", "x " * 500],
        [
            {
                "text": "due",
                "user": "0123",
                "timezone": "Asia/Tokyo",
                "fields": {"due": date.max.replace(2027), "rate": Decimal("1E+2")},
            }
        ],
        [
            {"text": "later", "now": "2027-03-02T09:00"},
            {"text": "hi", "now": "2027-03-02T15:00"},
            {"event": "go", "data": {"a": [1, "1"]}, "now": "2027-03-02T17:00"},
        ],
    ],
)
def test_a_saved_conversation_passes_and_fails_when_the_ruleset_changes(talk, save, cli, ruleset, messages):
    talk(*messages)
    assert save().status == 0
    assert cli("test", ".", "--plugin", "plugin.py").out == "1 passed, 0 failed.\n"
    ruleset(RULES.replace("do: [", "do: [reply: new, "))
    assert cli("test", ".", "--plugin", "plugin.py").status == 1


def test_a_result_that_another_session_cached_becomes_a_mock(talk, save):
    talk("price", session="other")
    talk("price")
    assert save().status == 0
    assert "0.10000000000000000001" in TESTS.read_text("utf-8")


@pytest.mark.parametrize(
    "before",
    [
        "# Ours\ntests:\n    # First\n    - {scan: hi,   expect: {blocked: false}}  # Kept\n# The end",
        "\ufefftests:\r\n- scan: hi\r\n  expect: {blocked: false}\r\n",
        "# Nothing yet\n",
        "tests:\n",
        "tests: []  # Nothing yet\n",
    ],
)
def test_saving_only_adds_to_the_file(talk, save, cli, before):
    TESTS.write_bytes(before.encode())
    talk("hello")
    assert save("--into", TESTS, "--name", "问候: #1").status == 0
    assert TESTS.read_bytes().startswith(before.replace(" []", "").encode())
    ran = cli("test", ".", "--plugin", "plugin.py", "--format", "json")
    assert (ran.status, ran.json["tests"][-1]["name"]) == (0, "问候: #1")


@pytest.mark.parametrize(
    ("text", "why"), [("idiot", "Turn 2 was blocked"), ("unlock pin 1234", "masked part of turn 2")]
)
def test_withheld_text_is_refused(talk, save, text, why):
    talk("hello", text)
    ran = save()
    assert (ran.status, TESTS.exists()) == (2, False)
    assert why in ran.err


def test_a_conversation_that_no_longer_goes_so_is_refused(talk, save, ruleset):
    talk("hello")
    ruleset(RULES.replace("{message.text}", "Hi"))
    assert 'expected: "hello"' in save().err


def test_a_file_that_cannot_be_added_to_is_left_alone(talk, save):
    TESTS.write_text(before := "tests: [{scan: hi, expect: {blocked: false}}]\n")
    talk("hello")
    assert (save().status, TESTS.read_text()) == (2, before)


def test_other_refusals(talk, save, cli):
    talk("later")
    assert "There is no other.yaml" in save("--into", "other.test.yaml").err
    assert "NAME.test.yaml" in save("--into", "plugin.py").err
    assert 'no session "nobody"' in cli("save-test", "nobody").err
    cli("cancel", "s", "--plugin", "plugin.py")
    assert "an operator's cancel" in save().err
