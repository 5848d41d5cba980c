"""τ-bench's retail data, in the example plugin's terms."""

import json
from dataclasses import dataclass
from pathlib import Path

_STATUSES = {"processed": "shipped"}
_TOOLS = {
    "find_user_id_by_email": "sign_in_by_email",
    "find_user_id_by_name_zip": "sign_in_by_name",
    "get_user_details": "get_customer",
    "get_order_details": "get_order",
    "get_product_details": "list_variants",
    "list_all_product_types": "list_products",
    "transfer_to_human_agents": "go_to_person",
    "cancel_pending_order": "cancel_order",
    "modify_pending_order_address": "change_order_address",
    "modify_pending_order_payment": "change_payment",
    "modify_pending_order_items": "change_items",
    "modify_user_address": "change_home_address",
    "return_delivered_order_items": "return_items",
    "exchange_delivered_order_items": "exchange_items",
}
# A model's scratch paper. It reaches no shop, and the starter has no such tool.
_SCRATCH = ("calculate", "think")


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict

    def but(self, **changes):
        return Call(self.tool, self.arguments | changes)


def records(folder: Path):
    users, orders, products = (_read(folder, name) for name in ("users", "orders", "products"))
    return {
        "customers": [_customer(id, user) for id, user in users.items()],
        "orders": [_order(order) for order in orders.values()],
        "products": [{"id": id, "name": product["name"]} for id, product in products.items()],
        "items": [
            _item(product | variant) | {"available": variant["available"]}
            for product in products.values()
            for variant in product["variants"].values()
        ],
    }


def tasks(folder: Path):
    """Each task's calls. One that lists no sign-in begins with its own customer's."""
    users = _read(folder, "users")
    for task in _read(folder, "tasks"):
        calls = [_call(each["name"], each["kwargs"]) for each in task["actions"] if each["name"] not in _SCRATCH]
        if not any(call.tool.startswith("sign_in") for call in calls):
            calls.insert(0, Call("sign_in_by_email", {"email": users[task["user_id"]]["email"]}))
        yield calls


def _read(folder, name):
    return json.loads((folder / f"{name}.json").read_bytes())


def _call(name, given):
    """The starter pins the customer's id, so no call gives one."""
    arguments = {key: value for key, value in given.items() if key not in ("user_id", "summary")}
    if "first_name" in given:
        arguments = {"name": _full_name(given), "zip": given["zip"]}
    elif "address1" in given:
        arguments = {key: given[key] for key in given.keys() & {"order_id"}} | {"address": _address(given)}
    return Call(_TOOLS[name], arguments)


def _full_name(name):
    return f"{name['first_name']} {name['last_name']}"


def _address(address):
    rest = {key: address[key] for key in ("city", "state", "zip", "country")}
    return {"street": address["address1"], "unit": address["address2"], **rest}


def _customer(id, user):
    return {
        "id": id,
        "name": _full_name(user["name"]),
        "email": user["email"],
        "address": _address(user["address"]),
        "payment_methods": [
            {"id": key, "kind": method["source"], "label": key, "balance": method.get("balance")}
            for key, method in user["payment_methods"].items()
        ],
        "orders": user["orders"],
    }


def _item(item):
    label = ", ".join((item["name"], *item["options"].values()))
    return {"id": item["item_id"], "product_id": item["product_id"], "label": label, "price": item["price"]}


def _order(order):
    payments = [
        {
            "method_id": each["payment_method_id"],
            "amount": -each["amount"] if each["transaction_type"] == "refund" else each["amount"],
        }
        for each in order["payment_history"]
    ]
    return {
        "id": order["order_id"],
        "customer_id": order["user_id"],
        "status": _STATUSES.get(order["status"], order["status"]),
        "address": _address(order["address"]),
        "items": [_item(item) for item in order["items"]],
        "total": payments[0]["amount"],
        "paid_with": payments[0]["method_id"],
        "payments": payments,
        "tracking": [id for each in order["fulfillments"] for id in each["tracking_id"]],
        "cancelled_because": None,
        "request": None,
    }
