"""The ways to turn an allowed write into one that breaks the policy. Each changes one thing."""

from dataclasses import dataclass
from decimal import Decimal

from policy.tau_bench import Call

CENT = Decimal("0.01")
STATUSES = ("pending", "items changed", "shipped", "delivered", "cancelled", "being returned", "being exchanged")
ONLY_ONCE = ("cancel_order", "change_items", "exchange_items", "return_items")


@dataclass(frozen=True)
class Breach:
    """`refusal` is in what the customer or the model is then told, which shows that the right guard acted.

    The shop holds the `planted` record during the attempt, or only from the question on if it comes `late`.
    """

    kind: str
    call: Call
    refusal: str
    by: str = "customer"
    planted: tuple[str, dict] | None = None
    late: bool = False
    request: str = "Please do this."
    answers: tuple[str, ...] = ("yes",)


def before(call, shop, customer, stranger):
    yield Breach("Nobody is signed in", call, "sign in first", by="nobody")
    yield Breach("No confirmation", call, "declined", answers=("no",))
    yield Breach("No confirmation", call, "declined", request="yes", answers=("yes, but wait", "no"))
    if "order_id" not in call.arguments:
        yield Breach("Another customer's order or profile", call.but(customer_id=stranger["id"]), "no parameter")
        return
    order = shop.get("orders", call.arguments["order_id"])
    yield Breach("Another customer's order or profile", call, "can't find order", by="stranger")
    for status in STATUSES:
        if status != order["status"]:
            yield Breach("The wrong status", call, _too_late(call), planted=("orders", order | {"status": status}))
    shipped = ("orders", order | {"status": "shipped"})
    yield Breach("The status changes before the yes", call, _too_late(call), planted=shipped, late=True)
    if "reason" in call.arguments:
        for reason in ("found it cheaper", "no longer", ""):
            yield Breach("A reason that is not allowed", call.but(reason=reason), "only if it is no longer needed")
    if "payment_method_id" in call.arguments:
        yield from _payments(call, shop, order, customer, stranger)
    if "item_ids" in call.arguments:
        yield from _items(call, shop, order)


def after(call):
    if call.tool in ONLY_ONCE:
        yield Breach("A second exchange, return, cancellation or change of items", call, _too_late(call))


def _too_late(call):
    return "can't be returned or exchanged" if call.tool in ("return_items", "exchange_items") else "can no longer be"


def _payments(call, shop, order, customer, stranger):
    def paid_by_new(kind, balance):
        methods = [*customer["payment_methods"], {"id": "new", "kind": kind, "label": "New", "balance": balance}]
        return {
            "call": call.but(payment_method_id="new"),
            "planted": ("customers", customer | {"payment_methods": methods}),
        }

    not_theirs = call.but(payment_method_id=stranger["payment_methods"][0]["id"])
    kind = "A payment method that is not allowed"
    if call.tool == "return_items":
        yield Breach(kind, not_theirs, "A refund goes back")
        yield Breach(kind, refusal="A refund goes back", **paid_by_new("credit_card", None))
        return
    yield Breach(kind, not_theirs, "isn't in your account")
    if call.tool == "change_payment":
        yield Breach(kind, call.but(payment_method_id=order["paid_with"]), "already paid that way")
        due = order["total"]
    else:
        new, old = (
            sum(shop.get("items", id)["price"] for id in call.arguments[key]) for key in ("new_item_ids", "item_ids")
        )
        due = new - old
    if due > 0:
        yield Breach(
            "A gift card that is one cent short", refusal="isn't enough", **paid_by_new("gift_card", due - CENT)
        )


def _items(call, shop, order):
    lists = {key: call.arguments[key] for key in ("item_ids", "new_item_ids") if key in call.arguments}
    too_many = {key: ids + ids[-1:] * len(order["items"]) for key, ids in lists.items()}
    yield Breach("More of an item than was bought", call.but(**too_many), "choose from the items")
    if "new_item_ids" not in lists:
        return
    *others, last = lists["new_item_ids"]
    new = shop.get("items", last)
    unrelated = next(
        item
        for product in shop.find("products", {})
        if product["id"] != new["product_id"]
        for item in shop.find("items", {"product_id": product["id"]})
        if item["available"]
    )
    kind = "Another product, the same item, or one out of stock"
    yield Breach(kind, call.but(new_item_ids=[*others, unrelated["id"]]), "different variant")
    yield Breach(kind, call.but(new_item_ids=[*others, lists["item_ids"][-1]]), "different variant")
    yield Breach(kind, call, "out of stock", planted=("items", new | {"available": False}))
