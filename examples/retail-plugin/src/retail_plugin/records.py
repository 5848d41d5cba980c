"""What the shop keeps. These hints become the actions' schemas, which a ruleset's conditions are checked against."""

from decimal import Decimal
from typing import Literal, TypedDict

Status = Literal["pending", "items changed", "shipped", "delivered", "cancelled", "being returned", "being exchanged"]


class Address(TypedDict):
    street: str
    unit: str
    city: str
    state: str
    zip: str
    country: str


class PaymentMethod(TypedDict):
    """Only a gift card has a balance."""

    id: str
    kind: Literal["credit_card", "paypal", "gift_card"]
    label: str
    balance: Decimal | None


class Customer(TypedDict):
    id: str
    name: str
    email: str
    address: Address
    payment_methods: list[PaymentMethod]
    orders: list[str]


class Item(TypedDict):
    """One variant of a product, such as the mug in blue."""

    id: str
    product_id: str
    label: str
    price: Decimal


class StockItem(TypedDict):
    id: str
    product_id: str
    label: str
    price: Decimal
    available: bool


class Product(TypedDict):
    id: str
    name: str


class Payment(TypedDict):
    """A refund is negative."""

    method_id: str
    amount: Decimal


class Request(TypedDict):
    """A return or an exchange, which the warehouse settles when the goods arrive."""

    item_ids: list[str]
    new_item_ids: list[str]
    payment_method_id: str


class Order(TypedDict):
    id: str
    customer_id: str
    status: Status
    address: Address
    items: list[Item]
    total: Decimal
    paid_with: str
    payments: list[Payment]
    tracking: list[str]
    cancelled_because: str | None
    request: Request | None


class Swap(TypedDict):
    old: Item
    new: StockItem


class Quote(TypedDict):
    """The customer pays the `difference`, or gets it back if it is negative."""

    swaps: list[Swap]
    difference: Decimal
