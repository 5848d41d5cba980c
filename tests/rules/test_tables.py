from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from table_kit import load_table, load_text

RETURNS = """
ruleloop: 1
fields:
  reason: {type: [damaged, opened, unwanted]}
  order.category: string
  order.confirmed_at: datetime
knowledge:
  return_policy:
    rules:
      - name: 不可退
        when: order.category IN ("虚拟商品", "定制服务") OR reason = "opened"
        then: {allowed: false}
      - name: in_time
        when: now() <= order.confirmed_at + days(7)
        then: {allowed: true}
      - when: reason = "damaged"
        then: {allowed: true}
    otherwise: {allowed: false}
"""
ORDER = {"category": "books", "confirmed_at": "2027-03-01T09:00"}


def explain(facts, now):
    return load_text(RETURNS).decide("return_policy", facts, now=now, explain=True)


def test_it_says_why_a_rule_fired_and_why_those_above_did_not():
    decision = explain({"order": ORDER, "reason": "unwanted"}, "2027-03-02")
    heading, above, fired = decision.explanation.splitlines()
    assert heading == "return_policy: {allowed: true} (in_time)"
    assert above.startswith('  不可退   no   order.category is "books", not one of "虚拟商品", "定制服务"; reason is')
    assert fired.startswith("  in_time  yes  now() is 2027-03-02")
    assert [(v.position, v.rule, v.truth, v.place.line) for v in decision.verdicts] == [
        (0, "不可退", "no", 10),
        (1, "in_time", "yes", 13),
    ]
    assert decision.to_json()["explanation"] == decision.explanation


def test_it_explains_otherwise_and_what_is_missing():
    late = explain({"order": ORDER, "reason": "unwanted"}, "2027-04-01")
    assert late.explanation.splitlines()[0] == "return_policy: {allowed: false} (otherwise)"
    lacking = explain({"order": ORDER}, "2027-04-01")
    assert lacking.explanation.splitlines()[0] == "return_policy: undecided (needs reason)"
    assert [(v.truth, v.missing) for v in lacking.verdicts] == [
        ("unknown", ("reason",)),
        ("no", ()),
        ("unknown", ("reason",)),
    ]


def test_it_explains_errors():
    rules = load_table(("1 / n > 1", 1))
    assert [verdict.truth for verdict in rules.decide("t", {"n": 0}, explain=True).verdicts] == ["error"]
    assert rules.decide("t", {"n": "many"}, explain=True).explanation.startswith('t: error. "n" must be a number')
    assert rules.decide("t", {"n": 0}).explanation is None


def test_rules_can_be_gone_through():
    table = load_text(RETURNS).tables["return_policy"]
    assert [rule.name for rule in table.rules] == ["不可退", "in_time", "rule 3"]
    assert [rule.when.text for rule in table.rules[-1:]] == ['reason = "damaged"']
    assert table.reads == ("order.category", "reason", "order.confirmed_at")


def test_the_value_is_plain_and_exact_keeps_the_decimals():
    decision = load_table(("true", {"rate": 0.1, "whole": 2.0})).decide("t", {})
    assert repr(decision.value) == "{'rate': 0.1, 'whole': 2}"
    assert decision.exact["rate"] == Decimal("0.1")


def spoil(value):
    if isinstance(value, (list, dict)):
        for part in list(value.values() if isinstance(value, dict) else value):
            spoil(part)
        value.clear()


@pytest.mark.parametrize("hit", ["first", "all"])
@pytest.mark.parametrize("then", [{"k": 1}, [1], {"k": [{"j": 1}]}, {"k": [1], "n": "{n}"}])
def test_changing_a_result_changes_no_later_decision(hit, then):
    rules = load_table(("n > 0", then), hit=hit, otherwise=then)
    for facts in ({"n": 1}, {"n": 0}):
        decision = rules.decide("t", facts)
        before = repr((decision, decision.exact))
        for part in (decision.value, decision.exact, decision.rules, decision.missing, decision.to_json()):
            spoil(part)
        with pytest.raises(AttributeError):
            decision.status = "error"
        again = rules.decide("t", facts)
        assert repr((again, again.exact)) == before


def test_threads_share_a_ruleset():
    rules = load_table(*((f"n * 2 > {2 * k} AND n * 3 <= {3 * k + 3}", "{n}") for k in range(50)))
    numbers = list(range(1, 51)) * 20
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: rules.decide("t", {"n": n}).value, numbers)) == numbers
