"""A ruleset's main file and all that it includes, as one tree that fits the schema."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from ruleloop import limits
from ruleloop.diagnostics import Place
from ruleloop.files import Files, join
from ruleloop.ruleset.nodes import Node
from ruleloop.ruleset.reading import DataPath, read_yaml
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.schema import INCLUDED_FILE, RULESET

_NAMED_SECTIONS = ("fields", "filters", "knowledge", "tools", "documents", "entities", "models", "routes", "breakers")


def read_document(files: Files, main: str, report: Report) -> Node:
    """What is malformed is reported and left out.

    If that loses names that cannot be listed in `report.broken`, such as those of an unreadable file, the document is
    empty: every use of them would look like a mistake.
    """
    reader = _Reader(files, report)
    sections: dict[str, Node] = {}
    for key, section in reader.sections((join("", main),)):
        sections[key] = _merged(key, sections[key], section, report) if key in sections else section
    for key, section in sections.items():
        if section.kind == "list":
            sections[key] = _without_namesakes(key, section, report)
    return Node(sections if reader.complete else {}, "map", files.shown(main))


class _Reader:
    def __init__(self, files: Files, report: Report) -> None:
        self.complete = True
        self._files = files
        self._report = report
        self._read: set[str] = set()

    def sections(self, chain: tuple[str, ...], named_at: Place | None = None) -> Iterator[tuple[str, Node]]:
        """The top-level entries of the last file in a chain of includes, with those it includes, in reading order."""
        self._read.add(chain[-1])
        schema = INCLUDED_FILE if named_at else RULESET
        root = read_yaml(self._files, chain[-1], schema, self._report, named_at=named_at, on_prune=self._pruned)
        if root is None:
            self.complete = False
            return
        for key, section in root.items():
            if key == "include":
                for entry in section:
                    yield from self._include(entry, chain)
            elif key != "ruleloop" or not named_at:
                yield key, section

    def _include(self, entry: Node, chain: tuple[str, ...]) -> Iterator[tuple[str, Node]]:
        path = join(entry.folder, entry.text)
        refuse = partial(self._report.error, place=entry.place)
        if path in chain:
            circle = " -> ".join((*chain[chain.index(path) :], path))
            refuse("include-cycle", f"Files include each other in a circle: {circle}.", "Remove this include.")
        elif path in self._read:
            return
        elif len(chain) >= limits.NESTING or len(self._read) > limits.INCLUDED_FILES:
            self.complete = False
            message = f"A ruleset can include {limits.INCLUDED_FILES} files, at most {limits.NESTING} deep."
            refuse("too-many-includes", message, "Join some of the files.")
        else:
            yield from self.sections((*chain, path), entry.place)

    def _pruned(self, path: DataPath, written: Any) -> None:
        section = str(path[0])
        if len(path) == 1 and written and section in (*_NAMED_SECTIONS, "include"):
            self.complete = False
        if len(path) == 2:
            name = written.get("name") if isinstance(path[1], int) and isinstance(written, dict) else path[1]
            if isinstance(name, str):
                self._report.broken.add((section, name))
        self._report.broken.update(("fields", name) for name in _declared_in(written))


def _declared_in(written: Any) -> Iterator[str]:
    """The names that `into` and `as` declare."""
    if isinstance(written, dict):
        yield from (written[key] for key in ("into", "as") if isinstance(written.get(key), str))
        written = list(written.values())
    if isinstance(written, list):
        for nested in written:
            yield from _declared_in(nested)


def _merged(key: str, first: Node, second: Node, report: Report) -> Node:
    if first.kind == "list":
        return replace(first, content=[*first, *second])
    if first.kind != "map":
        _given_twice(f'"{key}"', first.key_place, second.key_place, report)
        return first
    entries = dict(first.items())
    for name, entry in second.items():
        if entries.setdefault(name, entry) is not entry:
            _given_twice(f'"{name}" in {key}', entries[name].key_place, entry.key_place, report)
    return replace(first, content=entries)


def _without_namesakes(key: str, section: Node, report: Report) -> Node:
    by_name: dict[str, Node] = {}
    for entry in section:
        name = entry["name"]
        if name.text in by_name:
            _given_twice(f'The name "{name.text}" in {key}', by_name[name.text]["name"].place, name.place, report)
        by_name.setdefault(name.text, entry)
    return replace(section, content=list(by_name.values()))


def _given_twice(what: str, first: Place, second: Place, report: Report) -> None:
    message = f"{what} is given twice: at {first.file}:{first.line} and at {second.file}:{second.line}."
    report.error("duplicate-name", message, "Remove or rename one of them.", second)
