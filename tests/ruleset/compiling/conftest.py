from datetime import date
from textwrap import dedent
from typing import Literal

import pytest
from typing_extensions import TypedDict

import ruleloop
from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset


class Item(TypedDict):
    sku: str
    price: float


class Order(TypedDict):
    customer: str
    total: float
    items: list[Item]


@ruleloop.action(repeatable=True)
def get_order(order_id: str) -> Order: ...


@ruleloop.action
def refund(order_id: str, amount: float, speed: Literal["slow", "fast"] = "slow", day: date | None = None) -> None: ...


@ruleloop.action
def anything(**arguments): ...


class Shop:
    @ruleloop.hookimpl
    def ruleloop_actions(self):
        return [get_order, refund, anything]


@pytest.fixture(scope="session")
def compile_yaml():
    """Compile a ruleset's text, with the actions above. Other files are given by path."""
    registry = Registry([Shop()])

    def compile_yaml(text, others=None, **options):
        texts = {"shop.yaml": dedent(text) + "\nruleloop: 1\n", **(others or {})}
        files = Stored({path: dedent(content).encode() for path, content in texts.items()})
        return compile_ruleset(files, "shop.yaml", registry, **options)

    return compile_yaml
