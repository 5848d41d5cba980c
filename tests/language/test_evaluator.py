import decimal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop.language import EvaluationError, Unknown

LINES = [{"price": 5, "new": True}, {"price": 7, "new": False}]


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ('s = "closed" and not s = "open" AnD s <> "x" and s == "closed"', {"s": "closed"}),
        ('s NOT IN ("admin") AND s IN "admin" AND s IN ("adm")', {"s": "adm"}),
        ('"urgent" IN tags AND "rude" NOT IN (tags)', {"tags": ["urgent"]}),
        ("1 < n < 3 AND n BETWEEN 2 AND 2 AND n NOT BETWEEN 3 AND 4 AND n IN (-2, 2.0,)", {"n": 2}),
        ("n < 50 AND n IS NOT NULL AND m IS NULL AND m is None AND order.total IS NULL", {"n": 0, "m": None}),
        (
            "n * 3 == 59.7 AND round(m, 2) = 2.67 AND round(-2.5) = -3 AND round(1250, -2) = 1300",
            {"n": 19.9, "m": 2.665},
        ),
        ("1 + 2 * 3 - -4 / 2 = 9 AND -7 % 3 = 2 AND -7.5 % 3 = 1.5 AND 10 - 3 - 2 = 5", {}),
        ("n + 1 - n = 1 AND n / 1 = n", {"n": 10**40 + 1}),
        (
            'data.items = 1 AND data.from = 2 AND data._id = 3 AND data["in"] = data.in',
            {"data": {"items": 1, "from": 2, "_id": 3, "in": 4}},
        ),
        (
            'list[0] = 1 AND list[-1] = "z" AND data[s] = 2 AND "k" IN data',
            {"list": [1, "z"], "data": {"k": 2}, "s": "k"},
        ),
        ("n = 1\n  AND m = 2", {"n": 1, "m": 2}),
        ("金额 ＞ 100 且 等级 ＝ “金卡”", {"金额": 101, "等级": "金卡"}),
        ('金额>100且等级="金卡"且100<金额或者非会员', {"金额": 101, "等级": "金卡"}),
        ("（金额≥１００）并且金额≤100且金额≠1且等级 IN（「金卡」、‘银，卡’）", {"金额": 100, "等级": "银，卡"}),
        ("非会员且非合并且非 会员或或有负债", {"非会员": True, "合并": False, "会员": False}),
        ("订单.加急且订单.退或换且非订单.非卖品", {"订单": {"加急": True, "退或换": True, "非卖品": False}}),
        (
            "DAYS(days) = days(2) AND Max(max, 1) = 3 AND date = date(2027, 1, 2)",
            {"days": 2, "max": 3, "date": "2027-01-02"},
        ),
        (
            r'matches(s, "^\w+\s\d{2}\.$") AND matches(s, r"[\u4e00-\u9fff]") AND NOT matches(s, "\bx")',
            {"s": "订单　１2."},
        ),
        ('NOT matches(s, "^(a+)+$")', {"s": "a" * 5000 + "!"}),
        ("s = 'it''s' AND s = 'it\\'s' AND len(\"a\\nb\") = 3", {"s": "it's"}),
        ('s = "e\u0301" AND len(s) = 1 AND s != "É" AND lower("É") = s', {"s": "é"}),
        ("sum(x.price for x in items if x.new) = 5 AND [x.price for x in items] + [1] = [5, 7, 1]", {"items": LINES}),
        ("len([x.price * y.price for x in items for y in items if x != y]) = 2", {"items": LINES}),
        (
            "all(n.new for n in items if n.price < 6) AND n = 1 AND NOT any([]) AND sum([]) = 0",
            {"items": LINES, "n": 1},
        ),
        ('keys(data) = ["k"] AND min(values(data)) = -2 AND abs(data.k) = 2', {"data": {"k": -2}}),
        ('("x" if a else s) + "y" = "xy"', {"a": True}),
        ('source(n) = "caller" AND source(m) IS NULL', {"n": 1}),
        ('day > 2024-10-15 AND day < "2024-10-17" AND day - days(1) = 2024年10月15日', {"day": "2024-10-16"}),
        ("at = 2027-03-09 AND at < today() AND at = 2027-03-09T22:00 AND hour(at) = 22", {"at": "2027-03-10T03:00Z"}),
        ("data.at < now() AND days(now() - data.at) = 1.5", {"data": {"at": "2027-03-08T21:00"}}),
        # The clocks go forward on 14 March, and back on 7 November.
        ("then - at = hours(23) AND at + hours(23) = then", {"at": "2027-03-13T12:00", "then": "2027-03-14T12:00"}),
        ("at + hours(1) > at AND at + hours(1) = 2027-11-07T06:30Z", {"at": "2027-11-07T01:30"}),
        ("count([n, 2, 2.0], 2) = 2 AND count([x.price for x in items], n) = 0", {"n": 1, "items": []}),
        ('count([day, 2024-10-17], "2024-10-16") = 1', {"day": "2024-10-16"}),
        ('fixed(n, 2) = "12.50" AND fixed(n, 0) = "13" AND fixed(100, 1) = "100.0"', {"n": 12.5}),
        ('fixed(n, 2) = "0.00" AND fixed(m, 2) = "-2.67"', {"n": -0.001, "m": -2.665}),
        ("a OR n > 1", {"n": 2}),
        ("NOT (m < n < 1)", {"n": 2}),
        ("n IN (m, 2)", {"n": 2}),
        ("any(x.price > 1 for x in items) AND NOT all(x.price > 9 for x in items)", {"items": [{}, {"price": 2}]}),
        ("NOT any(x.price > 9 for x in items if x.new)", {"items": [{"price": 2}]}),
        ("n = 0 OR 1 / n > 1", {"n": 0}),
        (" OR ".join(f"n = {number}" for number in range(1000)), {"n": 999}),
        (" + ".join(["n"] * 100) + " = 100", {"n": 1}),
    ],
    ids=lambda case: str(case)[:50],
)
def test_true(value_of, condition, env, fitted, text, facts):
    assert value_of(text, **facts) is True
    assert value_of(f"NOT ({text})", **facts) is False
    assert condition(text).explain(fitted(facts), env)


@pytest.mark.parametrize(
    ("text", "facts", "missing"),
    [
        ("n < 50", {}, "n"),
        ("n < 50", {"n": None}, "n"),
        ("NOT n IN (1, 2)", {}, "n"),
        ("n BETWEEN m AND count", {}, "n m count"),
        ("(a AND n > 1) OR b", {"n": 0}, "b"),
        ('order["total"] > 1 AND data.x.y = 1', {}, "order.total data.x.y"),
        ("n IN (m, 2)", {"n": 1}, "m"),
        ("1 IN list", {"list": [None, 2]}, "list"),
        ("sum(x.price for x in items) > n", {"items": [{}]}, "items n"),
        ("any(x.price > n for x in items if x.new)", {"items": LINES}, "n"),
        ("all(x.a for x in data.rows)", {"data": {"rows": [{"a": True}, {}]}}, "data.rows"),
        ("items[5].price", {"items": LINES}, "items"),
        ("[n, 1]", {}, "n"),
        ("n if a else m", {}, "a"),
        ('source(m) = "user"', {}, "m"),
    ],
)
def test_unknown(value_of, text, facts, missing):
    assert value_of(text, **facts) == Unknown(tuple(missing.split()))


@pytest.mark.parametrize(
    ("text", "facts", "words"),
    [
        ("1 + n / m > 1", {"n": 1, "m": 0}, "n / m: Nothing can be divided by zero"),
        ("n % m", {"n": 1.5, "m": 0}, "divided by zero"),
        ("n * n", {"n": 10**200}, "too large"),
        ("n * n", {"n": 1e200}, "too large"),
        ("round(n, m)", {"n": 1, "m": 10**9}, "too large"),
        ("fixed(n, m)", {"n": 1, "m": 10**9}, "0 to 34 places"),
        ("now() + days(n)", {"n": 10**7}, "too large"),
        ("-data.x", {"data": {"x": timedelta.max}}, "too large"),
        ("day + hours(n)", {"day": "2027-01-01", "n": 1}, "whole days"),
        ("data.x = 100", {"data": {"x": "100"}}, "no way to compare"),
        ("data.x = 1", {"data": {"x": True}}, "no way to compare"),
        ("data.x IN (1, 2)", {"data": {"x": True}}, "no way to compare"),
        ("data.x + 1", {"data": {"x": True}}, "does not work"),
        ("data.x AND TRUE", {"data": {"x": 1}}, "True or false is needed"),
        ("data.x.y", {"data": {"x": "text"}}, "no key"),
        ("any(list)", {"list": [1]}, "needs true or false"),
        ("max(list)", {"list": []}, "empty list"),
        ("[1][n]", {"n": 0.5}, "no way to look up"),
        ("[1][3]", {}, "no such item"),
        ("matches(s, s)", {"s": "("}, "is never closed"),
        ("[1 for x in list for y in list if false]", {"list": [0] * 200_000}, "more than 250,000"),
    ],
    ids=lambda case: str(case)[:30],
)
def test_error(value_of, text, facts, words):
    with pytest.raises(EvaluationError, match=words):
        value_of(text, **facts)


def test_an_untyped_condition_is_not_truthy(condition, env):
    with pytest.raises(EvaluationError, match="True or false"):
        condition("data.x").evaluate({"data": {"x": "no"}}, env)


def test_the_hosts_decimal_context_changes_nothing(value_of):
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_DOWN):
        assert value_of("round(-n * 1.5 + abs(n) / 4, 2)", n=-123.456) == decimal.Decimal("216.05")


def test_data_that_is_not_read_is_not_touched(condition, env):
    class Untouchable(list):
        __iter__ = None

    assert condition("data.n > 1").evaluate({"data": {"n": 2, "lines": Untouchable([1])}}, env) is True


def test_threads_share_an_expression(condition, env):
    same = condition("all(x = n for x in list) AND n = m")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda n: same.evaluate({"n": n, "m": n, "list": [n] * 50}, env), range(300)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [True] * 300


NUMBERS = st.sampled_from(["n", "m", "0", "1", "(n + m)", "(n * -2)"])
COMPARISONS = st.one_of(
    st.builds("{} {} {}".format, NUMBERS, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), NUMBERS),
    st.builds("{} {}BETWEEN {} AND {}".format, NUMBERS, st.sampled_from(["", "NOT "]), NUMBERS, NUMBERS),
    st.builds("{} {}IN ({}, {})".format, NUMBERS, st.sampled_from(["", "NOT "]), NUMBERS, NUMBERS),
    st.builds("{} IS {}NULL".format, NUMBERS, st.sampled_from(["", "NOT "])),
)
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "OR", "AND NOT"]), inner)
        | inner.map("NOT ({})".format)
    ),
    max_leaves=6,
)


@given(CONDITIONS, st.none() | st.integers(-1, 2), st.none() | st.integers(-1, 2))
def test_logic_agrees_with_sqlite(value_of, text, n, m):
    with closing(sqlite3.connect(":memory:")) as database:
        [(expected,)] = database.execute(f"SELECT {text} FROM (SELECT ? AS n, ? AS m)", (n, m))
    result = value_of(text, n=n, m=m)
    if expected is None:
        assert result.missing
        assert all({"n": n, "m": m}[name] is None for name in result.missing)
    else:
        assert result is bool(expected)
