import json
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

import ruleloop
from ruleloop.authoring.trials import mutation
from ruleloop.authoring.trials.mutants import mutants_of
from ruleloop.language import DATE, DATETIME, NUMBER, STRING, compile_condition

FIELDS = "fields: {n: number, m: integer, tier: [basic, vip], since: datetime}\n"


def table(*rules, rest="otherwise: 0"):
    written = ", ".join(f"{{when: '{when}', then: {then}}}" for when, then in rules)
    return f"{FIELDS}knowledge: {{t: {{rules: [{written}], {rest}}}}}"


def decides(fields, value, now=None):
    test = {"decide": "t", "fields": fields, "expect": {"value": value}} | ({"now": now} if now else {})
    return f"- {json.dumps(test)}\n"


def gaps(ran):
    return {gap["becomes"]: gap["fields"] for gap in ran.json["mutants"]["unnoticed"]}


@pytest.mark.parametrize(
    ("condition", "mutants"),
    [
        ("n >= 100", ["n > 100", "n >= 99"]),
        ("n > 9.99", ["n >= 9.99", "n > 10"]),
        ("-1 < n", ["-1 <= n", "0 < n"]),
        ("n BETWEEN 1 AND 5", ["1 < n", "0 <= n", "n < 5", "n <= 6"]),
        ("n ≥ n * 2", ["n > n * 2"]),
        ("now() - days(7) <= at", ["now() - days(7) < at", "now() - days(8) <= at"]),
        ("day < 2027-03-01", ["day <= 2027-03-01", "day < 2027-02-28"]),
        ('s = "a" OR s NOT IN ("b") OR s IS NULL', ['s != "a"', 's IN ("b")', "s IS NOT NULL"]),
    ],
)
def test_the_mutants_of_a_condition(condition, mutants):
    original = compile_condition(condition, {"n": NUMBER, "s": STRING, "at": DATETIME, "day": DATE}, UTC)
    assert [mutant.becomes for mutant in mutants_of(original)] == mutants


def test_a_gap_comes_with_facts_and_closes_when_they_are_tested(ruleset, run):
    ruleset(table(("n >= 100", 1)))
    tests = decides({"n": 500}, 1) + decides({"n": 5}, 0)
    assert gaps(run(tests, "--mutate")) == {"n > 100": {"n": 100}, "n >= 99": {"n": 99}}
    assert [run(tests, "--mutate", *more).status for more in ((), ("--strict",))] == [0, 1]
    assert "fields: {n: 100}. That gives 1, and would give 0." in run(tests, "--mutate", format="text").out
    assert gaps(run(decides({"n": 100}, 1) + decides({"n": 99}, 0), "--mutate")) == {}


@pytest.mark.parametrize(
    "rules",
    [
        table(("n <= 10", 1), ("n > 10", 2), ("n > 5", 3)),
        table(("n <= 10", 1), ("n < 0", 1), ("n > 10", 2), rest="hit: unique"),
    ],
)
def test_mutants_that_change_no_answer_are_not_gaps(ruleset, run, rules):
    ruleset(rules)
    ran = run(decides({"n": 10}, 1) + decides({"n": 11}, 2), "--mutate")
    assert gaps(ran) == {}
    assert len(ran.json["mutants"]["no_facts_found"]) >= 2


def test_a_rule_that_gives_the_default_matters_where_it_overrules_another(ruleset, run):
    ruleset(table(("n > 10", 0), ('tier = "vip"', 1)))
    assert gaps(run(decides({"n": 1, "tier": "vip"}, 1), "--mutate"))["n >= 10"] == {"n": 10, "tier": "vip"}


def test_a_test_that_reaches_the_boundary_but_expects_too_little_is_the_example(ruleset, run):
    ruleset(table(("n >= 100", 1)))
    assert gaps(run("- {decide: t, fields: {n: 99.5}, expect: {status: decided}}", "--mutate"))["n >= 99"] == {
        "n": 99.5
    }


@pytest.mark.parametrize("hit", ["first", "unique", "all", "sum", "max", "count"])
def test_it_agrees_with_loading_each_mutant_and_its_facts_close_every_gap(ruleset, run, hit):
    dice = Random(hit)
    parts = [f"{name} {sign} {limit}" for name in "nm" for sign in ("<", "<=", ">", ">=") for limit in (2, 5)]
    rules = [(" AND ".join(dice.sample(parts, 2)), dice.randint(1, 3)) for _ in range(6)]
    ruleset(table(*rules, rest=f"hit: {hit}"))
    source, original = Path("ruleset.yaml").read_text(), ruleloop.load(".")

    def answers(loaded, samples):
        return [{"status": (got := loaded.decide("t", facts)).status, "value": got.value} for facts in samples]

    def tests(samples):
        pairs = zip(samples, answers(original, samples), strict=True)
        return "\n".join(f"- {json.dumps({'decide': 't', 'fields': facts, 'expect': got})}" for facts, got in pairs)

    samples = [{"n": dice.randint(0, 7), "m": dice.randint(0, 7)} for _ in range(5)]
    everywhere = [{"n": n / 2, "m": m} for n in range(16) for m in range(8)]
    found = run(tests(samples), "--mutate").json["mutants"]
    noticed = harmless = 0
    for position, rule in enumerate(original.tables["t"].rules):
        for mutant in mutants_of(rule.when):
            changed = (rule.when.text.replace(mutant.was, mutant.becomes), rules[position][1])
            ruleset(table(*rules[:position], changed, *rules[position + 1 :], rest=f"hit: {hit}"))
            mutated = ruleloop.load(".")
            noticed += answers(mutated, samples) != answers(original, samples)
            harmless += answers(mutated, everywhere) == answers(original, everywhere)
    assert (found["noticed"], len(found["no_facts_found"])) == (noticed, harmless)
    Path("ruleset.yaml").write_text(source)
    assert found["unnoticed"]
    assert gaps(run(tests([*samples, *(gap["fields"] for gap in found["unnoticed"])]), "--mutate")) == {}


def test_a_gap_that_depends_on_the_clock_says_the_time(ruleset, run):
    ruleset(table(("now() <= since + days(7)", 1)))
    tests = decides({"since": "2027-01-01"}, 1, "2027-01-02")
    found = run(tests, "--mutate").json["mutants"]["unnoticed"]
    assert [gap["becomes"] for gap in found] == ["now() < since + days(7)", "now() <= since + days(8)"]
    assert all(datetime.fromisoformat(gap["now"]) for gap in found)
    tests += "".join(decides(gap["fields"], int(gap["gives"]), gap["now"]) for gap in found)
    assert gaps(run(tests, "--mutate")) == {}


def test_a_boundary_among_the_items_of_a_list(ruleset, run):
    ruleset(table(("any(x.price > 100 for x in items)", 1)).replace("{n: number", "{items: array"))
    assert gaps(run(decides({"items": [{"price": 5}]}, 0), "--mutate")) == {
        "x.price >= 100": {"items": [{"price": 100}]},
        "x.price > 101": {"items": [{"price": 101}]},
    }


STEPS = """
fields: {n: integer, m: integer, round: {type: integer, default: 0}}
knowledge: {fee: {rules: [{when: m > 0, then: 20}], otherwise: 0}}
tools:
  pay:
    action: http
    config: {method: POST, url: "https://bank.example"}
    parameters: {type: object, properties: {amount: {type: integer}}}
    requires: args.amount <= 50
routes:
  - name: a
    keywords: [a]
    when: n >= 10
    do:
      - {if: n > 3, then: [reply: sure]}
      - {decide: fee, into: fee}
      - {if: fee > 5, then: [reply: fee]}
      - {while: round < 2, do: [set: {round: "{round + 1}"}, reply: again]}
      - {call: pay, with: {amount: "{n}"}}
"""


def test_conditions_of_routes_steps_and_tools(ruleset, run):
    ruleset(STEPS)
    test = """
        - tools: {pay: {returns: 1}}
          turns: [{say: a, fields: {n: 10, m: 1}, expect: {reply: "sure\\nfee\\nagain\\nagain"}}]
    """
    assert gaps(run(test, "--mutate")) == {
        "m >= 0": {"m": 0},
        "n >= 9": {"n": 9},
        "args.amount < 50": {"args.amount": 50},
        "args.amount <= 51": {"args.amount": 51},
    }


def test_only_tests_that_a_mutant_could_affect_run_again(ruleset, run, monkeypatch):
    ruleset(table(*((f"m <= {limit}", limit) for limit in range(1, 41))))
    reruns, passes = [], mutation.passes
    monkeypatch.setattr(mutation, "passes", lambda *given: reruns.append(1) or passes(*given))
    mutants = run("".join(decides({"m": m}, m) for m in range(1, 41)), "--mutate").json["mutants"]
    assert len(reruns) == mutants["noticed"] == 79


def test_nothing_is_mutated_while_a_test_fails(ruleset, run):
    ruleset(table(("n >= 100", 1)))
    ran = run(decides({"n": 100}, 2), "--mutate")
    assert (ran.status, "mutants" in ran.json) == (1, False)
    assert "all pass" in ran.err


def test_what_no_test_can_send_is_not_offered_as_fields(shop, run):
    out = run("- {scan: hi, expect: {blocked: false}}", "--mutate", format="text").out
    assert 'a conversation that comes here with {tier: "vip", message.tags: ["urgent"]}' in out
    assert "Test it with fields: {region" in out
