import asyncio
from importlib.resources import files

import pytest
import ruleloop
from ruleloop.testing import call_action

import retail_plugin as plugin
from retail_plugin import database, reads, writes


@pytest.fixture(autouse=True)
def new_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RETAIL_DATABASE", raising=False)


def gift_card_balance():
    return call_action(reads.retail_customer, {"customer_id": "ada"})["payment_methods"][-1]["balance"]


def test_finds_a_customer_whatever_the_letter_case():
    assert call_action(reads.retail_find_by_email, {"email": "ADA@example.com"}) == "ada"
    assert call_action(reads.retail_find_by_name, {"name": "bo sample", "zip": "74103"}) == "bo"
    with pytest.raises(ruleloop.ToolError, match="not_found"):
        call_action(reads.retail_find_by_name, {"name": "Bo Sample", "zip": "97301"})


def test_a_gift_card_is_charged_and_refunded():
    swap = {"item_ids": ["mug-blue"], "new_item_ids": ["mug-large"], "payment_method_id": "ada-gift"}
    order = call_action(writes.retail_set_items, {"order_id": "A1001", **swap})
    assert ([item["id"] for item in order["items"]], order["total"]) == (["lamp-white", "mug-large"], 56)
    assert gift_card_balance() == 26.5
    order = call_action(writes.retail_cancel, {"order_id": "A1001", "reason": "any"})
    assert (sum(payment["amount"] for payment in order["payments"]), gift_card_balance()) == (0, 30)


def test_checks_no_policy():
    call_action(writes.retail_set_payment, {"order_id": "A1003", "payment_method_id": "ada-gift"})
    assert gift_card_balance() == -45


def test_the_operator_names_another_database(tmp_path, monkeypatch):
    monkeypatch.setenv("RETAIL_DATABASE", str(tmp_path / "other.db"))
    with pytest.raises(ruleloop.ToolError, match="no_database"):
        call_action(reads.retail_products, {})
    database.create(tmp_path / "other.db", {"products": [{"id": "kite", "name": "Kite"}]})
    assert call_action(reads.retail_products, {}) == [{"id": "kite", "name": "Kite"}]


def test_serves_the_starter():
    async def converse(*texts):
        rules = ruleloop.load(str(files("ruleloop_starters") / "retail"), plugins=[plugin])
        async with ruleloop.Agent(rules, store="memory:") as agent:
            return [(await agent.send(text, session="s")).reply for text in texts]

    replies = asyncio.run(converse("cancel A1001 for ada@example.com", "no longer needed", "yes", "track A1001"))
    assert replies[-2:] == ["Order A1001 is cancelled.", "Order A1001: cancelled."]
