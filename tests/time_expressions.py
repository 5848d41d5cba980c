"""Scores a reader of times on the public time expressions."""

import json
import zlib
from collections import Counter
from datetime import UTC, datetime

POINTS = ("date", "datetime")
RANGES = ("daterange", "datetimerange")


def rows(data, language):
    lines = (data / "time_expressions" / f"{language}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def held_out(row):
    """A fixed third of the rows, to keep out of sight while changing the grammar."""
    return zlib.crc32(row["text"].encode()) % 3 == 0


def found_in(read, row):
    return read(row["text"], datetime.fromisoformat(row["now"][:19]).replace(tzinfo=UTC))


def starts(expected):
    written = [value.get("value") or value.get("start") or "" for value in expected["values"]]
    return {datetime.fromisoformat(each).replace(tzinfo=UTC) for each in written if each[4:5] == "-"}


def verdict(found, expected):
    """Right if a time starts where it should. Otherwise wrong if a time was read from any of the same words."""
    if any(start in starts(expected) for _, start, *_ in found):
        return "right"
    words = expected["text"].replace("，", ",")
    texts = [text.lower().replace("，", ",") for text, *_ in found]
    overlaps = any(words in text or text in words or set(text.split()) & set(words.split()) for text in texts)
    return "wrong" if overlaps else "none"


def score(read, some_rows, types):
    """How many expressions of those types are right, wrong and unanswered."""
    return Counter(
        verdict(found_in(read, row), expected)
        for row in some_rows
        for expected in row["expected"]
        if expected["type"].removeprefix("datetimeV2.") in types
    )


def false_alarms(read, some_rows):
    """On how many rows with nothing to find it finds something, and how many such rows there are."""
    fired = [bool(found_in(read, row)) for row in some_rows if not row["expected"]]
    return sum(fired), len(fired)
