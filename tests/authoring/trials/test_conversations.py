import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest

import ruleloop
from ruleloop.authoring.trials.reading import read_trials
from ruleloop.authoring.trials.running import run_trials
from ruleloop.files import Folder
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset

PAYING = """
fields: {state: string}
tools:
  pay:
    action: http
    config: {method: POST, url: "https://bank.example/pay", headers: {Authorization: "{secret('bank')}"}}
    returns: {type: object, required: [id], properties: {id: {type: string}}}
    errors: {402: declined}
    timeout: 2h
  quote:
    action: http
    config: {method: GET, url: "https://bank.example/quote"}
    repeatable: true
    retry: 60
routes:
  - name: pay
    keywords: [pay]
    do:
      - {call: pay, into: receipt, on_error: [reply: "No: {task.error}", end: cancelled]}
      - reply: Paid {receipt.id}
  - name: quote
    keywords: [quote]
    do: [{call: quote, into: price}, reply: "{price}"]
"""

WAITING = """
timezone: Europe/Berlin
routes:
  - name: remind
    keywords: [remind]
    do: [wait: 1h, reply: one, wait: 1h, reply: two]
  - name: deliver
    keywords: [deliver]
    do:
      - {wait_for: arrived, into: parcel, timeout: 2d, else: [reply: lost, end: cancelled]}
      - reply: At {parcel.place}
  - {name: time, keywords: [time], do: [reply: "{now()}"]}
  - {name: tick, keywords: [tick], do: [{while: "TRUE", do: [wait: 1s]}]}
"""


def test_the_contracts_conversation(shop, run):
    ran = run("""
        - now: 2027-03-02T09:00
          user: u1
          tools:
            book_pickup: {returns: {ok: true}}
          turns:
            - {say: return A1234, expect: {reply: "Why are you returning it?", calls: [find_order]}}
            - {say: it's damaged, expect: {status: waiting, reason: needs_input, calls: [], reply_contains: pickup}}
            - say: yes
              expect: {status: resolved, reason: null, calls: [{call: book_pickup, with: {order_id: A1234}}]}
    """)
    assert (ran.status, ran.failures) == (0, [None])


@pytest.mark.parametrize(
    "expect",
    [
        "reply: Why",
        "reply_contains: [Why, Who]",
        "status: resolved",
        "reason: null",
        "route: human",
        "route: null",
        "calls: []",
        "calls: [find_order, find_order]",
        "calls: [{call: find_order, with: {order_id: B2345}}]",
    ],
)
def test_each_expectation_can_fail_and_the_turn_is_told(shop, run, expect):
    (test,) = run(f"- turns:\n  - say: hello\n  - {{say: return A1234, expect: {{{expect}}}}}").json["tests"]
    assert test["line"] == 4
    assert test["failure"].startswith(f'Turn 2, say "return A1234"\n{expect.partition(":")[0]}\n  expected:')
    assert 'find_order(order_id="A1234") gave' in test["failure"]


def test_fields_come_with_every_message_and_a_turn_can_override_them(shop, run):
    ran = run("""
        - fields: {tier: vip}
          turns:
            - {say: outage, expect: {route: human}}
            - {say: outage, fields: {tier: basic}, expect: {route: null, reason: no_route}}
            - {say: outage, expect: {route: human}}
        - turns: [{say: hi, fields: {tier: gold}, expect: {status: escalated}}]
    """)
    assert ran.failures[0] is None
    assert '"tier" must be' in ran.failures[1]


@pytest.mark.parametrize(
    ("mock", "expect"),
    [
        ("{returns: {id: r1}}", "reply: Paid r1"),
        ("{fails: broke}", "reply: 'No: broke'"),
        ("{error: 402}", "reply: 'No: declined'"),
        ("{api_error: 402}", "reply: 'No: declined'"),
        ("{api_error: 500}", "reason: outcome_unknown"),
        ("{timeout: true}", "reason: outcome_unknown"),
    ],
)
def test_mocks_need_no_secret_network_store_or_time(ruleset, run, monkeypatch, mock, expect):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A test opened a connection."))
    ruleset(PAYING)
    ran = run(f"- tools: {{pay: {mock}}}\n  turns: [{{say: pay, expect: {{calls: [pay], {expect}}}}}]")
    assert (ran.failures, ran.err) == ([None], "")
    assert {path.name for path in Path().iterdir()} == {"ruleset.yaml", "ruleset.test.yaml"}


def test_a_list_answers_successive_calls_and_retries(ruleset, run):
    ruleset(PAYING)
    ran = run("""
        - tools: {quote: [{timeout: true}, {fails: busy}, {returns: 0.10}, {returns: 2}]}
          turns: [{say: quote, expect: {reply: "0.1", calls: [quote]}}, {say: quote, expect: {reply: "2"}}]
        - tools: {quote: {fails: busy}}
          turns: [{say: quote, expect: {reason: tool_error}}]
        - tools: {quote: [{returns: 1}]}
          turns: [{say: quote}, {say: quote, expect: {status: escalated}}]
    """)
    assert ran.failures[:2] == [None, None]
    assert "more often than its mock has answers" in ran.failures[2]


@pytest.mark.parametrize("turn", ["{say: pay, expect: {status: cancelled}}", "{say: quote}"])
def test_a_call_with_no_mock_fails_whatever_the_ruleset_makes_of_it(ruleset, run, turn):
    ruleset(PAYING)
    (failure,) = run(f"- turns: [{turn}, {{say: hi, expect: {{status: escalated}}}}]").failures
    assert failure.count("has no mock") == 1


def test_a_mock_must_fit_its_contract_even_if_it_is_not_used(ruleset, run):
    ruleset(PAYING)
    ran = run("- turns: [{say: hi, expect: {status: escalated}}]\n  tools: {pay: {returns: {id: 7}}}")
    (test,) = ran.json["tests"]
    assert test["line"] == 3
    assert 'The result\'s "id" does not fit' in test["failure"]


def test_an_answer_can_be_for_certain_arguments(shop, run):
    test = """
        - now: 2027-03-02T09:00
          user: u1
          fields: {reason: damaged}
          tools: {book_pickup: [{with: {order_id: B2345}, fails: full}, {with: {order_id: A1234}, returns: 1}]}
          turns: [{say: return A1234}, {say: yes, expect: {status: resolved}}]
    """
    assert run(test).failures == [None]
    assert 'fit no "with"' in run(test.replace("order_id: A1234", "order_id: C3456")).failures[0]


def test_a_lookup_can_be_mocked_too(shop, run):
    ran = run("- {tools: {find_order: {fails: not_found}}, turns: [{say: return A1234, expect: {reason: tool_error}}]}")
    assert ran.failures == [None]


def test_signatures_stand_in_for_absent_plugins(shop, write):
    signatures = {name: tool.signature for name, tool in ruleloop.load(".").tools.items()}
    rules = compile_ruleset(Folder("."), "ruleset.yaml", Registry(), signatures)
    assert not any(tool.action for tool in rules.tools.values())
    write(
        "ruleset.test.yaml",
        """
        tests:
          - user: u1
            tools: {book_pickup: {returns: 1}}
            turns: [{say: return A1234}, {say: damaged}, {say: yes, expect: {reply: Pickup booked.}}]
        """,
    )
    trials = read_trials(rules, Folder("."), "ruleset.test.yaml", datetime(2027, 3, 2, tzinfo=UTC))
    assert [result.failure for result in run_trials(rules, trials)] == [None]


def test_the_clock_moves_only_when_told_to(ruleset, run):
    ruleset(WAITING)
    ran = run("""
        - turns:
            - {say: remind, expect: {status: waiting, reason: timer, reply: ""}}
            - {after: 59m, expect: {status: waiting, reply: ""}}
            - {after: 1m, expect: {reply: one}}
            - {after: 1h, expect: {reply: two, status: resolved}}
        - now: 2027-03-02T09:00:00.123457
          turns: [{say: remind}, {after: 2h, expect: {reply: "one\\ntwo", status: resolved}}]
        - now: 2027-03-02T09:00
          turns: [{say: remind}, {now: 2027-03-02T12:00, expect: {reply: one, status: waiting}}]
        - turns: [{say: deliver}, {after: 1d, event: arrived, data: {place: door}, expect: {reply: At door}}]
        - turns: [{say: deliver}, {after: 2d, expect: {reply: lost}}]
        - now: 2027-03-28T01:00
          turns: [{say: time, after: 2h, expect: {reply_contains: "04:00"}}]
        - now: 2027-03-02T09:00
          timezone: Asia/Shanghai
          turns: [{say: time, timezone: UTC, expect: {reply_contains: "01:00"}}]
    """)
    assert ran.failures == [None] * 7


def test_endless_waits_are_cut_short(ruleset, run, monkeypatch):
    monkeypatch.setattr("ruleloop.limits.TEST_TIMERS", 20)
    ruleset(WAITING)
    (failure,) = run("- turns: [{say: tick}, {after: 30d, expect: {status: waiting}}]").failures
    assert "More than 20 waits" in failure


def test_tests_share_no_breaker_or_cache(ruleset, run):
    ruleset("""
        tools: {get: {action: http, config: {method: GET, url: "https://a.example"}, repeatable: true, cache: 1h}}
        routes: [{name: a, keywords: [a], do: [{call: get, into: got}, reply: "{got}"]}]
        breakers: [{name: rate, count: messages, per: all, threshold: 3, within: 1m, cooldown: 1m, then: block}]
    """)
    test = "- {tools: {get: [returns: N]}, turns: [{say: a, expect: {reply: 'N'}}, {say: a, expect: {calls: []}}]}\n"
    assert run("".join(test.replace("N", number) for number in "123")).failures == [None] * 3
