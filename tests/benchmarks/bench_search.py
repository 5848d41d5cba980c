"""Times a whole turn that searches, beside SQLite's FTS5 alone: bench_search.py [PASSAGES...]. Needs RULELOOP_DATA.

Half the passages are English and half Chinese. Their words follow Zipf's law, with real common words at the top.
"""

import asyncio
import json
import os
import random
import re
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path
from statistics import median

from timing import best_seconds, print_table

import ruleloop
from ruleloop_plugins.documents.words import parts_of, spaced, stemmer

DATA = Path(os.environ["RULELOOP_DATA"])
PASSAGES_IN_A_FILE = 200
QUERIES = 20
RULES = """
ruleloop: 1
documents: {all: {files: "*.md", requires: doc.date IS NULL}}
limits: {step_timeout: 1h, task_timeout: 1h}
routes: [{name: answer, do: [{search: all, into: found}, {reply: "{[x.text for x in found.passages]}"}]}]
routing: {fallback: answer}
"""


def messages(name):
    return [json.loads(line)["text"] for line in (DATA / name / "test.jsonl").read_text("utf-8").splitlines()]


class Language:
    def __init__(self, name, messages, word, rare, space):
        common = Counter(re.findall(word, " ".join(messages).lower()))
        self.name, self.messages, self.space = name, messages, space
        self.words = [
            *(word for word, _ in common.most_common()),
            *(DATA / rare / "terms.txt").read_text("utf-8").split(),
        ]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def passage(self):
        return self.space.join(random.choices(self.words, cum_weights=self.weights, k=50))


def write_passages(folder, languages, count):
    passages = [languages[number % 2].passage() for number in range(count)]
    for start in range(0, count, PASSAGES_IN_A_FILE):
        (folder / f"{start}.md").write_text("\n\n".join(passages[start : start + PASSAGES_IN_A_FILE]), "utf-8")
    (folder / "ruleset.yaml").write_text(RULES)
    return passages


def fts5(passages):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE passages USING fts5(words, content='', tokenize=porter)")
    rows = ((number, spaced(text)) for number, text in enumerate(passages))
    database.executemany("INSERT INTO passages(rowid, words) VALUES (?, ?)", rows)

    def search(query):
        terms = " OR ".join({f'"{term}"' for part in parts_of(query, stemmer()) for term in part.terms}) or '""'
        found = database.execute("SELECT rowid FROM passages WHERE words MATCH ? ORDER BY rank LIMIT 20", [terms])
        return [passages[number] for (number,) in found]

    return search


async def first_search(agent):
    """How long it took, and the longest that other conversations had to wait meanwhile."""
    started, stall, turn = time.perf_counter(), 0, asyncio.create_task(agent.send("card"))
    while not turn.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        stall = max(stall, time.perf_counter() - before)
    return time.perf_counter() - started, stall


def measure(folder, languages, count, runner):
    passages = write_passages(folder, languages, count)
    agent = runner.run(ruleloop.Agent(ruleloop.load(folder), "memory:").__aenter__())
    seconds, stall = runner.run(first_search(agent))
    print(f"{count:,} passages indexed in {seconds:.1f} s; others waited at most {stall * 1000:.0f} ms\n")
    peer = fts5(passages)

    def ours(query):
        return runner.run(agent.send(query)).reply

    for position, language in enumerate(languages):
        for passage in random.sample(passages[position::2], 3):
            assert ours(passage).startswith(peer(passage)[0]), "both must find the passage that is quoted"
        common = [language.space.join(random.sample(language.words[:60], 8)) for _ in range(QUERIES)]
        for kind, queries in {
            "real messages": random.sample(language.messages, QUERIES),
            "8 common words": common,
        }.items():
            timed = [best_seconds(lambda q=q: ours(q), lambda q=q: peer(q), repeats=3) for q in queries]
            figures = (f"{pick(times) * 1000:.1f}" for times in zip(*timed, strict=True) for pick in (median, max))
            yield f"{count:,}", language.name, kind, *figures
    runner.run(agent.__aexit__())


def both_languages():
    return [
        Language("English", messages("banking77"), "[a-z]+", "terms_en", " "),
        Language("Chinese", messages("massive_zh"), "[\u4e00-\u9fff]{2}", "terms_zh", ""),
    ]


def main(counts):
    random.seed(0)
    languages = both_languages()
    for count in counts:
        with tempfile.TemporaryDirectory() as folder, asyncio.Runner() as runner:
            os.environ["RULELOOP_CACHE"] = f"{folder}/.cache"
            rows = list(measure(Path(folder), languages, count, runner))
        print_table(["Passages", "Language", "Queries", "Turn, ms", "Slowest", "FTS5, ms", "Slowest"], rows)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [100_000])
