"""Actions that change the shop. None asks whose order it is, what its status is, or whether a balance will do."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal

import ruleloop

from retail_plugin.database import Shop, open_shop
from retail_plugin.reads import quote
from retail_plugin.records import Address, Customer, Item, Order, Payment, Request


@ruleloop.action
def retail_cancel(order_id: str, reason: str) -> Order:
    with _changing(order_id) as (shop, order):
        _refund_all(shop, order)
        order["status"], order["cancelled_because"] = "cancelled", reason
    return order


@ruleloop.action
def retail_set_payment(order_id: str, payment_method_id: str) -> Order:
    with _changing(order_id) as (shop, order):
        _refund_all(shop, order)
        _charge(shop, order, payment_method_id, order["total"])
        order["paid_with"] = payment_method_id
    return order


@ruleloop.action
def retail_set_items(order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str) -> Order:
    with _changing(order_id) as (shop, order):
        quoted = quote(shop, order, item_ids, new_item_ids)
        for swap in quoted["swaps"]:
            if swap["old"] in order["items"]:
                order["items"].remove(swap["old"])
            new = swap["new"]
            order["items"].append(
                Item(id=new["id"], product_id=new["product_id"], label=new["label"], price=new["price"])
            )
        _charge(shop, order, payment_method_id, quoted["difference"])
        order["status"], order["total"] = "items changed", order["total"] + quoted["difference"]
    return order


@ruleloop.action
def retail_return(order_id: str, item_ids: list[str], payment_method_id: str) -> Order:
    with _changing(order_id) as (_, order):
        order["status"] = "being returned"
        order["request"] = Request(item_ids=item_ids, new_item_ids=[], payment_method_id=payment_method_id)
    return order


@ruleloop.action
def retail_exchange(order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str) -> Order:
    with _changing(order_id) as (_, order):
        order["status"] = "being exchanged"
        order["request"] = Request(item_ids=item_ids, new_item_ids=new_item_ids, payment_method_id=payment_method_id)
    return order


@ruleloop.action
def retail_set_order_address(order_id: str, address: Address) -> Order:
    with _changing(order_id) as (_, order):
        order["address"] = address
    return order


@ruleloop.action
def retail_set_home_address(customer_id: str, address: Address) -> Customer:
    with open_shop() as shop:
        customer: Customer = shop.get("customers", customer_id)
        customer["address"] = address
        shop.put("customers", customer)
    return customer


@contextmanager
def _changing(order_id: str) -> Iterator[tuple[Shop, Order]]:
    with open_shop() as shop:
        order = shop.get("orders", order_id)
        yield shop, order
        shop.put("orders", order)


def _charge(shop: Shop, order: Order, method_id: str, amount: Decimal) -> None:
    order["payments"].append(Payment(method_id=method_id, amount=amount))
    customer: Customer = shop.get("customers", order["customer_id"])
    for method in customer["payment_methods"]:
        if method["id"] == method_id and method["balance"] is not None:
            method["balance"] -= amount
    shop.put("customers", customer)


def _refund_all(shop: Shop, order: Order) -> None:
    paid: dict[str, Decimal] = defaultdict(Decimal)
    for payment in order["payments"]:
        paid[payment["method_id"]] += payment["amount"]
    for method_id in filter(paid.get, paid):
        _charge(shop, order, method_id, -paid[method_id])


ACTIONS: list[ruleloop.Action] = [
    *(retail_cancel, retail_set_payment, retail_set_items, retail_return, retail_exchange),
    *(retail_set_order_address, retail_set_home_address),
]
