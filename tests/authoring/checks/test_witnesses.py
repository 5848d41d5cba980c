"""The search is held to trying every value, on tables small enough for that."""

from datetime import timedelta
from itertools import product
from random import Random

import pytest

import ruleloop
from ruleloop.authoring.checks import find_warnings
from ruleloop.authoring.checks.lints import unreachable_rule
from ruleloop.authoring.witnesses import CLOCK, boundary_facts, find_facts

TIERS = ["basic", "gold", "vip"]
FIELDS = f"""
  tier: {{type: {TIERS}}}
  a: integer
  b: integer
  price: number
  name: string
  day: date
  tags: array
  order.at: datetime
"""
COMPLETE = [{"tier": tier, "a": a, "b": b} for tier, a, b in product(TIERS, range(-1, 5), range(-1, 5))]
INCOMPLETE = [facts | {name: None} for facts in COMPLETE for name in facts]


@pytest.fixture
def load(tmp_path):
    """A table `t` of the conditions, with an answer each, and a table `each` that lists those that hold."""

    def load(conditions, hit="first"):
        rules = "".join(f"      - {{when: '{when}', then: {at}}}\n" for at, when in enumerate(conditions))
        tables = (
            f"  t:\n    hit: {hit}\n    rules:\n{rules}  each:\n    hit: all\n    otherwise: []\n    rules:\n{rules}"
        )
        (tmp_path / "ruleset.yaml").write_text(f"ruleloop: 1\nfields:{FIELDS}knowledge:\n{tables}")
        return ruleloop.load(tmp_path)

    return load


def random_condition(dice):
    tests = [f"{name} {dice.choice(['<', '<=', '>', '>=', '=', '!='])} {dice.randrange(4)}" for name in "aabb"]
    tests += [f'tier = "{dice.choice(TIERS)}"', f"a IN ({dice.randrange(4)}, {dice.randrange(4)})"]
    first, *others = dice.sample(tests, dice.randint(1, 3))
    for test in others:
        first = f"{dice.choice(['', '', 'NOT '])}({first}) {dice.choice(['AND', 'AND', 'OR'])} {test}"
    return first


def findings(rules, code):
    table = rules.tables["t"]
    found = {each.place: each.witness for each in find_warnings(rules) if each.code == code}
    return {at: found[place] for at, place in [*enumerate(table.rules.places), ("t", table.place)] if place in found}


@pytest.mark.parametrize("seed", range(80))
def test_dead_rules_and_gaps_are_just_those_that_trying_everything_finds(load, seed):
    dice = Random(seed)
    count = dice.randint(2, 8)
    rules = load([random_condition(dice) for _ in range(count)])
    ever_true = {at for facts in COMPLETE for at in rules.decide("each", facts).value}
    decisions = [rules.decide("t", facts) for facts in COMPLETE + INCOMPLETE]
    hidden, gaps = findings(rules, "unreachable-rule"), findings(rules, "table-gap")

    assert set(findings(rules, "never-true")) == set(range(count)) - ever_true
    assert set(hidden) == ever_true - {decision.value for decision in decisions}
    for at, facts in hidden.items():
        assert at in rules.decide("each", facts).value[1:]
    has_gap = any(decision.status == "no_match" for decision in decisions)
    assert [rules.decide("t", facts).status for facts in gaps.values()] == ["no_match"] * has_gap


@pytest.mark.parametrize("seed", range(40))
def test_conflicts_are_just_those_that_trying_everything_finds(load, seed):
    dice = Random(seed)
    rules = load([random_condition(dice) for _ in range(dice.randint(2, 5))], "unique")
    conflicts = findings(rules, "conflicting-rules")
    assert set(conflicts) == {at for facts in COMPLETE for at in rules.decide("each", facts).value[1:]}
    assert all(rules.decide("t", facts).status == "error" for facts in conflicts.values())


@pytest.mark.parametrize("seed", range(30))
def test_deadlines_that_are_dead_or_leave_a_gap(load, seed):
    dice = Random(seed)
    forms = ["now() {} order.at + days({})", "now() - order.at {} days({})", "order.at {} now() - days({})"]
    signs = ["<", "<=", ">", ">=", "="]
    rules = load([dice.choice(forms).format(dice.choice(signs), dice.randrange(1, 4)) for _ in range(3)])
    moments = (CLOCK - timedelta(hours=hours) for hours in range(0, 100, 12))
    answers = {rules.decide("t", {"order.at": moment}, now=CLOCK).value for moment in moments}
    assert set(findings(rules, "unreachable-rule")) == {0, 1, 2} - answers
    assert bool(findings(rules, "table-gap")) == (None in answers)


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("price > 0.1", "price >= 0.11"),
        ("b = 77", "a * 2 + b > 20"),
        ("price * 3 = 59.7", "a > b"),
        ('name != "other"', 'name IN ("x", "other 2")'),
        ("len(name) > 5", "len(name) > 6"),
        ('"urgent" IN tags', '"spam" IN tags'),
        ('day > date("2027-02-27")', 'day >= date("2027-03-01")'),
        ("now() <= order.at + days(7)", "now() <= order.at + days(3)"),
        ("a IS NULL", "b IS NULL"),
    ],
)
def test_facts_make_one_condition_true_and_another_false(load, true, false):
    rules = load([true, false])
    first, second = (rule.when for rule in rules.tables["t"].rules)
    assert rules.decide("each", find_facts(rules, [first], [second]), now=CLOCK).value == [0]


def test_a_narrower_copy_is_found_where_the_search_gives_up(load, monkeypatch):
    for name in ("_OWN_EFFORT", "_POOL", "_POOL_FOR_EACH_RULE"):
        monkeypatch.setattr(unreachable_rule, name, 0)
    rules = load(["a > 1 AND b > 1", "a > 0 AND b > 2", 'a > 2 AND b > 1 AND tier = "vip"', "a > 2"])
    assert list(findings(rules, "unreachable-rule")) == [2]


def test_no_facts_are_given_where_there_are_none(load):
    rules = load(["a * 2 > 10", "a > 5"])
    first, second = (rule.when for rule in rules.tables["t"].rules)
    assert find_facts(rules, [first], [second]) is None


def test_boundaries_are_met_from_both_sides_past_the_rules_above(load):
    rules = load(['tier != "vip"', "price >= 19.99"])
    prices = {facts["price"] for facts in boundary_facts(rules, rules.tables["t"]) if facts["tier"] == "vip"}
    assert prices == {19.98, 19.99, 20}
