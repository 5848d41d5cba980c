import ast
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleloop import ProblemError
from ruleloop.language import EvaluationError, compile_expression, path_of, span, to_plain, to_text
from ruleloop.language.functions import FUNCTIONS


@pytest.mark.parametrize(
    ("text", "code", "marked", "hint"),
    [
        ('s == "a" or "b"', "not-a-condition", '"b"', "IN"),
        ("s", "not-a-condition", "s", "IS NOT NULL"),
        ('count([n, m], "1") > 0', "wrong-type", '"1"', ""),
        ("count(items) > 0", "wrong-arguments", "count(items)", "len(list)"),
        ("n > 10,000", "bad-number", "000", "without commas"),
        ("n > 10,500", "bad-syntax", ",", "without commas"),
        ("n > 1 & n < 3", "bad-syntax", "&", "AND"),
        ("n => 1", "bad-syntax", "=>", ">="),
        ("n > 15%", "bad-syntax", "%", "0.15"),
        ("n > 7d", "bad-syntax", "d", "days(7)"),
        ("n > 1e200000", "bad-number", "1e200000", "too large"),
        ("9 ** 9999999 > 1", "bad-syntax", "**", "Multiply"),
        ('"%200000000d" % 1 = s', "wrong-type", '"%200000000d" % 1', "number(x)"),
        ("order.clear()", "bad-syntax", "(", "only be read"),
        ("rand() > 1", "unknown-function", "rand", "round"),
        ("a\nb", "bad-syntax", "b", "AND"),
        ("a; b", "bad-syntax", ";", "AND"),
        ("a # why", "bad-syntax", "#", "comment"),
        ("(a", "bad-syntax", "a", "bracket"),
        ('s = "x', "unclosed-quote", '"x', "quote"),
        (" ", "empty-condition", " ", "comparison"),
        ("a OR tier == gold", "unknown-field", "gold", 'quote it: "gold"'),
        ("ordr.total > 1", "unknown-field", "ordr.total", '"order.total"'),
        ("order.totl > 1", "unknown-field", "order.totl", '"order.total"'),
        ("any(x.prise > 1 for x in items)", "unknown-field", "x.prise", '"x.price"'),
        ("金额>1且等集=1", "unknown-field", "等集", "fields"),
        ('tier == "glod"', "unknown-choice", '"glod"', '"gold"'),
        ('tier NOT IN ("basic", "glod")', "unknown-choice", '"glod"', '"gold"'),
        ('"urgnt" IN tags', "unknown-choice", '"urgnt"', '"urgent"'),
        ('source(n) = "usr"', "unknown-choice", '"usr"', '"user"'),
        ('n == "100"', "wrong-type", '"100"', "without quotes"),
        ("a = 1", "wrong-type", "1", "TRUE"),
        ('tags = "urgent"', "wrong-type", '"urgent"', "IN"),
        ("now() - at > 7", "wrong-type", "7", "days(7)"),
        ("at + 7 > now()", "wrong-type", "at + 7", "days(7)"),
        ("sum(items) > 1", "wrong-type", "sum(items)", "x.price"),
        ("n = NULL", "null-comparison", "NULL", "IS NULL"),
        ("n != None", "null-comparison", "None", "IS NULL"),
        ("day > 2024-02-30", "bad-date", "2024-02-30", "no such day"),
        ("day > 01/02/2027", "bad-date", "01/02/2027", "year first"),
        ('day > "soon"', "bad-date", '"soon"', "2027-03-02"),
        ("len(s, s) > 1", "wrong-arguments", "len(s, s)", "len(list)"),
        ('source("n") IS NULL', "wrong-arguments", 'source("n")', "without quotes"),
        ('matches(s, "(?=a)")', "unsupported-pattern", '"(?=a)"', "surrounding text"),
        ('tier IN "vip, basic"', "wrong-type", '"vip, basic"', "brackets"),
        ("n IN (1,500, 2,500)", "bad-number", "1,500", "without the comma"),
        ("max(n, 1,250.5) > 1", "bad-number", "1,250.5", "without the comma"),
        ("n > 1万", "bad-syntax", "万", "in full"),
        ("n > 5k", "bad-syntax", "k", "in full"),
        ("n 大于 5", "bad-syntax", "大于", ">="),
        ("n > 1 和 n < 5", "bad-syntax", "和", "且"),
        ("n > 1 AND < 5", "bad-syntax", "<", "both sides"),
        ("now() - at > 7 days", "bad-syntax", "days", "days(7)"),
        ("n > 1 / 0", "bad-value", "1 / 0", "zero"),
    ],
)
def test_refused_with_a_hint(condition, text, code, marked, hint):
    with pytest.raises(ProblemError) as refusal:
        condition(text)
    [problem] = refusal.value.problems
    assert (problem.code, text[problem.start : problem.end]) == (code, marked)
    assert hint in problem.hint


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("(" * 5000 + "a" + ")" * 5000, "too-deep"),
        ("NOT " * 4000 + "a", "too-deep"),
        ("+".join("n" * 1000) + " > 1", "too-deep"),
        ("data" + ".x" * 9000, "too-deep"),
        ("any(a" + " for x in list" * 1000 + ")", "too-deep"),
        ("n > " + "9" * 10_000, "bad-number"),
        ("a OR " * 5000 + "a", "too-long"),
    ],
    ids=lambda text: text[:12],
)
def test_limits(condition, text, code):
    with pytest.raises(ProblemError) as refusal:
        condition(text)
    assert [problem.code for problem in refusal.value.problems] == [code]


def test_all_problems_come_at_once(condition):
    with pytest.raises(ProblemError) as refusal:
        condition('nn > 1 AND tier = "glod" AND s > 1')
    assert [problem.code for problem in refusal.value.problems] == ["unknown-field", "unknown-choice", "wrong-type"]


def test_the_tree_is_canonical(condition):
    text = 'order["total"] BETWEEN -1 AND (m) AND (day IN ("2024-10-15") AND s IS NULL)'
    compiled = condition(text)
    between, within, _ = compiled.tree.values
    assert (between.left.value, [type(op) for op in between.ops]) == (-1, [ast.LtE, ast.LtE])
    assert path_of(between.comparators[0]) == "order.total"
    assert text[slice(*span(between))] == 'order["total"] BETWEEN -1 AND (m)'
    assert [member.value for member in within.comparators[0].elts] == [date(2024, 10, 15)]
    assert (compiled.reads, compiled.null_tested) == (("order.total", "m", "day", "s"), {"s"})


VALUES = st.recursive(
    st.sampled_from(
        [
            "n",
            "s",
            "a",
            "day",
            "at",
            "tier",
            "items",
            "list",
            "order",
            "data.x",
            "data.y",
            "x",
            "0",
            "1.5",
            "1e300",
            '"a"',
            '"2027-01-01"',
            "9999-12-31",
            "days(1)",
            "null",
            "[]",
        ]
    ),
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format, inner, st.sampled_from([*"+-*/%=<", "in", "not in", "and", "or", "< n <"]), inner
        ),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), st.lists(inner, max_size=3).map(", ".join)),
        st.builds(
            str.format,
            st.sampled_from(
                [
                    "(-{})",
                    "(not {})",
                    "{}.price",
                    "({} is null)",
                    "{}[{}]",
                    "[{}, {}]",
                    "[{} for x in {}]",
                    "({} if a else {})",
                ]
            ),
            inner,
            inner,
        ),
    ),
    max_leaves=5,
)
UNTYPED = st.sampled_from([None, True, 0, -2.5, 1e300, "", "2027-01-01", date.min, [], [1, None, "a"], {"price": 1}])


@settings(max_examples=400)
@given(VALUES | st.text("n1 .,-()[]\"'“且非<=\\r{\ud800²", max_size=12), UNTYPED, UNTYPED)
def test_nothing_gives_a_traceback(scope, env, fitted, text, x, y):
    facts = fitted(
        {"n": 2, "s": "a", "at": "9999-12-31T23:00", "items": [{}], "list": [x, y], "data": {"x": x, "y": y}}
    )
    try:
        expression = compile_expression(text, scope, env.zone)
    except ProblemError as refusal:
        problems = refusal.problems
    else:
        problems = ()
        assert expression.explain(facts, env)
        with suppress(EvaluationError):
            value = expression.evaluate(facts, env)
            to_text(value), to_plain(value)
    assert all(problem.hint and 0 <= problem.start < problem.end <= max(1, len(text)) for problem in problems)
