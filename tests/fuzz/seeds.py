"""Texts to start from, gathered from the tests and the starters."""

import ast
import csv
import io
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

_CASE_HEADING = re.compile(r"^===? .*\n", re.MULTILINE)
_ERROR_MARK = re.compile(r" #! .*")


def files(*globs):
    return [path for glob in globs for path in sorted(ROOT.glob(glob))]


def strings_in(*globs):
    """Every string that some test modules spell out."""
    nodes = (node for path in files(*globs) for node in ast.walk(ast.parse(path.read_bytes())))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def conditions():
    return strings_in("tests/language/test_*.py")


def times():
    return [line for text in strings_in("tests/plugins/test_times.py") for line in text.splitlines()]


def sheets(headers):
    """Each cell that the tests know, as a table of one rule under each of two headers."""
    cells = strings_in("tests/ruleset/test_spreadsheets.py", "tests/sheets/test_*.py")
    return [
        _as_csv([f"when {headers[(position + turn) % len(headers)]}", "then"], [cell, cell if turn else "1"])
        for position, cell in enumerate(cells)
        for turn in range(2)
    ]


def rulesets():
    whole = files("rulesets/*/ruleset.yaml", "tests/*/*/ruleset.yaml", "tests/**/every_*.yaml")
    collections = files("tests/ruleset/compiling/cases/*.txt", "tests/authoring/checks/cases.txt")
    cases = [case for path in collections for case in _CASE_HEADING.split(path.read_text("utf-8"))[1:]]
    parts = [_ERROR_MARK.sub("", case) for case in cases] + strings_in("tests/ruleset/reading/test_*.py")
    return [path.read_text("utf-8") for path in whole] + [f"ruleloop: 1\n{part}" for part in parts if ":" in part]


def side_files():
    """What the rulesets above name, by path."""
    folders = files("rulesets/*/", "tests/samples/*/")
    paths = ((folder, path) for folder in folders for path in sorted(folder.rglob("*.*")))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for folder, path in paths if path.is_file()}


def _as_csv(*rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue()
