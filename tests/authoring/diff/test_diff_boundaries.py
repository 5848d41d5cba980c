import asyncio
from itertools import product
from random import Random

import pytest

from ruleloop.authoring.diff import Inputs, compare, load_sides
from ruleloop.registry import Registry

TIERS = ["basic", "gold", "vip"]


def written(rules, *, hit="first", otherwise=0, default="basic", limit=3, name="fees"):
    lines = "".join(f"      - {{when: '{when}', then: {then}}}\n" for when, then in rules)
    return f"""ruleloop: 1
fields:
  tier: {{type: {TIERS}, default: {default}}}
  limit: {{type: integer, value: {limit}}}
  a: integer
  b: integer
knowledge:
  {name}:
    hit: {hit}
    otherwise: {otherwise}
    rules:
{lines}"""


@pytest.fixture
def changes(tmp_path):
    """The changes found, each of whose examples is run again here, with both rulesets."""

    def run(old, new):
        for name, text in (("old.yaml", old), ("new.yaml", new)):
            (tmp_path / name).write_text(text)
        sides = load_sides(str(tmp_path / "old.yaml"), str(tmp_path / "new.yaml"), Registry())
        comparison = asyncio.run(compare(*sides, Inputs(), 3))
        groups = {str(cause): group for tally in comparison.tallies for cause, group in tally.changes.items()}
        for example in (example for group in groups.values() for example in group.examples):
            if all("fees" in side.rules.tables for side in sides):
                was, now = (side.rules.decide("fees", example.given.data).to_json() for side in sides)
                assert (was, now) == (example.old.data, example.new.data)
                assert repr(was | {"rules": []}) != repr(now | {"rules": []})
        return groups, [side.rules for side in sides]

    return run


RULES = [('tier = "vip" AND a > 2', 1), ("a >= 4 AND b < limit", 2), ("a * 2 + b > 20", 3)]


@pytest.mark.parametrize(
    "new",
    [
        written([('tier = "vip" AND a > 3', 1), *RULES[1:]]),
        written([*RULES[:2], ("a * 2 + b >= 20", 3)]),
        written([*RULES[:2], (RULES[2][0], 4)]),
        written([*RULES[:2], (RULES[2][0], '"{a}"')]),
        written([(RULES[0][0], "true"), *RULES[1:]]),
        written(RULES, otherwise=9),
        written(RULES, default="vip"),
        written(RULES, limit=4),
        written(RULES, hit="unique"),
        written(RULES, hit="max"),
        written([RULES[0], RULES[2], RULES[1]]),
        written(RULES[1:]),
        written([*RULES, ("b = 77", 5)]),
        written(RULES, name="charges"),
    ],
    ids=range(14),
)
def test_each_kind_of_edit_has_an_example(changes, new):
    assert changes(written(RULES), new)[0]


def test_a_row_put_in_above_does_not_blame_those_below(changes):
    groups, _ = changes(written(RULES, hit="sum"), written([("b = 1", 7), *RULES], hit="sum"))
    assert {cause.partition(" -> ")[2] for cause in groups} == {"rule 1"}


def test_a_long_table_shows_an_edit_that_other_rules_mostly_hide(changes):
    rules = [(f"a = {number} AND b < 5", number) for number in range(400)]
    old, new = (written([*rules, (f"a = 399 AND b < {top}", -1)]) for top in (6, 7))
    assert list(changes(old, new)[0]) == ["table fees: otherwise -> rule 401"]


def random_rule(dice):
    tests = [f"{name} {dice.choice(['<', '<=', '>', '=', '!='])} {dice.randrange(5)}" for name in "aab"]
    tests = dice.sample([*tests, f'tier = "{dice.choice(TIERS)}"'], dice.randint(1, 3))
    return dice.choice([" AND ", " AND ", " OR "]).join(tests), dice.randrange(4)


@pytest.mark.parametrize("seed", range(60))
def test_a_difference_that_trying_everything_finds_is_found(changes, seed):
    dice = Random(seed)
    rules = [random_rule(dice) for _ in range(dice.randint(2, 7))]
    settings = {"hit": dice.choice(["first", "first", "unique", "sum", "min"])}
    edited, others, at = list(rules), dict(settings), dice.randrange(len(rules))
    match seed % 6:
        case 0:
            number = next((digit for digit in rules[at][0] if digit.isdigit()), "0")
            edited[at] = rules[at][0].replace(number, str(int(number) + 1), 1), rules[at][1]
        case 1:
            edited[at] = rules[at][0], 9
        case 2:
            edited.insert(dice.randrange(len(rules)), edited.pop(at))
        case 3:
            edited[at] = random_rule(dice)
        case 4:
            others |= dice.choice([{"hit": "max"}, {"otherwise": 9}, {"default": "vip"}])
        case 5:
            del edited[at]
    groups, (old, new) = changes(written(rules, **settings), written(edited, **others))

    def answer(ruleset, tier, a, b):
        decision = ruleset.decide("fees", {"tier": tier, "a": a, "b": b})
        return decision.status, decision.value

    everything = product([*TIERS, None], range(-1, 8), range(-1, 8))
    assert bool(groups) >= any(answer(old, *facts) != answer(new, *facts) for facts in everything)
