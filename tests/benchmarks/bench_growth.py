"""How commands grow with their input, in CPU seconds of the whole process, each with an empty cache.

Run: python tests/benchmarks/bench_growth.py [WORD]...
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from openpyxl import Workbook
from timing import print_table

HOME = tempfile.TemporaryDirectory()
SMALL = 10
NOISE = 0.1
WORDS = ["".join(random.Random(seed).choices("abcdefghilmnoprstu", k=6)) for seed in range(20_000)]
SHOP = """ruleloop: 1
fields:
  weight: {type: number, extract: '(\\d+) kg', ask: How heavy is it}
  zone: {type: string, default: north}
  card: {type: string, mask: true, extract: '\\d{16}', keep: session}
filters:
  - {name: password, patterns: ['password: (\\S+)'], then: mask}
knowledge:
  fee:
    rules:
      - {when: weight < 20 AND zone = "north", then: 5}
    otherwise: 9
routes:
  - name: ship
    keywords: [ship]
    do:
      - {decide: fee, into: price}
      - reply: That costs {price}.
"""


def ruleloop(command, folder="."):
    settings = {"RULELOOP_CACHE": "cache", "RULELOOP_STORE": "sqlite:///store.db", "OMP_NUM_THREADS": "1"}
    before = os.times()
    done = subprocess.run(
        [sys.executable, "-m", "ruleloop", *command.split()], cwd=folder, env=os.environ | settings, capture_output=True
    )
    after = os.times()
    assert done.returncode == 0, (command, done.stderr[-900:], done.stdout[-900:])
    assert b'"escalated"' not in done.stdout, (command, done.stdout[-900:])
    return after.children_user + after.children_system - before.children_user - before.children_system


def each(line, count):
    """The line, `count` times over, with a number for each `@` and a word for each `~`."""
    return "".join(line.replace("@", str(n)).replace("~", WORDS[n % len(WORDS)]) + "\n" for n in range(count))


def prose(words, seed=0):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def write(**files):
    """`in_jsonl` is the file in.jsonl. The ruleset is SHOP unless one is given."""
    for name, text in ({"ruleset_yaml": SHOP} | files).items():
        Path(name.replace("_", ".")).write_text(text)


def tests(count):
    rules = each("      - {name: r@, when: weight = @, then: @}", count)
    decisions = each("  - {name: d@, decide: fee, fields: {weight: @}, expect: {rules: [r@]}}", count)
    talks = each("  - {name: t@, turns: [{say: ship @ kg, expect: {reply: That costs @.}}]}", count)
    write(
        ruleset_yaml=SHOP.replace("    rules:\n", f"    rules:\n{rules}"),
        ruleset_test_yaml=f"tests:\n{decisions}{talks}",
    )


@cache
def recorded(messages):
    folder = Path(tempfile.mkdtemp(dir=HOME.name))
    (folder / "ruleset.yaml").write_text(SHOP)
    (folder / "new.yaml").write_text(SHOP.replace("< 20", "< 30"))
    (folder / "in.jsonl").write_text(messages)
    ruleloop("run . --batch in.jsonl", folder)
    shutil.rmtree(folder / "cache")
    return folder


def store(message):
    return lambda count: shutil.copytree(recorded(each(message, count)), ".", dirs_exist_ok=True)


def documents(count):
    pages = {f"{n}_md": prose(300, n) for n in range(count)}
    write(ruleset_yaml="ruleloop: 1\ndocuments:\n  policy: {files: ['*.md']}\n", **pages)


def examples(count):
    lists = ([f"{WORDS[n]} {prose(5, n * 5 + k)}" for k in range(5)] for n in range(count))
    routes = [{"name": f"r{n}", "examples": texts, "do": [{"reply": "ok"}]} for n, texts in enumerate(lists)]
    write(ruleset_yaml=json.dumps({"ruleloop": 1, "routes": routes}, indent=1))


def policy(clause):
    return lambda count: write(policy_md=f"# Returns\n\n{each(clause, count)}")


def csv_facts(count):
    write(facts_csv="weight,zone\n" + each("@,~", count))


def excel_facts(count):
    write()
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [("weight", "zone"), *((n, WORDS[n % 50]) for n in range(count))]:
        sheet.append(row)
    book.save("facts.xlsx")


def answering(body, message='{"text": "go"}', messages=100, **files):
    write(ruleset_yaml=f"ruleloop: 1\n{body}", in_jsonl=each(message, messages), **files)


def route(steps):
    return f"routes:\n  - name: go\n    keywords: [go]\n    do:\n{steps}\n"


LOOKUP = "  find@: {action: lookup, config: {file: rows.csv, key: id}}"


def lookup(count):
    steps = "      - {call: find0, with: {id: k3}, into: row}\n      - reply: '{row.name}'"
    answering(f"tools:\n{each(LOOKUP, 1)}{route(steps)}", rows_csv="id,name,price\n" + each("k@,~,@.5", count))


def many_routes(count):
    routes = each("  - {name: r@, keywords: [word@], do: [{reply: ~}]}", count)
    answering(f"routes:\n{routes}", json.dumps({"text": f"word{count - 1}"}))


def many_fields(count):
    fields = each("  f@: {type: integer, default: @, extract: '~ (\\d+)'}", count)
    answering(
        f"fields:\n{fields}routes:\n" + each("  - {name: r@, keywords: [word@], do: [{reply: 'Is {f@}'}]}", count),
        '{"text": "word1"}',
    )


def many_tools(count):
    routes = each("  - {name: r@, keywords: [word@], do: [{call: find@, with: {id: k1}, into: row@}]}", count)
    answering(f"tools:\n{each(LOOKUP, count)}routes:\n{routes}", '{"text": "word1"}', rows_csv="id,name\nk1,a\n")


def tested_tools(count):
    many_tools(count)
    Path("ruleset.test.yaml").write_text(
        "tests:\n" + each("  - turns: [{say: word@, expect: {calls: [find@]}}]", count)
    )


def after_running(prepare):
    def run(count):
        prepare(count)
        ruleloop(BATCH)

    return run


def long_message(characters):
    text = f"ship 3 kg {prose(characters // 7)}"[:characters]
    write(in_jsonl=each(json.dumps({"text": text}), 20))


def long_loop(options):
    def prepare(count):
        steps = (
            f"      - {{for_each: '{{items}}', as: item, {options}collect: '{{row.name}}', into: names, do: [CALL]}}"
        )
        steps = steps.replace("CALL", "{call: find0, with: {id: '{item}'}, into: row}")
        message = json.dumps({"session": "s", "text": "go", "fields": {"items": [f"k{n}" for n in range(count)]}})
        body = f"fields: {{items: array}}\ntools:\n{each(LOOKUP, 1)}{route(steps)}"
        answering(body, message, 1, rows_csv="id,name\n" + each("k@,~", count))

    return prepare


def masked_values(count):
    lines = (json.dumps({"session": "s", "text": f"ship 3 kg, {4111_0000_0000_0000 + n * 7919}"}) for n in range(count))
    write(in_jsonl="\n".join(lines))


ONE_SESSION = store('{"session": "s", "user": "u", "text": "ship @ kg"}')
SESSIONS = store('{"session": "s@", "user": "u", "text": "ship @ kg ~"}')
BATCH = "run . --batch in.jsonl"
IMPORT = "import policy.md"
# The command, what grows, the large size, and what makes its input.
CASES = [
    ("test", "rules, each with 2 tests", 100, tests),
    ("test --coverage", "rules, each with 2 tests", 100, tests),
    ("test", "tools, each with a route and a test", 100, tested_tools),
    ("explain s", "turns", 300, ONE_SESSION),
    ("explain s", "masked values", 100, after_running(masked_values)),
    ("explain s", "for_each items", 500, after_running(long_loop(""))),
    ("replay s", "turns", 300, ONE_SESSION),
    ("audit s", "turns", 300, ONE_SESSION),
    ("check", "fields", 200, many_fields),
    ("check", "tools", 100, many_tools),
    ("sessions --limit 0", "sessions", 500, SESSIONS),
    ("sessions absent", "sessions", 500, SESSIONS),
    ("diff ruleset.yaml new.yaml --store sqlite:///store.db", "sessions", 500, SESSIONS),
    ("erase u", "sessions", 500, SESSIONS),
    ("prune --older-than 1ms", "sessions", 500, SESSIONS),
    ("migrate sqlite:///store.db sqlite:///copy.db", "sessions", 500, SESSIONS),
    ("index .", "documents", 200, documents),
    ("index .", "routes with 5 examples", 100, examples),
    (IMPORT, "clauses in a section", 40, policy("1.@ ~ers may be returned within 1@ days of delivery.\n")),
    (IMPORT, "clauses with a field each", 40, policy("1.@ ~ items cannot be returned.\n")),
    (IMPORT, "sections", 40, policy("## ~\n\nItems may be returned within 1@ days of delivery, except ~ cards.\n")),
    ("decide . fee facts.csv", "rows", 10_000, csv_facts),
    ("decide . fee facts.xlsx", "rows", 10_000, excel_facts),
    (BATCH, "rows to look up", 10_000, lookup),
    (BATCH, "routes", 300, many_routes),
    (BATCH, "fields", 200, many_fields),
    (BATCH, "tools", 100, many_tools),
    (BATCH, "characters in a message", 20_000, long_message),
    (BATCH, "for_each items", 2_000, long_loop("")),
    (BATCH, "parallel items", 2_000, long_loop("parallel: 8, ")),
    (BATCH, "masked values in a session", 100, masked_values),
]


def measure(command, unit, large, prepare):
    seconds = []
    for count in (SMALL, large, large * 10):
        os.chdir(tempfile.mkdtemp(dir=HOME.name))
        prepare(count)
        seconds.append(ruleloop(command))
    small, middle, most = seconds
    unit_costs = max(middle - small, NOISE) / (large - SMALL), (most - small) / (large * 10 - SMALL)
    ratio = 10 * unit_costs[1] / unit_costs[0]
    growth = f"{ratio:.0f}" if middle - small > NOISE else f"over {ratio:.0f}" if ratio > 10 else "-"
    return f"`{command}`", f"{large:,} {unit}", *(f"{spent:.2f}" for spent in seconds), growth


if __name__ == "__main__":
    chosen = [case for case in CASES if any(word in f"{case[0]} {case[1]}" for word in sys.argv[1:] or [""])]
    print("Growth compares the last two times, less start-up: 10 is linear, and - is too quick to tell.\n")
    print_table(
        ["Command", "Large input", "Small, s", "Large, s", "Ten times, s", "Growth"],
        (measure(*case) for case in chosen),
    )
