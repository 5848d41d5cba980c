from datetime import UTC
from decimal import Decimal
from types import MappingProxyType

import pytest

from ruleloop.language import Misfit
from table_kit import load_table

FIELDS = {
    "tier": {"type": ["basic", "vip"], "default": "basic"},
    "amount": "number",
    "cap": {"type": "integer", "value": 100},
    "order.total": "number",
    "order.currency": {"type": "string", "default": "EUR"},
    "order.lines": "array",
    "extra": "object",
}


@pytest.fixture(scope="module")
def rules():
    echo = {"tier": "{tier}", "total": "{order.total}", "currency": "{order.currency}", "cap": "{cap}"}
    return load_table(("extra.a.b IS NULL OR extra.a.b = 1", echo), fields=FIELDS)


@pytest.mark.parametrize(
    "facts",
    [
        {"order": {"total": 5}},
        {"order.total": "5"},
        {"order": {"currency": None}, "order.total": 5.0, "tier": None},
        {"order": {"total": 5}, "order.total": 5, "cap": 100, "extra.a.b": 1},
        {"order": {"total": 5, "id": 7}, "note": object(), 3: 4, "messages": [], "amount.x": 1, "amount": 1},
        {"order": {"total": 5}, "tier": " BASIC ", "teir": "vip"},
        MappingProxyType({"order": MappingProxyType({"total": Decimal(5)})}),
    ],
)
def test_facts_are_nested_fitted_and_completed(rules, facts):
    for _ in range(2):
        assert rules.decide("t", facts).value == {"tier": "basic", "total": 5, "currency": "EUR", "cap": 100}


@pytest.mark.parametrize(
    ("facts", "named"),
    [
        ({"amount": "lots"}, '"amount"'),
        ({"amount": float("nan")}, '"amount"'),
        ({"amount": Decimal("1e200000")}, '"amount"'),
        ({"tier": "gold"}, '"tier"'),
        ({"order": {"total": True}}, '"order.total"'),
        ({"order": 5}, '"order"'),
        ({"order.lines": 5}, '"order.lines"'),
        ({"order": {"total": 1}, "order.total": 2}, '"order.total" is given twice'),
        ({"cap": 5}, '"cap" is always 100'),
        ({"teir": "vip"}, 'mean "tier"'),
        ({"order": {"Total": 5}}, 'mean "order.total"'),
        ({"order.totl": 5}, 'mean "order.total"'),
        ({"ordr.total": 5}, 'mean "order.total"'),
        ({"order_total": 5}, 'mean "order.total"'),
        ({"ordr": {"total": 5}}, 'mean "order"'),
        (None, '"facts"'),
        ([1], '"facts"'),
    ],
)
def test_facts_that_do_not_fit_are_an_error_that_names_the_field(rules, facts, named):
    for _ in range(2):
        decision = rules.decide("t", facts)
        assert (decision.status, decision.value) == ("error", None)
        assert named in decision.error


def test_what_the_table_does_not_read_is_not_gone_through(rules):
    class Untouchable(list):
        def __iter__(self):
            raise AssertionError

    extra = {str(key): Untouchable() for key in range(1000)} | {"a": {"b": 2}}
    assert rules.decide("t", {"order": {"total": 5, "lines": Untouchable()}, "extra": extra}).status == "no_match"


def test_the_callers_facts_are_left_as_they_were(rules):
    facts = {"order": {"total": "5"}, "order.currency": "CNY"}
    assert rules.decide("t", facts).value["currency"] == "CNY"
    assert facts == {"order": {"total": "5"}, "order.currency": "CNY"}


def test_source_is_the_caller_or_the_config():
    rules = load_table(("true", ["{source(tier)}", "{source(order.currency)}", "{source(cap)}"]), fields=FIELDS)
    assert rules.decide("t", {"tier": "vip", "cap": 100}).value == ["caller", "config", "config"]
    assert rules.decide("t", {"tier": "", "order.currency": "CNY"}).value == ["config", "caller", "config"]


def test_read_keeps_the_callers_names_and_adds_no_default(rules):
    raw = {"order.total": "5", "tier": None, "extra": {"a.b": 0.5}, "other": 1}
    assert rules.facts.read(raw, UTC) == {"order.total": 5, "tier": None, "extra": {"a.b": Decimal("0.5")}}
    with pytest.raises(Misfit, match="amount"):
        rules.facts.read({"amuont": 1}, UTC)


def test_complete_lays_defaults_beneath_and_constants_on_top(rules):
    complete = rules.facts.complete
    assert [complete("tier", None), complete("tier", "vip"), complete("amount", None)] == ["basic", "vip", None]
    assert complete("order", {"total": 1}) == {"total": 1, "currency": "EUR"}
    assert complete("cap", 5) == 100
