import json
import shutil
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from ruleloop.cli import main

SHOP = Path(__file__).parents[2] / "samples/shop"


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def failures(self):
        return [test["failure"] for test in self.json["tests"]]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RULELOOP_DEBUG", "1")
    for name in ("RULELOOP_STORE", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shop(tmp_path):
    shutil.copytree(SHOP, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.test.yaml"))


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(dedent(text).lstrip("\n"), "utf-8")

    return write


@pytest.fixture
def ruleset(write):
    return lambda text: write("ruleset.yaml", "ruleloop: 1\n" + dedent(text).lstrip("\n"))


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return Ran(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def run(cli, write):
    """Runs these items of `tests` against the folder's ruleset. The first is on line 2."""

    def run(tests, *options, format="json"):
        write("ruleset.test.yaml", "tests:\n" + dedent(tests).lstrip("\n"))
        return cli("test", ".", "--format", format, *options)

    return run
