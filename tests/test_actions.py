from __future__ import annotations

import math
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from types import MappingProxyType, SimpleNamespace
from typing import Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

import pydantic
import pytest

import ruleloop
from ruleloop import ArgumentError, Call, ProblemError, ToolError
from ruleloop.actions import ResultError, plain_result
from ruleloop.rules.contracts import Contract, ContractError
from ruleloop.secrets import find_secrets


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Size(TypedDict):
    kilos: Decimal
    note: NotRequired[str]


@dataclass
class Parcel:
    size: Size
    sent: date


class Person(pydantic.BaseModel, strict=True):
    full_name: str = pydantic.Field(alias="fullName")
    born: date


@dataclass
class Settings:
    region: str
    port: int = 443


def through_contract(action, arguments, config=None):
    signature = action.describe(config or {}, None)
    contract = Contract(signature.parameters, signature.returns)
    result = action.bind(contract.prepare(arguments).theirs, Call("key", config or {}))()
    contract.check_result(plain_result(result))
    return result


def problems_of(action, config=None):
    with pytest.raises(ProblemError) as raised:
        action.describe(config or {}, None)
    return raised.value.problems


def test_arguments_arrive_in_the_hinted_types():
    @ruleloop.action
    def ship(parcels: list[Parcel], to: Person, speed: Speed, at: datetime, tip: Decimal = Decimal("0.10")):
        return parcels, to.born, speed, at, tip

    at = datetime(2027, 1, 2, 3, 4, tzinfo=UTC)
    arguments = {
        "parcels": [{"size": {"kilos": Decimal("19.99")}, "sent": date(2027, 1, 2)}],
        "to": {"fullName": "李雷", "born": date(1990, 5, 6)},
        "speed": "fast",
        "at": at,
    }
    parcel = Parcel({"kilos": Decimal("19.99")}, date(2027, 1, 2))
    assert through_contract(ship, arguments) == ([parcel], date(1990, 5, 6), Speed.FAST, at, Decimal("0.1"))


def test_hints_become_the_types_that_a_ruleset_sees():
    @ruleloop.action(repeatable=True, name="quote")
    def price(
        speed: Speed,
        day: date | None,
        tip: Annotated[Decimal, pydantic.Field(ge=0)] = Decimal(2),
        size: Literal["s", "l"] = "s",
        count: int = pydantic.Field(default=1, le=5),
    ) -> Parcel: ...

    signature = price.describe({}, None)
    contract = Contract(signature.parameters, signature.returns)
    assert (price.name, signature.repeatable, contract.open) == ("quote", True, False)
    assert contract.required == ("speed", "day")
    assert contract.defaults == {"tip": 2, "size": "s", "count": 1}
    assert contract.parameters["speed"].choices == ("slow", "fast")
    assert [contract.parameters[name].kind for name in ("day", "tip")] == ["date", "number"]
    assert contract.returns.keys["size"].keys["kilos"].kind == "number"
    for wrong in ({"tip": -1}, {"tip": "2"}, {"count": 6}, {"size": "m"}, {"sise": "s"}):
        with pytest.raises(ContractError):
            contract.prepare({"speed": "slow", "day": None} | wrong)


def test_parameters_may_have_any_name_and_need_no_hint():
    @ruleloop.action
    def note(title: str, type: str, schema: str, json: str, model_x: int, _id: int, 备注, call: str, me: Call):
        return [title, type, schema, json, model_x, _id, 备注, call, me.key]

    arguments = {"title": "10115", "type": "[1, 2]", "schema": "", "json": "{}", "model_x": 1, "_id": 2}
    arguments |= {"备注": [None], "call": "later"}
    assert through_contract(note, arguments) == [*arguments.values(), "key"]


def test_a_default_that_json_cannot_say_or_that_breaks_its_hint_is_left_to_python():
    unset = object()

    @ruleloop.action
    def find(limit: int = None, after=unset, under: float = math.inf):  # noqa: RUF013
        return [limit, after is unset, under > 1]

    assert through_contract(find, {}) == [None, True, True]


def test_other_arguments_are_refused_unless_the_action_takes_them():
    closed = ruleloop.action(lambda day: day)
    with pytest.raises(ArgumentError, match='"extra"'):
        closed.bind({"day": 1, "extra": 2}, Call("key"))

    @ruleloop.action
    def anything(day: date, call: Call, **arguments):
        return day, arguments

    given = {"day": date(2027, 1, 2), "from": date(2027, 1, 3), "self": Decimal("1.5")}
    assert through_contract(anything, given) == (date(2027, 1, 2), {"from": "2027-01-03", "self": 1.5})
    with pytest.raises(ArgumentError, match='"call"'):
        anything.bind({"day": "2027-01-02", "call": 1}, Call("key"))


async def test_the_function_stays_callable_and_only_a_sync_one_blocks():
    @ruleloop.action
    async def double(number: int) -> int:
        """Twice the number."""
        return 2 * number

    assert (await double(2), await double.bind({"number": 3}, Call("key"))()) == (4, 6)
    assert (double.blocking, double.__doc__) == (False, "Twice the number.")
    assert ruleloop.action(lambda: None).blocking
    assert not double.describe({}, None).repeatable


def unresolved(order: Nowhere): ...  # noqa: F821
def unsupported(error: ProblemError): ...
def positional(*orders): ...


@pytest.mark.parametrize(
    ("function", "cause"), [(unresolved, "Nowhere"), (unsupported, "ProblemError"), (positional, "orders")]
)
def test_unusable_hints_are_an_error_when_the_action_is_used(function, cause):
    (problem,) = problems_of(ruleloop.action(function))
    assert problem.code == "bad-action"
    assert cause in problem.message


def test_a_declared_config_is_checked_at_load_and_typed_at_the_call():
    @ruleloop.action(config=Settings)
    def where(call: Call):
        return call.config

    assert through_contract(where, {}, {"region": "eu"}) == Settings("eu")
    found = {problem.code: problem for problem in problems_of(where, {"regoin": "eu", "port": "high"})}
    assert {code: problem.path for code, problem in found.items()} == {
        "missing-key": (),
        "bad-config": ("port",),
        "unknown-key": ("regoin",),
    }
    assert found["unknown-key"].hint == 'Did you mean "region"?'


def test_a_config_whose_own_check_fails_is_a_load_error():
    @dataclass
    class Region:
        name: str

        def __post_init__(self):
            self.port = {"eu": 443}[self.name]

    (problem,) = problems_of(ruleloop.action(config=Region)(lambda: None), {"name": "mars"})
    assert "mars" in problem.message


def test_a_secret_in_a_declared_config_is_judged_when_it_is_read():
    @ruleloop.action(config=Settings)
    def where(call: Call): ...

    where.describe(find_secrets({"region": "eu", "port": "{secret('port')}"}), None)
    with pytest.raises(ToolError) as raised:
        where.bind({}, Call("key", {"region": "eu", "port": "hunter2"}))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_client_is_held_while_connected(is_async):
    closed = []

    def client(settings):
        yield settings.region
        closed.append(True)

    async def async_client(settings):
        for region in client(settings):
            yield region

    factory = asynccontextmanager(async_client) if is_async else contextmanager(client)
    action = ruleloop.action(config=Settings, client=factory)(lambda: None)
    async with action.connect({"region": "eu"}, None) as held:
        assert (held, closed) == ("eu", [])
    assert closed == [True]


@pytest.mark.parametrize("amount", ["19.99", "0.1", "12345678901234567890.12", "0.30000000000000000001"])
async def test_a_decimal_goes_from_a_message_to_its_action_exactly(tmp_path, amount):
    received = []

    @ruleloop.action
    async def pay(amount: Decimal, parts: list[Size], rough: float) -> None:
        received.extend([amount, parts[0]["kilos"], rough])

    (tmp_path / "ruleset.yaml").write_text("""
ruleloop: 1
fields: {amount: number}
tools: {pay: {action: pay, confirm: Sure?}}
routes:
  - {name: pay, keywords: [pay], do: [{call: pay, with: {parts: [{kilos: "{amount * 3}"}], rough: "{amount}"}}]}
""")
    rules = ruleloop.load(tmp_path, plugins=[SimpleNamespace(ruleloop_actions=ruleloop.hookimpl(lambda: [pay]))])
    for message in ({"text": "pay", "fields": {"amount": amount}}, {"text": "yes"}):
        async with ruleloop.Agent(rules, f"sqlite:///{tmp_path}/store.db") as agent:
            await agent.send(**message, session="s")
    assert received == [Decimal(amount), Decimal(amount) * 3, float(amount)]
    assert list(map(type, received)) == [Decimal, Decimal, float]


def test_results_become_plain_and_decimals_stay_exact():
    exact = Decimal("12345678901234567890.12")
    result = {
        1: Parcel({"kilos": exact}, date(2027, 1, 2)),
        Speed.FAST: Person(fullName="Ann", born=date(1990, 5, 6)),
        "rest": ({"b", "a"}, UUID(int=0), 0.5, MappingProxyType({"ok": True})),
    }
    assert plain_result(result) == {
        "1": {"size": {"kilos": exact}, "sent": "2027-01-02"},
        "fast": {"fullName": "Ann", "born": "1990-05-06"},
        "rest": [["a", "b"], str(UUID(int=0)), 0.5, {"ok": True}],
    }


@pytest.mark.parametrize("value", ["text", 7, 0.5])
def test_a_subclass_becomes_its_plain_type(value):
    plain = plain_result(type("Special", (type(value),), {})(value))
    assert (plain, type(plain)) == (value, type(value))


def test_results_that_json_cannot_say_are_refused():
    endless = []
    endless.append(endless)
    for result in (endless, [float("nan")], {"a": Decimal("Infinity")}, object(), b"\xff"):
        with pytest.raises(ResultError):
            plain_result(result)


def test_a_call_does_not_show_its_config():
    assert "hunter2" not in repr(Call("key", {"password": "hunter2"}))


def test_defining_and_finding_actions_imports_nothing_heavy():
    script = """
import sys, ruleloop
from ruleloop.registry import Registry
ruleloop.action(print)
Registry().action("http").describe({"url": "https://carrier.example/"}, None)
assert not {"pydantic", "httpx"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


class LabelledSize(Size):
    label: str


def test_a_typed_dict_may_extend_another():
    def weigh() -> LabelledSize: ...

    assert set(ruleloop.action(weigh).signature.returns["properties"]) == {"kilos", "note", "label"}
