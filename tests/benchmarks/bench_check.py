"""How long `ruleloop check` takes as a whole process, with nothing cached, beside the time to only load the ruleset.

Each table ends with a copy of its first rule, which `check` must find under `hit: first`.
Usage: python tests/benchmarks/bench_check.py [RULES ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import table_shapes
from timing import best_seconds, print_table

FLAGS = 60
FIELDS = table_shapes.FIELDS + "".join(f"  f{number}: boolean\n" for number in range(FLAGS))


def grid(rules, random):
    side = round((rules / 4) ** 0.5)
    for cell in range(rules):
        tier, (row, column) = table_shapes.TIERS[cell % 4], divmod(cell // 4, side)
        yield f'tier = "{tier}" AND {row} <= weight < {row + 1} AND {column * 10} <= quantity < {column * 10 + 10}'


def ranges(rules, random):
    return (f"amount >= {low}.25 AND amount < {low + 1}.25" for low in random.sample(range(rules), rules))


def ladder(rules, random):
    return (f"amount < {step * 5}" for step in range(rules))


def many_fields(rules, random, tests=10):
    for _ in range(rules):
        yield " AND ".join(f"{random.choice(['', 'NOT '])}f{flag}" for flag in random.sample(range(FLAGS), tests))


def satisfiability(rules, random):
    """Whether such a rule is hidden is as hard as 4-SAT."""
    return many_fields(rules, random, tests=4)


def drawn(shape):
    def conditions(rules, random):
        dice = table_shapes.Dice(rules, random)
        return (shape(dice)[0] for _ in range(rules))

    conditions.__name__ = shape.__name__
    return conditions


SHAPES = [grid, ranges, ladder, many_fields, satisfiability]
SHAPES += map(drawn, (table_shapes.decimals, table_shapes.alternatives, table_shapes.own_sums))


def cold(folder, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"RULELOOP_CACHE": cache}
        return subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True, check=True).stdout


def measure(shape, rules, hit, folder):
    conditions = list(shape(rules - 1, Random(1)))
    text = table_shapes.ruleset_text([*conditions, conditions[0]], hit).replace(table_shapes.FIELDS, FIELDS)
    Path(folder, "r.yaml").write_text(text)
    found = []

    def check():
        found[:] = json.loads(cold(folder, "-m", "ruleloop", "check", "r.yaml", "--format", "json"))

    def load():
        cold(folder, "-c", "import ruleloop; ruleloop.load('r.yaml')")

    seconds = best_seconds(check, load, repeats=int(os.environ.get("REPEATS", 3)))
    codes = Counter(each["code"] for each in found if each["code"] != "unused-field")
    if hit == "first":
        assert codes["unreachable-rule"] == 100 or any(f'"rule {rules}" is never' in each["message"] for each in found)
    counts = ", ".join(f"{count} {code}" for code, count in codes.items())
    return [shape.__name__, hit, rules, *(f"{each:.2f}" for each in seconds), counts]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sizes = [int(size) for size in sys.argv[1:]] or [1_000, 10_000]
        rows = [measure(shape, size, hit, folder) for size in sizes for shape in SHAPES for hit in ("first", "unique")]
    print_table(["shape", "hit", "rules", "check, s", "load alone, s", "findings"], rows)
