"""`ruleloop test --mutate` on a table of 300 rules with 300 tests, beside the same run without it."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_seconds, print_table

CELLS = list(product("abc", range(10), range(10)))


def write(folder, offset):
    """Each rule has one test, `offset` into its ranges."""
    rules = [
        {
            "when": f'zone = "{zone}" AND weight >= {w * 10} AND weight < {w * 10 + 10} AND total <= {t * 50 + 49}',
            "then": n,
        }
        for n, (zone, w, t) in enumerate(CELLS)
    ]
    fields = {"zone": list("abc"), "weight": "number", "total": "number"}
    ruleset = {"ruleloop": 1, "fields": fields, "knowledge": {"fee": {"rules": rules}}}
    facts = [{"zone": zone, "weight": w * 10 + offset, "total": t * 50 + 49 - offset} for zone, w, t in CELLS]
    tests = [{"decide": "fee", "fields": each, "expect": {"value": n}} for n, each in enumerate(facts)]
    (folder / "ruleset.yaml").write_text(json.dumps(ruleset, indent=1))
    (folder / "ruleset.test.yaml").write_text(json.dumps({"tests": tests}, indent=1))


def run(folder, *options):
    command = [sys.executable, "-m", "ruleloop", "test", folder, "--format", "json", *options]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert report["passed"] == len(CELLS)
    return report


def measure(offset):
    with TemporaryDirectory() as folder:
        write(Path(folder), offset)
        mutants = run(folder, "--mutate")["mutants"]
        seconds = best_seconds(lambda: run(folder), lambda: run(folder, "--mutate"), repeats=3)
    return mutants["total"], len(mutants["unnoticed"]), *(f"{each:.1f}" for each in seconds)


if __name__ == "__main__":
    print_table(
        ["Tests", "Mutants", "Unnoticed", "Tests alone (s)", "With --mutate (s)"],
        [("on the boundaries", *measure(0)), ("far from them", *measure(5))],
    )
