"""Actions that only look."""

from collections.abc import Mapping
from decimal import Decimal

import ruleloop

from retail_plugin.database import Shop, open_shop
from retail_plugin.records import Customer, Order, Product, Quote, StockItem, Swap


@ruleloop.action(repeatable=True)
def retail_find_by_email(email: str) -> str:
    return _only_customer({"email": email})


@ruleloop.action(repeatable=True)
def retail_find_by_name(name: str, zip: str) -> str:
    return _only_customer({"name": name, "address.zip": zip})


@ruleloop.action(repeatable=True)
def retail_customer(customer_id: str) -> Customer:
    with open_shop() as shop:
        customer: Customer = shop.get("customers", customer_id)
        return customer


@ruleloop.action(repeatable=True)
def retail_order(order_id: str) -> Order:
    with open_shop() as shop:
        order: Order = shop.get("orders", order_id)
        return order


@ruleloop.action(repeatable=True)
def retail_products() -> list[Product]:
    with open_shop() as shop:
        return shop.find("products", {})


@ruleloop.action(repeatable=True)
def retail_variants(product_id: str) -> list[StockItem]:
    with open_shop() as shop:
        return shop.find("items", {"product_id": shop.get("products", product_id)["id"]})


@ruleloop.action(repeatable=True)
def retail_quote(order_id: str, item_ids: list[str], new_item_ids: list[str]) -> Quote:
    with open_shop() as shop:
        return quote(shop, shop.get("orders", order_id), item_ids, new_item_ids)


def quote(shop: Shop, order: Order, item_ids: list[str], new_item_ids: list[str]) -> Quote:
    """An old item counts for what was paid for it, or for today's price if it is not in the order."""
    bought = {item["id"]: item for item in order["items"]}
    swaps = [
        Swap(old=bought.get(old) or shop.get("items", old), new=shop.get("items", new))
        for old, new in zip(item_ids, new_item_ids, strict=False)
    ]
    return Quote(
        swaps=swaps, difference=sum((swap["new"]["price"] - swap["old"]["price"] for swap in swaps), Decimal())
    )


def _only_customer(where: Mapping[str, str]) -> str:
    with open_shop() as shop:
        found: list[Customer] = shop.find("customers", where)
    if len(found) != 1:
        raise ruleloop.ToolError("not_found")
    return found[0]["id"]


ACTIONS: list[ruleloop.Action] = [
    *(retail_find_by_email, retail_find_by_name, retail_customer, retail_order),
    *(retail_products, retail_variants, retail_quote),
]
