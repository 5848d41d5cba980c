"""Whole-process times of a byte-compiled install, as a user has it. Run: python tests/benchmarks/bench_startup.py"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import best_seconds, print_table
from uv import find_uv_bin

REPOSITORY = Path(__file__).parents[2]
RETAIL_PLUGIN = REPOSITORY / "examples/retail-plugin"


def measure(folder):
    python, ruleloop = folder / "env/bin/python", folder / "env/bin/ruleloop"

    def run(*command, home=folder):
        environment = os.environ | {"RULELOOP_CACHE": f"{home}/cache", "RULELOOP_STORE": f"sqlite:///{home}/store.db"}
        return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True).stdout

    def answer(starter, text, expected, *, cold=False):
        home = tempfile.mkdtemp(dir=folder) if cold else folder
        assert expected in run(ruleloop, "run", starter, text, home=home)

    run(find_uv_bin(), "venv", "--python", sys.executable, "env")
    run(find_uv_bin(), "pip", "install", "--python", python, "--compile-bytecode", REPOSITORY, RETAIL_PLUGIN)
    for starter in ("support-desk", "returns", "finance", "retail"):
        run(ruleloop, "init", starter, "--from", starter)
    work = {
        "python -c pass": lambda: run(python, "-c", "pass"),
        "python -c 'import ruleloop'": lambda: run(python, "-c", "import ruleloop"),
        "ruleloop --version": lambda: run(ruleloop, "--version"),
        "ruleloop run support-desk": lambda: answer("support-desk", "PC-1001 is slow", b"2.5 GB"),
        "the same, with no cache or store": lambda: answer("support-desk", "PC-1001 is slow", b"2.5 GB", cold=True),
        "ruleloop run returns, by keyword": lambda: answer("returns", "return", b"order"),
        "ruleloop run returns, asking the examples router": lambda: answer("returns", "hello there", b"I can help"),
        "ruleloop run finance, asking the examples router": lambda: answer("finance", "hello there", b"I can pause"),
        "ruleloop run retail": lambda: answer("retail", "cancel my order", b"mail"),
    }
    seconds = best_seconds(*work.values())
    print_table(["Process", "ms"], [(name, round(best * 1000)) for name, best in zip(work, seconds, strict=True)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
