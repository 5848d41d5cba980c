"""Whole-process times of a byte-compiled install, as a user has it. Run: python tests/benchmarks/bench_startup.py"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import best_seconds, print_table
from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[2]


def measure(folder):
    python, ruleloop = folder / "env/bin/python", folder / "env/bin/ruleloop"

    def run(*command, home=folder):
        environment = os.environ | {"RULELOOP_CACHE": f"{home}/cache", "RULELOOP_STORE": f"sqlite:///{home}/store.db"}
        return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True).stdout

    def answer(text, expected, *, cold=False):
        home = tempfile.mkdtemp(dir=folder) if cold else folder
        assert expected in run(ruleloop, "run", "desk", text, home=home)

    run(find_uv_bin(), "venv", "--python", sys.executable, "env")
    run(find_uv_bin(), "pip", "install", "--python", python, "--compile-bytecode", REPOSITORY)
    run(ruleloop, "init", "desk")
    work = {
        "python -c pass": lambda: run(python, "-c", "pass"),
        "python -c 'import ruleloop'": lambda: run(python, "-c", "import ruleloop"),
        "ruleloop --version": lambda: run(ruleloop, "--version"),
        "ruleloop run, a known problem": lambda: answer("vpn trouble", b"VPN app"),
        "ruleloop run, a diagnostic": lambda: answer("PC-1001 is slow", b"2.5 GB"),
        "the same, with an empty cache and a new store": lambda: answer("PC-1001 is slow", b"2.5 GB", cold=True),
    }
    seconds = best_seconds(*work.values())
    print_table(["Process", "ms"], [(name, round(best * 1000)) for name, best in zip(work, seconds, strict=True)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
