"""The `examples` router beside plain classifiers: accuracy, what declining costs and catches, and time.

RULELOOP_DATA=PATH python tests/benchmarks/bench_route.py
"""

import asyncio
import json
import os
import random
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from timing import best_seconds, print_table

from ruleloop import RouteRequest, RouteSummary
from ruleloop.files import Folder
from ruleloop_plugins.examples import ExamplesRouter
from ruleloop_plugins.onnx import Onnx

DATA = Path(os.environ["RULELOOP_DATA"])
OFF_TOPIC = (Path(__file__).parent / "off_topic.txt").read_text().splitlines()[1:]
run = asyncio.Runner().run


def rows(name, part):
    lines = (DATA / name / f"{part}.jsonl").read_text(encoding="utf-8").splitlines()
    return [(row["text"], row["label"]) for row in map(json.loads, lines)]


def router(train, encoder=None):
    examples = defaultdict(list)
    for text, label in train:
        examples[label].append(text)
    options = {"model": SimpleNamespace(name="mini", encoder=lambda: encoder)} if encoder else {}
    made = ExamplesRouter([RouteSummary(label, examples=tuple(texts)) for label, texts in examples.items()], options)
    run(made.prepare())
    return made


async def one_by_one(made, texts):
    return [await made.route(RouteRequest(text, bool)) for text in texts]


async def together(made, texts):
    return await asyncio.gather(*(made.route(RouteRequest(text, bool)) for text in texts))


def share(flags):
    flags = list(flags)
    return f"{sum(flags) / len(flags):.2%}"


def plain_accuracy(train, test, encoder):
    (texts, labels), (asked, wanted) = zip(*train, strict=True), zip(*test, strict=True)
    if encoder:
        got = LogisticRegression(C=50, max_iter=1000).fit(encoder.encode(texts), labels).predict(encoder.encode(asked))
    else:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4) if texts[0].isascii() else (1, 2))
        got = make_pipeline(grams, RidgeClassifier()).fit(texts, labels).predict(asked)
    return share(got == wanted)


def accuracy(title, train, test, off_topic, encoder=None):
    made, texts = router(train, encoder), [text for text, _ in test]
    tried = list(zip(run(together(made, texts)), (label for _, label in test), strict=True))
    numbers = {label: f"r{number}" for number, (_, label) in enumerate(train)}
    nameless = run(together(router([(text, numbers[label]) for text, label in train], encoder), texts))
    return (
        title,
        plain_accuracy(train, test, encoder),
        share(choice.route == label for choice, label in tried),
        share(choice.route == numbers[label] for choice, (_, label) in zip(nameless, test, strict=True)),
        share(choice.route == label and not choice.declined for choice, label in tried),
        share(choice.declined for choice in run(together(made, off_topic))) if off_topic else "",
    )


def accuracies(encoder):
    bank, assistant = ([rows(name, part) for part in ("train", "test")] for name in ("banking77", "massive_zh"))
    # MASSIVE's labels start with their scenario. Every other scenario is left out, to serve as off the topic.
    kept = set(sorted({label.split("_")[0] for _, label in assistant[0]})[::2])
    half = [[row for row in part if row[1].split("_")[0] in kept] for part in assistant]
    others = [text for text, label in assistant[1] if label.split("_")[0] not in kept]
    print_table(
        ("set", "plain classifier", "never declining", "with nameless routes", "by default", "off topic turned away"),
        [
            accuracy("banking77, all-MiniLM-L6-v2", *bank, OFF_TOPIC, encoder),
            accuracy("banking77, lexical", *bank, OFF_TOPIC),
            accuracy("massive_zh, lexical", *assistant, ()),
            accuracy("massive_zh, half its scenarios, lexical", *half, others),
        ],
    )


def timings(encoder):
    train, texts = rows("banking77", "train"), [text for text, _ in rows("banking77", "test")[::20]]
    words, chance = sorted({word for text, _ in rows("banking77", "test") for word in text.split()}), random.Random(1)
    table = []
    for routes in (77, 150, 1500):
        made_up = [(" ".join(chance.sample(words, 10)), f"r{n // 10}") for n in range(routes * 10 - len(train))]
        started = time.perf_counter()
        made = router([(f"{text} {routes}", label) for text, label in train] + made_up)
        learnt = time.perf_counter() - started
        [seconds] = best_seconds(lambda made=made: run(one_by_one(made, texts)))
        table.append((routes, f"{learnt:.1f} s", f"{seconds / len(texts) * 1e6:.0f} µs"))
    print_table(("routes of ten examples, lexical", "training", "a message"), table)

    made = router(train, encoder)
    alone, *routed = best_seconds(
        lambda: [encoder.encode([text]) for text in texts],
        lambda: run(one_by_one(made, texts)),
        lambda: run(together(made, texts)),
    )
    row = [f"{seconds / len(texts) * 1e3:.2f} ms ({seconds / alone:.2f}x)" for seconds in (alone, *routed)]
    print_table(("the encoder alone", "routed one by one", "routed all at once"), [row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RULELOOP_CACHE"] = cache
        mini = Onnx("Xenova/all-MiniLM-L6-v2", {}, Folder(cache)).encoder({})
        accuracies(mini)
        timings(mini)
