import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

import pytest

import ruleloop
from ruleloop.authoring.checks import diagnose
from ruleloop.authoring.replay import replay_session
from ruleloop.cli import main
from ruleloop.registry import Registry
from ruleloop.runtime.storing.storage import open_store
from ruleloop.testing import call_action
from ruleloop_plugins.mcp import Mcp

WAREHOUSE = str(Path(__file__).with_name("warehouse.py"))
RULESET = """\
ruleloop: 1
fields:
  order_id: {type: string, extract: 'ship (\\w+)'}
tools:
  ship:
    action: mcp
    config: {server: warehouse, tool: ship}
    confirm: false
    errors: {no_order: missing}
routes:
  - name: ship
    keywords: [ship]
    do:
      - call: ship
        into: label
        on_error:
          - reply: "Failed: {task.error}"
          - end: resolved
      - reply: "{label.code} costs {label.fee * 3}"
"""
OWN = RULESET.replace("    confirm", "    parameters: {required: [order_id]}\n    confirm")


class Site:
    """The operator's file, a ruleset, and the server behind them."""

    def __init__(self, folder, exits):
        self.folder, self._exits = folder, exits
        self.ledger, self.rules, self.lock = folder / "ledger", folder / "shop.yaml", folder / "shop.lock.json"
        self.rules.write_text(RULESET)
        self.process = self.port = None

    def name(self, **entry):
        (self.folder / "mcp.json").write_text(json.dumps({"mcpServers": {"warehouse": entry}}))

    def start(self, how="stdio", edition=""):
        env = {
            "LEDGER": str(self.ledger),
            "EDITION": "older" if how == "older http" else edition,
            "TOKEN": "open-sesame",
        }
        if how == "stdio":
            return self.name(command=sys.executable, args=[WAREHOUSE], env=env)
        if self.port is None:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.port = free.getsockname()[1]
        self.process = self._exits.enter_context(subprocess.Popen([sys.executable, WAREHOUSE, str(self.port)], env=env))
        self._exits.callback(self.process.kill)
        while not self._listens():
            assert self.process.poll() is None
            time.sleep(0.05)
        return self.name(
            url=f"http://127.0.0.1:{self.port}/mcp", headers={"Authorization": "Bearer ${WAREHOUSE_TOKEN}"}
        )

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    async def kill(self):
        pid = self.process.pid if self.process else self.calls[-1]["pid"]
        os.kill(pid, signal.SIGKILL)
        while self.process.poll() is None if self.process else is_alive(pid):
            await asyncio.sleep(0.02)
        await asyncio.sleep(0.1)

    @property
    def calls(self):
        return [json.loads(line) for line in self.ledger.read_text().splitlines()] if self.ledger.exists() else []


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELOOP_MCP", str(tmp_path / "mcp.json"))
    monkeypatch.setenv("WAREHOUSE_TOKEN", "open-sesame")
    with ExitStack() as exits:
        yield Site(tmp_path, exits)


@pytest.fixture
def run(site, capsys):
    def run(command, *options):
        with pytest.raises(SystemExit) as exit:
            main([command, str(site.rules), *options])
        return exit.value.code, "".join(capsys.readouterr())

    return run


def codes(site):
    return [each.code for each in diagnose(site.rules)]


def test_only_lock_asks_the_server_and_all_else_reads_what_it_recorded(site, run):
    assert codes(site) == ["not-locked"]
    site.start()
    assert run("lock")[0] == 0
    assert "open-sesame" not in site.lock.read_text()
    site.name(command=sys.executable, args=["-c", f"open({str(site.ledger)!r}, 'w')"])

    tool = ruleloop.load(site.rules).tools["ship"]
    assert (tool.description, tool.contract.required, tool.repeatable) == ("Ships an order.", ("order_id",), False)
    site.rules.with_suffix(".test.yaml").write_text(
        "tests: [{tools: {ship: {returns: {code: X, fee: 1}}}, turns: [{say: ship A1, expect: {reply: X costs 3}}]}]"
    )
    assert [run("check", "--strict")[0], run("test")[0]] == [0, 0]
    for old, new, code in [
        ("label.code", "label.cod", "unknown-field"),
        ("confirm: false", "retry: 1", "not-repeatable"),
        ("tool: ship", "tool: echo", "not-locked"),
    ]:
        site.rules.write_text(RULESET.replace(old, new))
        assert codes(site) == [code]
    site.rules.write_text("ruleloop: 1")
    assert codes(site) == ["stale-lock"]
    site.rules.write_text(RULESET)
    site.lock.write_text("<<<<<<<")
    with pytest.raises(ruleloop.RulesetError, match="the lock is damaged"):
        ruleloop.load(site.rules)
    assert not site.ledger.exists()


def test_lock_check_reports_a_changed_api(site, run):
    site.start()
    assert [run("lock", "--check")[0], run("lock")[0]] == [1, 0]
    locked = site.lock.read_text()
    for edition, said in [
        ("reworded", "warning[stale-lock]"),
        ("dropped", '"warehouse/ship" is not on offer'),
        ("renamed", 'shop.yaml:14:9  error[api-changed]  "warehouse/ship", behind the tool "ship", no longer takes'),
    ]:
        site.start(edition=edition)
        status, output = run("lock", "--check")
        assert (status, said in output, site.lock.read_text()) == (1, True, locked), output
    site.rules.write_text(RULESET.replace("confirm: false", "param_mapping: {order_id: waybill}"))
    assert [run("lock")[0], run("lock", "--check")[0]] == [0, 0]


@pytest.mark.parametrize("how", ["stdio", "http", "older http"])
async def test_outcomes_are_known_only_when_they_are(site, how):
    site.rules.write_text(OWN)
    site.start(how)
    store = f"sqlite:///{site.folder}/store.db"
    async with ruleloop.Agent(ruleloop.load(site.rules), store) as agent:

        async def ship(order):
            turn = await agent.send(f"ship {order}", session=order)
            return turn.reason or turn.reply

        assert await ship("A1") == "L-A1 costs 59.7"
        assert await ship("gone") == "Failed: missing"
        assert [await ship("fail"), await ship("refuse"), await ship("die")] == ["outcome_unknown"] * 3
        if site.process:
            site.process.wait()
            assert await ship("A2") == "Failed: unreachable"
            site.start(how)
        assert await asyncio.gather(ship("A3"), ship("A4")) == ["L-A3 costs 59.7", "L-A4 costs 59.7"]
        await site.kill()
        site.start(how)
        assert await ship("A5") == "L-A5 costs 59.7"
    assert sorted(call["order"] for call in site.calls) == ["A1", "A3", "A4", "A5", "die", "fail", "gone", "refuse"]
    assert len({call["key"] for call in site.calls}) == 8
    assert site.process or not is_alive(site.calls[-1]["pid"])
    assert b"open-sesame" not in b"".join(path.read_bytes() for path in site.folder.glob("store.db*") if path.is_file())


async def test_a_replay_needs_neither_the_server_nor_the_lock(site, run):
    site.start()
    await asyncio.to_thread(run, "lock")
    url = f"sqlite:///{site.folder}/store.db"
    async with ruleloop.Agent(ruleloop.load(site.rules), url) as agent:
        await agent.send("ship A1", session="s")
    site.lock.unlink()
    async with open_store(url, Registry()) as store:
        assert [turn.difference async for turn in replay_session(store, "s", Registry())] == [None]
    assert len(site.calls) == 1


async def test_tools_share_a_server_and_values_travel_unchanged(site):
    site.start()
    action = Mcp()
    async with (
        action.connect({"server": "warehouse"}, None) as one,
        action.connect({"server": "warehouse"}, None) as two,
    ):

        def call(link, tool="echo", **arguments):
            return action.bind(arguments, ruleloop.Call("k", {"tool": tool}, client=link))()

        assert await call(one, value={"a": None, "b": [0.1, "退货\n"]}) == {"a": None, "b": [Decimal("0.1"), "退货\n"]}
        assert await call(two, value="[not JSON") == "[not JSON"
        with pytest.raises(ruleloop.ToolError, match="has no tool called"):
            await call(one, "ecko")
        with pytest.raises(ruleloop.ApiError, match="longer than"):
            await call(one, value="x" * ruleloop.limits.RESPONSE_BYTES)
        for value in (Decimal("0.12345678901234567890123"), "\ud800"):
            with pytest.raises(ruleloop.ArgumentError):
                call(one, value=value)
    assert len({call["pid"] for call in site.calls}) == 1


@pytest.mark.parametrize(
    ("entry", "code", "said"),
    [
        ({"command": "no-such-program"}, "unreachable", "no-such-program"),
        ({"command": sys.executable, "args": ["-c", "print('hello')"]}, "unreachable", "could not be reached"),
        ({"command": "x", "disabled": True}, "no_such_server", "has no MCP server"),
        ({}, "bad_config", 'either a "command" or a "url"'),
        ({"command": "x", "args": "y"}, "bad_config", "args"),
        ({"url": "warehouse"}, "bad_config", "must start with"),
        ({"type": "sse", "url": "warehouse"}, "bad_config", "sse"),
        ({"command": "x", "env": {"A": "${NEVER_SET}"}}, "bad_config", "NEVER_SET is not set"),
    ],
)
def test_nothing_is_sent_to_a_server_that_cannot_be_used(site, entry, code, said):
    site.name(**entry)
    with pytest.raises(ruleloop.ToolError, match=said) as raised:
        call_action(Mcp(), config={"server": "warehouse", "tool": "ship"})
    assert raised.value.code == code


def test_lock_says_why_it_could_not_ask(site, run, monkeypatch):
    assert run("lock") == (
        2,
        f"{site.folder}/mcp.json, which RULELOOP_MCP names, cannot be read: No such file or directory.\n",
    )
    site.start("http")
    monkeypatch.setenv("WAREHOUSE_TOKEN", "not-the-token")
    status, output = run("lock")
    assert (status, "could not be reached" in output, "not-the-token" in output) == (2, True, False)
    monkeypatch.delenv("RULELOOP_MCP")
    assert "Set RULELOOP_MCP" in run("lock")[1]
    assert not site.lock.exists()


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ("server: warehouse, tool: ship, command: python", "unknown-key"),
        ("server: warehouse, tool: ship, url: here", "unknown-key"),
        ("server: 'http://127.0.0.1/mcp', tool: ship", "bad-config"),
        ("server: \"{secret('s')}\", tool: ship", "bad-config"),
        ("server: [a], tool: ship", "bad-config"),
        ("server: warehouse", "missing-key"),
    ],
)
def test_a_ruleset_holds_only_two_names(site, run, config, code):
    site.rules.write_text(RULESET.replace("server: warehouse, tool: ship", config))
    assert codes(site) == [code]
    assert f"[{code}]" in run("lock")[1]
