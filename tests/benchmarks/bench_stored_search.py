"""Times a whole turn that searches documents in PostgreSQL, beside SQLite: bench_stored_search.py [PASSAGES].

The passages are those of bench_search.py, and it needs RULELOOP_DATA too. Embedding so many with a real model would
take long, so the encoder sums a random vector for each word, in 384 dimensions, and costs next to nothing.
"""

import asyncio
import os
import random
import re
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import mean, median
from types import SimpleNamespace
from zlib import crc32

import numpy as np
from bench_search import RULES, both_languages, write_passages
from timing import print_table

import ruleloop

sys.path.append(str(Path(__file__).parents[1]))
from servers import running_pgvector, sql

QUERIES = 40
BY_MEANING = RULES.replace("requires:", "model: m, requires:") + "models: {m: {provider: sums, model: any}}"


class Sums:
    name = identity = "sums"
    remote = False

    def __call__(self, model, config, files):
        return self

    def encoder(self, config):
        return self

    def can_read(self, text):
        return True

    def encode(self, texts):
        sums = np.array([sum(map(direction, ["", *re.findall(r"[a-z]+|\w\w", text.lower())])) for text in texts])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@cache
def direction(word):
    return np.random.default_rng(crc32(word.encode())).standard_normal(384, np.float32)


async def measure(folder, server, queries):
    # This role may not create the extension, so it has none until it is given one.
    sql(server.url(), "CREATE ROLE modest LOGIN")
    sql(server.url(), "ALTER ROLE modest SET maintenance_work_mem = '512MB'")
    url = server.new_database("OWNER modest")
    sqlite, postgres = f"sqlite:///{folder}/store.db", url.replace("postgres@", "modest@")
    plugin, expected = SimpleNamespace(ruleloop_models=ruleloop.hookimpl(lambda: [Sums()])), {}
    for number, (name, store, text) in enumerate(
        [
            ("SQLite", sqlite, RULES),
            ("PostgreSQL", postgres, RULES),
            ("PostgreSQL, another machine", postgres, RULES),
            ("SQLite", sqlite, BY_MEANING),
            ("PostgreSQL", postgres, BY_MEANING),
            ("PostgreSQL, pgvector added", postgres, BY_MEANING),
        ]
    ):
        os.environ["RULELOOP_CACHE"] = f"{folder}/.cache{number}"
        (folder / "ruleset.yaml").write_text(text)
        if "pgvector" in name:
            sql(url, "CREATE EXTENSION vector")
        async with ruleloop.Agent(ruleloop.load(folder, [plugin]), store) as agent:
            _, first = await timed(agent, "card")
            runs = [[await timed(agent, query) for query in queries] for _ in range(3)]
        replies = [reply for reply, _ in runs[0]]
        alike = mean(ours == theirs for ours, theirs in zip(replies, expected.setdefault(text, replies), strict=True))
        best = [min(seconds for _, seconds in tries) * 1000 for tries in zip(*runs, strict=True)]
        ranking = "words" if text is RULES else "words and meaning"
        yield ranking, name, f"{first:.1f}", f"{median(best):.1f}", f"{max(best):.1f}", f"{alike:.0%}"


async def timed(agent, query):
    started = time.perf_counter()
    return (await agent.send(query)).reply, time.perf_counter() - started


async def main(count):
    random.seed(0)
    languages = both_languages()
    queries = [query for language in languages for query in random.sample(language.messages, QUERIES)]
    with tempfile.TemporaryDirectory() as folder, running_pgvector() as server:
        write_passages(Path(folder), languages, count)
        rows = [row async for row in measure(Path(folder), server, queries)]
    print_table(["Ranking", "Store", "First search, s", "Turn, ms", "Slowest", "Same five as SQLite"], rows)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
