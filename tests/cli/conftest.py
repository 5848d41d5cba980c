import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from ruleloop.cli import main

TESTS = Path(__file__).parents[1]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def column(self, key):
        return [line.get(key) for line in self.lines]


def as_bytes(lines):
    if isinstance(lines, list):
        return "".join(json.dumps(line) + "\n" for line in lines).encode()
    return lines.encode() if isinstance(lines, str) else lines


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("RULELOOP_STORE", "RULELOOP_DEBUG", "PYTHONUNBUFFERED", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def desk():
    return TESTS.parent / "rulesets/support-desk"


@pytest.fixture
def shop():
    return TESTS / "samples/shop"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(as_bytes(content))
        return name

    return write


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path_factory):
    """Runs a command in this process. `stdin` is bytes, text, or a list for JSON Lines."""

    def run(*arguments, stdin=b""):
        piped = tmp_path_factory.mktemp("stdin") / "lines"
        piped.write_bytes(as_bytes(stdin))
        with piped.open() as stream:
            monkeypatch.setattr(sys, "stdin", stream)
            with pytest.raises(SystemExit) as exit:
                main([str(argument) for argument in arguments])
        return Ran(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Starts a command as a process of its own, with pipes unless told otherwise."""
    with ExitStack() as stack:

        def start(*arguments, env=None, **streams):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
            command = [sys.executable, "-m", "ruleloop", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | (env or {}), **pipes))
            # A test that waits for a line that never comes fails instead of hanging.
            deadline = threading.Timer(120, process.kill)
            deadline.start()
            stack.callback(deadline.cancel)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def shell(start):
    """`cli`, in a process of its own."""

    def run(*arguments, stdin=b"", env=None):
        process = start(*arguments, env=env)
        out, err = process.communicate(as_bytes(stdin))
        return Ran(process.returncode, out.decode(), err.decode())

    return run
