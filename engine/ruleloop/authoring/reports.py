"""Findings and test results in the formats that CI systems read. Users' text stays text in each."""

from __future__ import annotations

import html
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote
from xml.etree import ElementTree

from ruleloop.diagnostics import Diagnostic, Place

Format = Literal["sarif", "junit", "github"]

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_LINK = re.compile(r"\[([^][]*)\](?=\()")
# XML cannot hold most of these in any spelling, and a terminal would obey the rest.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
# GitHub drops a job summary of more than 1 MiB.
_SUMMARY_BYTES = 900_000


@dataclass(frozen=True, slots=True)
class Case:
    """One test. `failure` says what went wrong, or is None if it passed."""

    group: str
    name: str
    place: Place
    failure: str | None = None
    seconds: float = 0.0


def render(
    format: Format, *, title: str, diagnostics: Iterable[Diagnostic] = (), cases: Iterable[Case] = (), summary: str = ""
) -> str:
    """A whole report. For `github`, it also appends the job summary to the file that GITHUB_STEP_SUMMARY names.

    `title` and `summary` are plain text.
    """
    if format == "junit":
        return _junit(title, diagnostics, cases, summary)
    failures = (
        Diagnostic("test-failed", f"{case.name}: {case.failure}", "", case.place)
        for case in cases
        if case.failure is not None
    )
    found = [*diagnostics, *failures]
    if format == "sarif":
        return _sarif(found)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(_job_summary(title, found, summary))
    return "\n".join(map(_annotation, found))


def _sarif(diagnostics: Sequence[Diagnostic]) -> str:
    rules = [
        {"id": code, "shortDescription": {"text": code.replace("-", " ").capitalize()}}
        for code in sorted({diagnostic.code for diagnostic in diagnostics})
    ]
    run = {
        "tool": {"driver": {"name": "ruleloop", "version": version("ruleloop"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(diagnostic) for diagnostic in diagnostics],
    }
    return json.dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, ensure_ascii=False, indent=2)


def _sarif_result(diagnostic: Diagnostic) -> dict[str, Any]:
    place, path = diagnostic.place, _path(diagnostic.place)
    region = {"startLine": place.line}
    if not place.cell:
        region |= {"startColumn": place.column, "endColumn": place.column + place.length}
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    return {
        "ruleId": diagnostic.code,
        "level": diagnostic.severity,
        "message": {"text": _SARIF_LINK.sub(r"\\[\1\\]", _text(diagnostic))},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }


def _junit(title: str, diagnostics: Iterable[Diagnostic], cases: Iterable[Case], summary: str) -> str:
    findings = (
        Case(each.file, f"{each.code} at {_where(each.place)}", each.place, _text(each)) for each in diagnostics
    )
    every = [*findings, *cases]
    totals = {
        "name": _printable(title),
        "tests": str(len(every)),
        "failures": str(sum(case.failure is not None for case in every)),
        "errors": "0",
        "time": f"{sum(case.seconds for case in every):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for case, name in zip(every, _distinct(_printable(case.name) for case in every), strict=True):
        where = {"classname": _printable(case.group), "file": _printable(_path(case.place).as_posix())}
        element = ElementTree.SubElement(
            suite, "testcase", where, name=name, line=str(case.place.line), time=f"{case.seconds:.3f}"
        )
        if case.failure is not None:
            failure = _printable(case.failure)
            ElementTree.SubElement(element, "failure", message=failure.partition("\n")[0]).text = failure
    if summary:
        ElementTree.SubElement(suite, "system-out").text = _printable(summary)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}'


def _distinct(names: Iterable[str]) -> list[str]:
    """GitLab drops the cases that share a name."""
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for name in names:
        numbered = name
        while numbered in taken:
            copies[name] += 1
            numbered = f"{name} ({copies[name] + 1})"
        taken[numbered] = None
    return list(taken)


def _annotation(diagnostic: Diagnostic) -> str:
    place = diagnostic.place
    properties = {"file": _path(place).as_posix(), "line": str(place.line), "title": diagnostic.code}
    if not place.cell:
        properties["col"] = str(place.column)
    listed = ",".join(f"{key}={_percent_encoded(value, ':,')}" for key, value in properties.items())
    return f"::{diagnostic.severity} {listed}::{_percent_encoded(_text(diagnostic))}"


def _percent_encoded(text: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda found: f"%{ord(found[0]):02X}", _printable(text))


def _job_summary(title: str, diagnostics: Sequence[Diagnostic], summary: str) -> str:
    """GitHub shows only ten annotations of each level. This is HTML with no blank line, where Markdown is not read."""
    lines = [f"<h3>{_html(title)}</h3>"]
    if summary:
        lines.append(f"<pre>{_html(summary[: _SUMMARY_BYTES // 10])}</pre>")
    room = _SUMMARY_BYTES - len("".join(lines).encode())
    for shown, each in enumerate(diagnostics):
        heading = f"{_path(each.place).as_posix()}:{_where(each.place)}  {each.severity}[{each.code}]"
        entry = f"<pre><b>{_html(heading)}</b>&#10;{_html(_text(each))}</pre>"
        if (room := room - len(entry.encode())) < 0:
            lines.append(f"<p>And {len(diagnostics) - shown:,} more.</p>")
            break
        lines.append(entry)
    return "\n".join(lines) + "\n\n"


def _html(text: str) -> str:
    return html.escape(_printable(text), quote=False).replace("\n", "&#10;")


def _text(diagnostic: Diagnostic) -> str:
    """A spreadsheet's lines mean little to a CI system, so the text names the cell."""
    cell = diagnostic.place.cell
    prefix = f"Cell {cell}: " if cell and cell not in diagnostic.message else ""
    return _printable(f"{prefix}{diagnostic.message}\n{diagnostic.hint}".rstrip())


def _where(place: Place) -> str:
    return place.cell or f"{place.line}:{place.column}"


def _path(place: Place) -> Path:
    """CI systems match a file by its path from the top of the repository."""
    path = Path(os.path.abspath(place.file))  # noqa: PTH100 (resolve would follow links)
    top = Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return path.relative_to(top) if path.is_relative_to(top) else path


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))
