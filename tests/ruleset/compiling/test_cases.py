"""Each case in `cases/` is a ruleset that must give exactly the errors marked in it, or load if none is.

A case starts at `=== its name`. A line that is wrong ends in `#! code`, or `#! code: words in the message or hint`.
"""

import re
from pathlib import Path

import pytest

from ruleloop import RulesetError


def read_cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt")):
        for name, text in re.findall(r"^=== (.*)\n((?:(?!===).*\n)*)", path.read_text("utf-8"), re.MULTILINE):
            yield pytest.param(text, id=f"{path.stem}: {name}")


@pytest.mark.parametrize("text", list(read_cases()))
def test_gives_exactly_the_marked_errors(compile_yaml, text):
    lines = [line.split(" #! ") for line in text.splitlines()]
    marks = [(number, *mark.partition(": ")[::2]) for number, (_, *marks) in enumerate(lines, 1) for mark in marks]
    try:
        compile_yaml("\n".join(line for line, *_ in lines))
        found = []
    except RulesetError as error:
        found = error.diagnostics
    assert sorted((d.line, d.code) for d in found) == sorted(mark[:2] for mark in marks), "\n".join(map(str, found))
    for line, code, words in marks:
        assert any(words in f"{d.message} {d.hint}" for d in found if (d.line, d.code) == (line, code))
    assert all(diagnostic.hint for diagnostic in found)
