"""`scan` beside flashtext on 200 characters of real messages, and its cost on long and nasty texts.

RULELOOP_DATA=PATH python tests/benchmarks/bench_scan.py
"""

import json
import os
import random
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from flashtext import KeywordProcessor
from timing import best_seconds, print_table

import ruleloop

DATA = Path(os.environ["RULELOOP_DATA"])
SIZES = (100, 1_000, 10_000, 100_000)
TEXTS = 100


def filters(terms=(), patterns=(), then="tag"):
    """A loaded ruleset with one filter."""
    entry = {"name": "listed", "file": "terms.txt", "then": then} if terms else {"name": "listed", "then": then}
    if patterns:
        entry["patterns"] = patterns
    with TemporaryDirectory() as folder:
        Path(folder, "terms.txt").write_text("\n".join(terms), encoding="utf-8")
        Path(folder, "rules.yaml").write_text(json.dumps({"ruleloop": 1, "filters": [entry]}), encoding="utf-8")
        return ruleloop.load(Path(folder, "rules.yaml"))


def lines(name):
    return (DATA / name).read_text(encoding="utf-8").splitlines()


def texts(corpus, separators):
    """Real messages, joined and cut to 200 characters."""
    messages = [" ".join(json.loads(line)["text"].split()) for line in lines(f"{corpus}/test.jsonl")]
    rng = random.Random(0)
    return ["".join(each + rng.choice(separators) for each in rng.sample(messages, 60))[:200] for _ in range(TEXTS)]


def check_equal(rules, peer, text):
    """Equal in English. In Chinese we find more, since flashtext skips overlapping and adjoining terms."""
    ours = {(hit.start, hit.end) for hit in rules.scan(text).hits}
    theirs = {(start, end) for _, start, end in peer.extract_keywords(text, span_info=True)}
    assert ours == theirs if not re.search("[一-鿿]", text) else ours >= whole_words(theirs, text), text


def whole_words(spans, text):
    """Beside Chinese, flashtext also finds a Latin term at the end of a longer word."""
    return {(start, end) for start, end in spans if not re.fullmatch("[a-zA-Z0-9]{2}", text[start - 1 : start + 1])}


def scan_all(rules, messages):
    for text in messages:
        rules.scan(text).hits  # noqa: B018


def extract_all(peer, messages):
    for text in messages:
        peer.extract_keywords(text, span_info=True)


def beside_flashtext():
    typed = [text.replace("'", "’") for text in texts("banking77", [" ", "  ", " 😀 ", " “ok” ", "\n", " — ", " ❤️ "])]
    workloads = {
        "terms_en": {"English": texts("banking77", [" "]), "English, curly quotes and emoji": typed},
        "terms_zh": {"Chinese": texts("massive_zh", "，，，。。？！；")},
    }
    for source, kinds in workloads.items():
        vocabulary = lines(f"{source}/terms.txt")
        for size in SIZES:
            terms = random.Random(size).sample(vocabulary, min(size, len(vocabulary)))
            tagging, masking, peer = filters(terms), filters(terms, then="mask"), KeywordProcessor()
            peer.add_keywords_from_list(terms)
            for kind, messages in kinds.items():
                for text in messages:
                    check_equal(tagging, peer, text)
                ours = [partial(scan_all, rules, messages) for rules in (tagging, masking)]
                tag, mask, theirs = best_seconds(*ours, partial(extract_all, peer, messages), repeats=40)
                hits = sum(len(tagging.scan(text).hits) for text in messages) / TEXTS
                times = (f"{seconds / TEXTS * 1e6:.1f}" for seconds in (tag, mask, theirs))
                yield kind, len(terms), f"{hits:.1f}", *times, f"{theirs / tag:.1f}x", f"{theirs / mask:.1f}x"


def long_texts():
    terms = ["drop", "drop it", "哈", "哈哈", "strasse"]
    cases = {
        "all hits": (filters(terms, then="mask"), "drop it "),
        "overlapping hits": (filters(terms, then="mask"), "哈"),
        "combining marks": (filters(terms, then="mask"), "\u0301\u0316"),
        "invisible characters": (filters(terms, then="mask"), "d\u200brop\u200b\u200b "),
        "expanding letters": (filters(terms, then="mask"), "Straße  "),
        r"pattern `\b\d+\b`": (filters(patterns=[r"\b\d+\b"], then="mask"), "号码１２３，"),
        "pattern that reads ahead": (filters(patterns=["a.*z|a"], then="mask"), "a"),
    }
    for name, (rules, unit) in cases.items():
        scans = [partial(rules.scan, unit * (length // len(unit))) for length in (2_000, 20_000, 200_000)]
        yield name, *(f"{seconds * 1e3:.2f}" for seconds in best_seconds(*scans, repeats=2))


def loading():
    for source in ("terms_en", "terms_zh"):
        terms = lines(f"{source}/terms.txt")
        yield source, len(terms), f"{best_seconds(partial(filters, terms), repeats=2)[0]:.2f}"


if __name__ == "__main__":
    header = ["Text", "Terms", "Hits", "tag, µs", "mask, µs", "flashtext, µs", "tag", "mask"]
    print_table(header, beside_flashtext())
    print_table(["Text", "2,000 characters, ms", "20,000", "200,000"], long_texts())
    print_table(["Loading", "Terms", "Seconds"], loading())
