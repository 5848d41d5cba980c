"""The tuned path against the plain one, which evaluates each rule in turn, on random tables and facts."""

from collections import Counter
from random import Random

import pytest

from ruleloop.language import BOOLEAN, INTEGER, NUMBER, Unknown, compile_expression
from ruleloop.language.values import TIMELESS
from ruleloop.rules.fast import build_index, index, make_plans, planning
from ruleloop.rules.fast.clauses import clauses_of
from ruleloop.rules.policies import POLICIES
from table_kit import load_table, load_tables, table

FIELDS = {
    "x": "number",
    "y": "number",
    "n": "integer",
    "s": "string",
    "tier": {"type": ["basic", "gold", "vip"]},
    "flag": "boolean",
    "day": "date",
    "at": "datetime",
    "tags": "array",
    "order.total": "number",
    "extra": "object",
}
NUMBERS = [0, 1, 2, 3, -1, 0.5, 1.5, 0.1, 0.3, 10]
VALUES = {
    "x": [*NUMBERS, 1e300, 1e-300, 0.1 + 0.2, 1 / 3],
    "y": [*NUMBERS, 1e20],
    "n": [0, 1, 2, 3, 6, -3],
    "s": ["", "a", "ab", "b", "金"],
    "tier": ["basic", "gold", "vip"],
    "flag": [True, False],
    "day": ["2027-03-01", "2027-03-02", "2027-03-03"],
    "at": ["2027-03-01T23:30Z", "2027-03-02T07:30", "2027-03-02T00:00", "2027-03-03T12:00"],
    "tags": [[], ["a"], ["b", "a"], [1], ["b", None]],
    "order.total": NUMBERS,
    "extra": [{"k": value} for value in (0, 1, 1.5, 2, 1, 3, True, "a", "2027-03-02", [1], {"j": 1})] + [{}],
}
NOW = "2027-03-02T09:00"


def comparison(dice):
    pick = dice.choice
    op, within = pick(["=", "!=", "<", "<=", ">", ">="]), pick(["IN", "NOT IN"])
    number, other = pick(NUMBERS), pick(NUMBERS)
    field, second = (pick(["x", "y", "n", "n", "order.total", "extra.k"]) for _ in range(2))
    return pick(
        [
            f"{field} {op} {number}",
            f"{number} {op} {field}",
            f"{field} {within} ({number}, {other})",
            f"{field} {pick(['', 'NOT'])} BETWEEN {number} AND {other}",
            f"{number} < {field} {op} {second}",
            f"{field} {op} {second}",
            f"{field} * {number} + {second} {op} {other}",
            f"-({field} - {number}) * {second} {op} {other}",
            f"{field} / 3 * {pick([1, 3, 6])} {op} {pick([second, other])}",
            f"x * 10000000000 {op} {number}",
            f"x * n {op} {number}",
            f"x / n {op} {number}",
            f"n % 2 {op} {pick([0, 1])}",
            f"{pick([3, 7])} % {field} {op} {pick([0, 1])}",
            f"abs(y) + {number} {op} {other}",
            f's {op} "{pick(VALUES["s"])}"',
            f's {within} ("a", "金")',
            f"len(s) {op} 1",
            f'tier {within} ("{pick(VALUES["tier"])}", "{pick(VALUES["tier"])}")',
            pick(
                ["flag", "flag = false", "extra.k", "extra.k = true", 'extra.k = "a"', "extra.k.j = 1", "true", "false"]
            ),
            f"{pick(['x', 's', 'order.total', 'order', 'extra.k.j', 'x / n'])} IS {pick(['', 'NOT'])} NULL",
            f'{pick(["day", "at", "extra.k"])} {op} "{pick(VALUES["day"])}"',
            f'{pick(["day", "at"])} {op} "{pick(VALUES["at"])}"',
            f"now() - at {op} hours({pick([1.5, 9])})",
            f"{pick(['s', chr(34) + 'a' + chr(34)])} {within} tags",
            "any(t = s for t in tags)",
        ]
    )


def condition(dice, comparisons, depth):
    if not depth or dice.random() < 0.25:
        return dice.choice(comparisons)
    parts = [f"({condition(dice, comparisons, depth - 1)})" for _ in range(dice.randint(2, 3))]
    joined = dice.choice([" AND ", " AND ", " OR "]).join(parts)
    return f"NOT ({joined})" if dice.random() < 0.2 else joined


def random_tables(dice):
    comparisons = [comparison(dice) for _ in range(dice.choice([2, 5, 20]))]
    thens = dice.choice([[0, 1], [0, 1, 2.5], [1, "{n}", "{1 / n}"]])
    depth = dice.choice([0, 1, 2, 3])
    rules = [(condition(dice, comparisons, depth), dice.choice(thens)) for _ in range(dice.randint(1, 7))]
    otherwise = dice.choice([{}, {"otherwise": dice.choice(thens)}])
    return {hit: table(*rules, hit=hit, **otherwise) for hit in POLICIES}


def outcome(decision):
    return decision.status, decision.value, decision.rules, decision.missing, decision.error


@pytest.mark.parametrize("seed", range(4))
def test_the_index_agrees_with_evaluating_each_rule(seed, monkeypatch):
    if seed == 0:
        monkeypatch.setattr(planning, "_CLAUSES_IN_A_RUN", 3)
    dice, statuses = Random(seed), Counter()
    for _ in range(25):
        tables = random_tables(dice)
        rules = load_tables(tables, FIELDS, timezone="Asia/Shanghai")
        for _ in range(16):
            presence = dice.choice([1, 1, 0.9, 0.5])
            facts = {name: dice.choice(values) for name, values in VALUES.items() if dice.random() < presence}
            for hit in tables:
                tuned, plain = (rules.decide(hit, facts, now=NOW, explain=explain) for explain in (False, True))
                assert outcome(tuned) == outcome(plain), (tables[hit], facts)
                statuses[plain.status] += 1
    assert len(statuses) == 4


@pytest.mark.parametrize(
    ("when", "facts", "status"),
    [
        ("x * 19.9 = 59.7", {"x": 3}, "decided"),
        ("x + y >= 0.3", {"x": 0.1, "y": 0.2}, "decided"),
        ("x + y > 0.3", {"x": 0.1, "y": 0.2}, "no_match"),
        ("x / 3 * 3 >= x", {"x": 1}, "no_match"),
        ("x / 3 * 3 >= x", {"x": 6}, "decided"),
        ("x * 2 + y > 1", {"x": 1e40, "y": -1e40}, "decided"),
        ("x / n > 1 AND flag", {"x": 1, "n": 0, "flag": False}, "error"),
        ("flag AND x / n > 1", {"x": 1, "n": 0, "flag": False}, "no_match"),
        ("x / n > 1 OR flag", {"x": 1, "n": 0, "flag": True}, "error"),
        ("x * 10000000000 > 1 AND flag", {"x": 1e300, "flag": False}, "error"),
        ("extra.k = 1", {"extra": {"k": True}}, "error"),
        ("x > 5 AND x < 3", {}, "undecided"),
    ],
)
def test_the_index_keeps_the_fine_points(when, facts, status):
    rules = load_table((when, 1), ("y * 2 > 1000 AND false", 2), fields=FIELDS)
    assert rules.decide("t", facts).status == status


@pytest.mark.parametrize(
    "when",
    [
        "（x ＋ y）＊（n － 1）＞ 1 且 s ＝ “金”",
        "+x > 1 AND -(y) < (n)",
        "(x if flag else y) * 2 >= min(x, y, 1)",
        'order["total"] % 2 = 1 OR (extra)["k k"] IS NOT NULL',
        '("a") IN (tags) AND NOT (s) IS NULL',
        "len([t for t in tags if t != s]) = 1\n AND (at + days(1)) > now()",
    ],
)
def test_a_shared_part_is_compiled_from_its_own_text_however_it_is_spelt(when):
    rules = load_table(*[(when, 1)] * 5, fields=FIELDS, hit="count")
    facts = {"x": 2, "y": 1.5, "n": 3, "s": "金", "flag": True, "order.total": 3, "tags": ["a"], "at": NOW}
    assert rules.decide("t", facts, now=NOW).value == 5


def arithmetic(dice, depth):
    if not depth:
        return str(dice.choice(["x", "y", "n", "n", "extra.k", *NUMBERS[1:6]]))
    a, b = (arithmetic(dice, dice.randrange(depth)) for _ in range(2))
    sums = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} / 3)", f"-{a}"]
    return dice.choice([*sums, f"({a} / n)", f"({a} / (y - {b}))", f"abs({a})", f"min({a}, {b})", f"max({a}, {b})"])


def piecewise(dice):
    left = dice.choice(["{}", "{}", "{}", "round({})", "round({}, 1)", "round({}, -1)", "floor({})", "ceil({})"])
    sides = [left.format(arithmetic(dice, dice.randint(1, 3))), dice.choice([*NUMBERS, -2, arithmetic(dice, 1)])]
    return f" {dice.choice(['=', '!=', '<', '<=', '>', '>='])} ".join(map(str, dice.sample(sides, 2)))


@pytest.mark.parametrize("seed", range(2))
def test_comparisons_that_are_taken_apart_agree_with_evaluating_them(seed, monkeypatch):
    monkeypatch.setattr(index, "_FIRST_BLOCK", 1)
    dice, statuses = Random(seed), Counter()
    numbers = [*NUMBERS, -0.5, -1.5, 2.5, -2.5, 0.05, -0.05, 5, -5, 0.00001, 1e12]
    for _ in range(100):
        whens = [condition(dice, [piecewise(dice), piecewise(dice), "flag"], dice.randrange(2)) for _ in range(4)]
        rules = load_table(*((when, 1) for when in whens), fields=FIELDS, hit=dice.choice(["first", "all"]))
        for _ in range(25):
            facts = {name: dice.choice(numbers) for name in ("x", "y", "extra.k")}
            facts |= {"n": dice.choice(VALUES["n"]), "flag": dice.random() < 0.5}
            facts = {name: value for name, value in facts.items() if dice.random() < 0.95}
            tuned, plain = (rules.decide("t", facts, explain=explain) for explain in (False, True))
            assert outcome(tuned) == outcome(plain), (whens, facts)
            statuses[plain.status] += 1
    assert len(statuses) == 4


@pytest.mark.parametrize("when", ["x * {} / n > 2", "abs(x - {}) < 2", "max(x * {}, 5) > y", "round(x * {}, 2) >= 7"])
def test_a_table_of_such_comparisons_is_decided_at_a_glance(when):
    found = load_table(*((when.format(k), k) for k in range(1, 30)), fields=FIELDS, hit="all").tables["t"]
    assert found.index.glance({"x": 7, "y": 50, "n": 3}, TIMELESS)


@pytest.mark.parametrize("hit", ["first", "all"])
def test_a_remainder_in_each_rule_is_decided_at_a_glance(hit):
    found = load_table(*((f"n % {k} = 0", k) for k in range(2, 100)), fields=FIELDS, hit=hit).tables["t"]
    assert found.index.glance({"n": 77}, TIMELESS) == ((5,) if hit == "first" else (5, 9, 75))


@pytest.mark.parametrize("seed", range(2))
def test_what_alternatives_lack_is_told_as_evaluating_them_would(seed):
    dice, fields = Random(seed), dict.fromkeys("abcdef", "integer")
    forms = ["{} = 1", "{} < 1", "{} BETWEEN 1 AND 2", "1 NOT BETWEEN {} AND {}", "{} % 2 = 1", "{} IS NULL"]
    for _ in range(150):
        comparisons = [dice.choice(forms).format(*dice.sample(list(fields), 2)) for _ in range(8)]
        when = condition(dice, comparisons, dice.randint(2, 3))
        rules = load_table((when, 1), fields=fields)
        for _ in range(15):
            facts = {name: dice.randrange(3) for name in fields if dice.random() < 0.5}
            assert outcome(rules.decide("t", facts)) == outcome(rules.decide("t", facts, explain=True)), (when, facts)


def test_missing_facts_compile_no_rule_with_alternatives():
    found = load_table(*((f"n = {k} AND (flag OR x > {k})", k) for k in range(20)), fields=FIELDS).tables["t"]
    plans = make_plans(rule.when for rule in found.rules)
    scope = {"n": INTEGER, "flag": BOOLEAN, "x": NUMBER}
    built = build_index(plans, lambda text: compile_expression(text, scope, found.zone), pytest.fail, first=True)
    assert built.search({}, TIMELESS) == ((), dict.fromkeys(range(20), Unknown(("n", "flag", "x"))))


def test_spreading_a_wide_condition_stays_small():
    when = f"({' OR '.join(f'x = {k}' for k in range(300))}) AND {' AND '.join(f'y > {k}' for k in range(300))}"
    rules = load_table((when, 1), fields=FIELDS)
    assert sum(map(len, clauses_of(rules.tables["t"].rules[0].when))) < 3000
    assert [rules.decide("t", {"x": 5, "y": y}).status for y in (299, 300)] == ["no_match", "decided"]
