from itertools import product
from random import Random

import pytest

from ruleloop.rules.policies import POLICIES
from table_kit import load_table, load_tables, table

ALL = {"a": True, "b": True, "c": True}
NONE = dict.fromkeys(ALL, False)


@pytest.mark.parametrize(
    ("hit", "value", "matched"),
    [
        ("first", 0.2, 1),
        ("all", [0.2, 0.1, 0.2], 3),
        ("sum", 0.5, 3),
        ("min", 0.1, 3),
        ("max", 0.2, 3),
        ("count", 3, 3),
    ],
)
def test_each_policy_combines_the_matches(hit, value, matched):
    decision = load_table(("a", 0.2), ("b", 0.1), ("NOT a", 9), ("c", 0.2), hit=hit).decide("t", ALL)
    names = ["rule 1", "rule 2", "rule 4"][:matched]
    assert decision.to_json() == {"status": "decided", "value": value, "rules": names, "missing": []}


@pytest.mark.parametrize("hit", POLICIES)
def test_when_nothing_matches(hit):
    assert load_table(("a", 1), hit=hit).decide("t", NONE).status == "no_match"
    decision = load_table(("a", 1), hit=hit, otherwise=7).decide("t", NONE)
    assert (decision.status, decision.value, decision.rules) == ("decided", 7, [])


@pytest.mark.parametrize("hit", POLICIES)
def test_missing_is_never_otherwise(hit):
    rules = load_table(("n < 50", 1), hit=hit, otherwise=7)
    for facts in ({}, {"n": None}):
        assert rules.decide("t", facts).to_json() == {
            "status": "undecided",
            "value": None,
            "rules": [],
            "missing": ["n"],
        }
    assert rules.decide("t", {"n": 0}).rules == ["rule 1"]


def test_unique_rules_must_agree():
    rules = load_table(("a", {"ok": 1}), ("b", {"ok": 1.0}), ("c", {"ok": True}), hit="unique")
    assert rules.decide("t", ALL | {"c": False}).rules == ["rule 1", "rule 2"]
    clash = rules.decide("t", {"a": True, "c": True})
    assert (clash.status, clash.rules) == ("error", ["rule 1", "rule 3"])
    assert '"rule 1" gives {ok: 1} and "rule 3" gives {ok: true}' in clash.error


def test_only_a_considered_error_counts():
    rules = [("a", 1), ("1 / n > 1", 2)]
    assert load_table(*rules).decide("t", {"a": True, "n": 0}).value == 1
    for facts, hit in (({"n": 0}, "first"), ({"a": True, "n": 0}, "max")):
        decision = load_table(*rules, hit=hit, otherwise=0).decide("t", facts)
        assert (decision.status, decision.value) == ("error", None)
        assert "rule 2" in decision.error
        assert "zero" in decision.error


def test_only_fields_that_matter_are_missing():
    assert load_table(("a", "no"), ("b", "yes"), ("c", "yes")).decide("t", {"c": True}).missing == ["a"]
    assert load_table(("a", "yes"), ("b", "no"), ("c", "yes")).decide("t", {"c": True}).missing == ["a", "b"]
    assert load_table(("a", 9), ("b", 1), ("c", 5), hit="max").decide("t", {"c": True}).missing == ["a"]
    assert load_table(("a AND n > 1 OR b AND s = 'x'", 1)).decide("t", {"a": False}).missing == ["b", "s"]


def test_then_may_compute():
    rules = load_table(("a", {"fee": "{n * 0.1}", "note": "For {n}"}), otherwise="{1 / n}")
    assert rules.decide("t", {"a": True, "n": 3}).value == {"fee": 0.3, "note": "For 3"}
    lacking = rules.decide("t", {"a": True})
    assert (lacking.status, lacking.missing) == ("undecided", ["n"])
    assert "otherwise" in rules.decide("t", {"a": False, "n": 0}).error
    assert rules.decide("t", {"n": 0}).missing == ["a"]


def test_an_untyped_value_is_checked_when_it_is_summed():
    rules = load_table(("true", "{o.k}"), hit="sum", fields={"o": "object"})
    assert rules.decide("t", {"o": {"k": 2}}).value == 2
    assert "needs a number" in rules.decide("t", {"o": {"k": "2"}}).error


def test_the_earliest_date():
    rules = load_table(("a", "{date(2027, 3, 2)}"), ("b", "{date(2027, 1, 5)}"), hit="min")
    assert rules.decide("t", ALL).value == "2027-01-05"


def test_it_is_undecided_just_when_some_values_of_the_missing_fields_would_change_it():
    dice = Random(1)
    for _ in range(30):
        rules = [(name, dice.choice([0, 1, 2])) for name in ALL]
        otherwise = dice.choice([{}, {"otherwise": 0}, {"otherwise": 1}, {"otherwise": [1]}][: dice.choice([3, 4])])
        ruleset = load_tables({hit: table(*rules, hit=hit, **otherwise) for hit in POLICIES})
        for hit, truths in product(POLICIES, product([True, False, None], repeat=3)):
            worlds = product(*([True, False] if truth is None else [truth] for truth in truths))
            decisions = [ruleset.decide(hit, dict(zip(ALL, world, strict=True))) for world in worlds]
            answers = {(decision.status, str(decision.value)) for decision in decisions}
            decision = ruleset.decide(hit, dict(zip(ALL, truths, strict=True)))
            expected = answers.pop() if len(answers) == 1 else ("undecided", "None")
            assert (decision.status, str(decision.value)) == expected, (hit, rules, otherwise, truths)
