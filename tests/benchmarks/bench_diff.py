"""`ruleloop diff` as a process, on a long table, many facts and many conversations. Each is also run at a tenth of
its size, to show how time and memory grow."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from table_shapes import Dice, plain, ruleset_text
from timing import print_table

SHOP = Path(__file__).parents[1] / "samples/shop"
RULELOOP = [sys.executable, "-m", "ruleloop"]


def diff(*arguments, repeats=2):
    """The counts, the best time and the peak memory. The first run fills the cache."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        with subprocess.Popen([*RULELOOP, "diff", *arguments, "--format", "json"], stdout=subprocess.PIPE) as process:
            report = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        seconds.append(time.perf_counter() - started)
    return report["runs"][0], f"{seconds[0]:.1f}", f"{min(seconds):.1f}", usage.ru_maxrss // 1024


def write_lines(name, lines):
    with Path(name).open("w") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
    return name


def long_table(rules):
    dice = Dice(rules, Random(0))
    conditions = [plain(dice)[0] for _ in range(rules)]
    Path("old.yaml").write_text(ruleset_text(conditions, "first"))
    conditions[rules // 2] = conditions[rules // 2].replace("quantity < ", "quantity <= ")
    Path("new.yaml").write_text(ruleset_text(conditions, "first"))
    run, *cost = diff("old.yaml", "new.yaml")
    assert [change["new"] for change in run["changes"]] == [f"rule {rules // 2 + 1}"]
    return f"one boundary moved in {rules:,} rules", *cost


def many_facts(count):
    facts = ({"region": "mainland", "weight": number % 10} for number in range(count))
    run, *cost = diff("old", "new", write_lines("facts.jsonl", facts), "--table", "shipping")
    assert (run["total"], run["changed"]) == (count, count // 10)
    return f"{count:,} facts", *cost


def many_conversations(count):
    store = f"sqlite:///{count}.db"
    lines = (
        {"session": f"s{number}", "user": "u1", "now": "2027-03-06T10:00", "text": text}
        for number in range(count)
        for text in ("return", "C3456" if number % 10 else "A1234", "damaged")
    )
    record = [*RULELOOP, "run", "old", "--batch", write_lines("batch.jsonl", lines), "--store", store]
    subprocess.run(record, check=True, capture_output=True)
    run, *cost = diff("old", "new", "--store", store, repeats=1)
    assert (run["total"], run["changed"]) == (count, count // 10)
    return f"{count:,} conversations of 3 turns", *cost


def main():
    for name in ("old", "new"):
        shutil.copytree(SHOP, name)
    for file, before, after in (("new/ruleset.yaml", "days(7)", "days(3)"), ("new/shipping.csv", "< 2,", "<= 2,")):
        Path(file).write_text(Path(file).read_text(encoding="utf-8").replace(before, after), encoding="utf-8")
    jobs = ((long_table, 10_000), (many_facts, 100_000), (many_conversations, 10_000))
    rows = [job(size // part) for job, size in jobs for part in (10, 1)]
    print_table(["Input", "First run, s", "Best, s", "Peak memory, MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["RULELOOP_CACHE"] = str(Path(folder, "cache"))
        main()
