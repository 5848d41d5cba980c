from importlib.metadata import version
from pathlib import Path

import pytest

from ruleloop.cli import COMMANDS

PLUGIN = """
import ruleloop

print("loading")

@ruleloop.action(repeatable=True)
def shout() -> str:
    print("shouting")
    return "HI"

@ruleloop.hookimpl
def ruleloop_actions():
    return [shout]
"""
RULES = """
ruleloop: 1
tools: {shout: {action: shout}}
routes: [{name: hi, keywords: [hi], do: [{call: shout, into: said}, {reply: "{said}"}]}]
"""


def test_version(cli):
    assert cli("--version") == (0, f"ruleloop {version('ruleloop')}\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_takes_the_shared_options(cli, command):
    assert f"  {command} " in cli("--help").out
    assert {"--plugin", "--store"} <= set(cli(command, "--help").out.split())


def test_a_misspelt_command_gets_a_hint(cli):
    ran = cli("deside")
    assert ran.status == 2
    assert 'Did you mean "decide"?' in ran.err


@pytest.mark.parametrize("before", [0, 1, 2])
@pytest.mark.parametrize("after", [0, 1])
def test_a_plugin_may_come_on_either_side_and_its_printing_is_not_data(cli, write, before, after):
    option = ["--plugin", write("mine.py", PLUGIN)]
    ran = cli(*option * before, "run", write("r.yaml", RULES), "hi", *option * after)
    assert ran[:2] == ((0, "HI\n") if before or after else (2, ""))
    assert ("shouting" in ran.err) == bool(before or after)


def test_the_nearest_store_wins(cli, desk, monkeypatch):
    monkeypatch.setenv("RULELOOP_STORE", "sqlite:///env.db")
    for before, after, made in [
        (["--store", "sqlite:///before.db"], ["--store", "sqlite:///after.db"], {"after.db"}),
        (["--store", "sqlite:///before.db"], [], {"after.db", "before.db"}),
        ([], [], {"after.db", "before.db", "env.db"}),
    ]:
        assert cli(*before, "run", desk, "hi", *after).status == 0
        assert {path.name for path in Path().glob("*.db")} == made


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run", "absent.yaml", "hi"], "absent.yaml"),
        (["run", "bad.yaml", "hi"], "error[unknown-key]"),
        (["scan", "bad.yaml", "-"], "error[unknown-key]"),
        (["route", "ok.yaml", "absent.jsonl"], "absent.jsonl"),
        (["scan", "ok.yaml", "."], "directory"),
        (["run", "ok.yaml", "--batch", "absent.jsonl"], "absent.jsonl"),
        (["run", "ok.yaml", "hi", "--store", "nope://x"], "nope"),
        (["run", "ok.yaml", "hi", "--store", "sqlite:///ok.yaml"], "ok.yaml"),
        (["check", "ok.yaml", "--plugin", "absent.py"], "absent.py"),
        (["run", "ok.yaml", "hi", "--batch", "-"], "--batch"),
        (["run", "ok.yaml", "--id", "1"], "TEXT"),
        (["run", "ok.yaml", "--session", ""], "session"),
    ],
)
def test_what_cannot_run_says_why_and_exits_2(cli, write, arguments, says):
    write("ok.yaml", "ruleloop: 1")
    write("bad.yaml", "ruleloop: 1\nroutez: []")
    ran = cli(*arguments)
    assert ran[:2] == (2, "")
    assert says in ran.err
    assert "fault in ruleloop" not in ran.err
