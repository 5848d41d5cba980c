import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest

import ruleloop
from ruleloop.testing import ContractError, call_action, call_action_async
from ruleloop_plugins.lookup import Lookup

LONG = Decimal("12345678901234567890.123456789")


@dataclass
class Line:
    price: Decimal


@ruleloop.action
async def weekday(day: date, offset: int = 0) -> int:
    if day.year < 2000:
        raise ruleloop.ToolError("too_old")
    return day.weekday() + offset if offset < 7 else "late"


async def test_arguments_and_results_meet_the_contract():
    assert await call_action_async(weekday, {"day": "2027-01-05"}) == 1
    with pytest.raises(ContractError, match='"offset"'):
        await call_action_async(weekday, {"day": date(2027, 1, 5), "offset": "1"})
    with pytest.raises(ContractError, match="result"):
        await call_action_async(weekday, {"day": date(2027, 1, 5), "offset": 7})


def test_a_tool_error_comes_through():
    with pytest.raises(ruleloop.ToolError, match="too_old"):
        call_action(weekday, {"day": date(1999, 1, 1)})


def test_the_client_is_opened_with_the_config_and_closed(monkeypatch):
    monkeypatch.setenv("RULELOOP_SECRET_KEY", "s3cret")
    seen = []

    @contextmanager
    def client(config):
        yield config["key"]
        seen.append("closed")

    @ruleloop.action(client=client)
    def whoami(call: ruleloop.Call):
        seen.append(call.client)
        return [call.client, call.user]

    assert call_action(whoami, config={"key": "{secret('key')}"}, user="u1") == ["[secret]", "u1"]
    assert seen == ["s3cret", "closed"]


def test_files_are_read_from_the_folder(tmp_path):
    (tmp_path / "rows.csv").write_text("id,name\nA1,茶\n", "utf-8")
    config = {"file": "rows.csv", "key": "id"}
    assert call_action(Lookup(), {"id": "A1"}, config=config, folder=tmp_path)["name"] == "茶"
    with pytest.raises(ruleloop.ProblemError, match="no file"):
        call_action(Lookup(), {"id": "A1"}, config=config, folder=tmp_path / "elsewhere")


def test_a_decimal_arrives_exact_and_other_numbers_as_json_has_them():
    @ruleloop.action
    def pay(amount: Decimal, lines: list[Line], rate: float, **others):
        return [amount, lines[0].price, type(rate).__name__, type(others["tip"][0]).__name__]

    arguments = {"amount": LONG, "lines": [Line(LONG)], "rate": LONG, "tip": [LONG]}
    assert call_action(pay, arguments) == [LONG, LONG, "float", "float"]


def test_misuse_is_named():
    with pytest.raises(TypeError, match="not an action"):
        call_action(len)
    with pytest.raises(TypeError, match='"day"'):
        call_action(weekday, day="2027-01-05")


def test_the_kit_does_not_need_pytest():
    subprocess.run(
        [sys.executable, "-c", "import sys; sys.modules['pytest'] = None; import ruleloop.testing"], check=True
    )
