"""`decide` beside zen-engine on its fastest path. Names of shapes may be given, to run only those.

Checking the answers warms both engines up. After that, every repeat has newly drawn facts.
"""

import os
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import zen
from table_shapes import COMPARING, COMPUTING, Dice, ruleset_text, zen_graph
from timing import best_seconds, print_table

import ruleloop

FACTS = 1000
REPEATS = 9


def race(shape, size, hit, folder):
    dice = Dice(size, Random(size))
    conditions, rows, _ = zip(*(shape(dice) for _ in range(size)), strict=True)
    path = folder / "fees.yaml"
    path.write_text(ruleset_text(conditions, hit))
    rules = ruleloop.load(path)
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"fees": zen_graph(rows, hit)}}})

    for facts in [shape(dice)[2] for _ in range(FACTS + 3 * size)]:
        assert rules.decide("fees", facts).value == (engine.evaluate("fees", facts)["result"] or None), facts

    batches = [[shape(dice)[2] for _ in range(FACTS)] for _ in range(REPEATS)]
    our_batches, their_batches = iter(batches), iter(batches)

    def ours():
        for facts in next(our_batches):
            _ = rules.decide("fees", facts).value

    def theirs():
        for facts in next(their_batches):
            _ = engine.evaluate("fees", facts)["result"]

    us, them = (seconds / FACTS * 1e6 for seconds in best_seconds(ours, theirs, repeats=REPEATS))
    return shape.__name__, f"{size:,}", hit, f"{us:.2f}", f"{them:.2f}", f"{them / us:.1f}x"


def races(folder):
    for shapes, sizes in ((COMPARING, (10, 300, 10_000)), (COMPUTING, (10, 300))):
        for shape in shapes:
            if shape.__name__ in sys.argv or len(sys.argv) == 1:
                yield from (race(shape, size, hit, folder) for size in sizes for hit in ("first", "all"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.environ["RULELOOP_CACHE"] = folder
        print_table(["Shape", "Rules", "Hit", "ruleloop, µs", "zen-engine, µs", "Speed-up"], races(Path(folder)))
