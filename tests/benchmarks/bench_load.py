"""Loading 10,000 rules in a new process: the first time, and then unchanged."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from table_shapes import Dice, alternatives, decimals, own_sums, plain, ruleset_text
from timing import print_table

RULES = 10_000
CHILD = """
import json, resource, sys, time
import ruleloop
rules = ruleloop.load(sys.argv[1])
loaded = time.time()
decision = rules.decide("fees", json.loads(sys.argv[2]))
decided = time.time()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(json.dumps([loaded, decided - loaded, peak, decision.to_json()]))
"""


def load(path, facts):
    """Seconds from starting Python to a loaded ruleset, seconds for the first decision, peak MB, and the decision."""
    command = [sys.executable, "-c", CHILD, path, json.dumps(facts)]
    environment = os.environ | {"RULELOOP_CACHE": str(path.parent / "cache")}
    started = time.time()
    loaded, *rest = json.loads(subprocess.check_output(command, env=environment))
    return loaded - started, *rest


def measure(shape):
    dice = Dice(RULES, Random(1))
    conditions, _, facts = zip(*(shape(dice) for _ in range(RULES)), strict=True)
    with TemporaryDirectory() as folder:
        path = Path(folder, "fees.yaml")
        path.write_text(ruleset_text(conditions, "first"))
        first, _, peak, answer = load(path, facts[0])
        again, deciding, _, same_answer = min((load(path, facts[0]) for _ in range(3)), key=lambda run: run[0])
        _, lacking, _, undecided = load(path, {})
    assert answer == same_answer
    assert undecided["status"] == "undecided"
    return (
        shape.__name__,
        f"{first:.2f}",
        f"{peak:.0f}",
        f"{again:.2f}",
        f"{deciding * 1e3:.1f}",
        f"{lacking * 1e3:.0f}",
    )


if __name__ == "__main__":
    header = ["Shape", "First load, s", "Peak, MB", "Unchanged, s", "Then a decision, ms", "Or one with no facts, ms"]
    print_table(header, map(measure, (plain, decimals, alternatives, own_sums)))
