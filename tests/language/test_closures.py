"""Closures against the evaluator, on random expressions over values of every kind."""

from collections import Counter
from datetime import date
from decimal import Decimal
from random import Random

import pytest

from ruleloop.diagnostics import ProblemError
from ruleloop.language import ANY, NUMBER, EvaluationError, compile_condition, compile_expression

# A stored value may be of another kind than its field, if the ruleset has changed since.
SCOPE = {"x": ANY, "y": ANY, "n": NUMBER}
VALUES = [None, True, False, 0, 1, Decimal("1.0"), Decimal("0.5"), "", "k", "2027-03-02", date(2027, 3, 2)]
VALUES += [[], [1, None], ["k", 1], [{"k": 1}], {"k": True}, {"k": [0], "1": 2}, {"k": None}]
LEAVES = ["x", "x", "y", "y", "n", "x.k", "0", "1", "-1", '"k"', "true", "[1, 2]"]
FORMS = ["{} + {}", "{} / {}", "{} % {}", "-{}", "{}[{}]", "{}.k", "{} if {} else {}", "len({})", "text({})"]
FORMS += ["round({}, {})", "{} = {}", "{} < {}", "{} <= {} < {}", "{} IN {}", "{} NOT IN {}", "{} IS NULL"]
FORMS += ["NOT {}", "{} AND {}", "{} OR {}", "{} = {} != {}"]


def expression(dice, depth):
    if not depth:
        return dice.choice(LEAVES)
    return f"({dice.choice(FORMS).format(*(expression(dice, dice.randrange(depth)) for _ in range(3)))})"


def outcome(evaluate, facts, env):
    try:
        value = evaluate(facts, env)
    except EvaluationError as error:
        value = error
    return type(value).__name__, repr(value)


class CountedFacts(dict):
    reads = 0

    def get(self, name):
        self.reads += 1
        return self[name]


@pytest.mark.parametrize("form", ["(1 if 0 < {} < 3 else 2)", "(1 if {} BETWEEN 0 AND 3 else 2)"])
def test_a_chain_within_chains_is_worked_out_once(env, form):
    text, facts = "n", CountedFacts(n=1)
    for _ in range(12):
        text = form.format(text)
    assert compile_expression(text, SCOPE, env.zone).closure(facts, env) == 1
    assert facts.reads == 1


def test_closures_agree_with_the_evaluator(env):
    dice, kinds = Random(1), Counter()
    for _ in range(1500):
        text = expression(dice, dice.randrange(4))
        try:
            compiled = dice.choice([compile_condition, compile_expression])(text, SCOPE, env.zone)
        except ProblemError:
            continue
        for _ in range(30 if compiled.closure else 0):
            facts = {name: dice.choice(VALUES) for name in SCOPE}
            expected = outcome(compiled.interpret, facts, env)
            assert outcome(compiled.evaluate, facts, env) == expected, (text, facts)
            kinds[expected[0]] += 1
    assert min(kinds[kind] for kind in ("bool", "int", "Decimal", "str", "list", "Unknown", "EvaluationError")) > 50
