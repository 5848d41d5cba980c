"""`read_times` beside dateparser: accuracy on the public time expressions, and cost on real and long messages.

RULELOOP_DATA=PATH python tests/benchmarks/bench_times.py
"""

import json
import os
import sys
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from dateparser.search import search_dates
from timing import best_seconds, print_table

from ruleloop_plugins.times import read_times

sys.path.append(str(Path(__file__).parents[1]))
from time_expressions import POINTS, RANGES, false_alarms, held_out, rows, score

DATA = Path(os.environ["RULELOOP_DATA"])
NOW = datetime(2026, 3, 11, 10, tzinfo=UTC)
LONG_TEXTS = (
    "Where is my card? ",
    "See you tomorrow at 3pm. ",
    "明天下午三点见。",
    "one ",
    "1",
    "一",
    "1/1-",
    "周一、",
)


def dateparser(language, text, now):
    found = search_dates(text, languages=[language], settings={"RELATIVE_BASE": now.replace(tzinfo=None)})
    return [(words, moment.replace(tzinfo=UTC)) for words, moment in found or ()]


def shares(verdicts):
    total = verdicts.total()
    return [total, *(f"{verdicts[each]} ({verdicts[each] / total:.1%})" for each in ("right", "wrong"))]


def accuracy():
    for language in ("en", "zh"):
        whole = rows(DATA, language)
        for name, read in (("ruleloop", read_times), ("dateparser", cache(partial(dateparser, language)))):
            for part, some in (("whole", whole), ("a third", list(filter(held_out, whole)))):
                points, ranges = score(read, some, POINTS), score(read, some, RANGES)
                yield (
                    language,
                    name,
                    part,
                    *shares(points),
                    *shares(ranges),
                    "{} of {}".format(*false_alarms(read, some)),
                )


def read_all(read, messages):
    for message in messages:
        read(message, NOW)


def costs():
    for corpus, language in (("banking77", "en"), ("massive_zh", "zh")):
        lines = (DATA / corpus / "test.jsonl").read_text(encoding="utf-8").splitlines()
        messages = [json.loads(line)["text"] for line in lines]
        for kind, has_time in (("no time", False), ("a time", True)):
            some = [message for message in messages if bool(read_times(message, NOW)) == has_time]
            sample = some[:: len(some) // 50]  # dateparser is too slow for them all
            ours, theirs = best_seconds(
                partial(read_all, read_times, some), partial(read_all, partial(dateparser, language), sample), repeats=5
            )
            yield corpus, kind, len(some), f"{ours / len(some) * 1e6:.1f}", f"{theirs / len(sample) * 1e6:.0f}"


def long_texts():
    for unit in LONG_TEXTS:
        texts = ["today 今天 " + unit * (size // len(unit)) for size in (20_000, 200_000)]
        seconds = best_seconds(*(partial(read_times, text, NOW) for text in texts), repeats=2)
        yield f"`{unit}`", *(f"{each * 1e3:.0f}" for each in seconds)


if __name__ == "__main__":
    verdicts = ("right", "wrong")
    print_table(("language", "reader", "rows", "dates", *verdicts, "ranges", *verdicts, "false alarms"), accuracy())
    print_table(("messages", "with", "count", "ruleloop µs", "dateparser µs"), costs())
    print_table(("repeated", "20,000 characters, ms", "200,000 characters, ms"), long_texts())
