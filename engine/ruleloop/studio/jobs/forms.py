"""Keywords, examples, terms, replies and thresholds, as forms."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ruleloop.errors import RuleloopError
from ruleloop.files import join
from ruleloop.ruleset.compiling.context import listed, setting
from ruleloop.ruleset.model import Limits
from ruleloop.ruleset.nodes import Node
from ruleloop.studio.editing import yaml_text
from ruleloop.studio.editing.values import shown_node, text_of, typed
from ruleloop.studio.snapshot import Snapshot
from ruleloop.studio.workspace import STALE, Workspace

Steps = tuple[str | int, ...]
Kind = Literal["list", "text", "condition", "value"]

_STEP_KEYS: dict[str, Kind] = {
    **dict.fromkeys(("reply", "confirm", "generate", "agent"), "text"),
    **dict.fromkeys(("if", "while"), "condition"),
    **dict.fromkeys(("wait", "timeout"), "value"),
}
_BLOCKS = ("then", "else", "do", "on_error")
_TRIP = ("threshold", "within", "cooldown")
_LIMITS = {"max_steps": "", "no_progress": "", "step_timeout": "s", "task_timeout": "s"}


@dataclass(frozen=True)
class Entry:
    """One thing to edit, at `path` in `file`. It has no `node` while it is unset.

    Where a short form must grow to hold the value, `wrap` makes all that is then written at `path`.
    """

    label: str
    kind: Kind
    file: str
    path: Steps
    node: Node | None
    note: str = ""
    default: str = ""
    wrap: Callable[[Any], Any] = lambda value: value

    @property
    def id(self) -> str:
        return json.dumps(self.path, ensure_ascii=False)

    @property
    def value(self) -> str | list[str]:
        if self.kind == "list":
            return [item.text for item in self.node or ()]
        if self.node is None:
            return ""
        return shown_node(self.node) if self.kind == "value" else text_of(self.node)


def forms(space: Workspace) -> list[dict[str, Any]]:
    """An entry's `uses` are above 1 where aliases repeat it, so that an edit changes them all."""
    now = space.current()
    groups = list(_groups(now))
    uses = Counter(entry.node.place for *_, entries in groups for entry in entries if entry.node)
    return [
        {
            "section": section,
            "name": name,
            **now.where(node.key_place),
            "entries": [_told(now, entry) | {"uses": uses[entry.node.place] if entry.node else 0} for entry in entries],
            "termFiles": [join(file.folder, file.text) for file in listed(node, "file")],
        }
        for section, name, node, entries in groups
        if entries
    ]


def set_entry(space: Workspace, id: str, text: str, was: str) -> None:
    with space.editing() as now:
        entry = _entry(now, id)
        if entry.value != was:
            raise RuleloopError(STALE)
        if text.strip():
            value = entry.wrap(typed(text.strip()) if entry.kind == "value" else text)
            space.splice(entry.file, lambda source: yaml_text.put(source, entry.path, value))
        elif entry.node:
            space.splice(entry.file, lambda source: yaml_text.remove(source, entry.path))


def add_item(space: Workspace, id: str, text: str) -> None:
    with space.editing() as now:
        entry = _entry(now, id, is_list=True)
        if text.strip() not in entry.value:
            space.splice(entry.file, lambda source: yaml_text.insert(source, entry.path, text.strip()))


def remove_item(space: Workspace, id: str, text: str) -> None:
    with space.editing() as now:
        entry = _entry(now, id, is_list=True)
        if text not in entry.value:
            raise RuleloopError(STALE)
        space.splice(entry.file, lambda source: yaml_text.remove(source, (*entry.path, entry.value.index(text))))


def add_example(space: Workspace, route: str, text: str) -> None:
    add_item(space, json.dumps(["routes", route, "examples"], ensure_ascii=False), text)


def _entry(now: Snapshot, id: str, *, is_list: bool = False) -> Entry:
    for *_, entries in _groups(now):
        for entry in entries:
            if entry.id == id and (entry.kind == "list") == is_list:
                return entry
    raise RuleloopError(STALE)


def _told(now: Snapshot, entry: Entry) -> dict[str, Any]:
    node, errors = entry.node, []
    if node:
        items = [item for item in (node, *node) if isinstance(item.content, str)]
        errors = [
            f"{error.message} {error.hint}"
            for error in now.errors
            if error.file == node.file and any(_holds(item, error.line, error.column) for item in items)
        ]
    return {key: getattr(entry, key) for key in ("id", "label", "kind", "value", "note", "default")} | {
        "errors": errors
    }


def _holds(scalar: Node, line: int, column: int) -> bool:
    first, start, length = scalar.span
    below = scalar.spelling.rstrip().count("\n")
    return first <= line <= first + below if below else line == first and start <= column <= start + length


def _groups(now: Snapshot) -> Iterator[tuple[str, str, Node, list[Entry]]]:
    document = now.well_formed().document
    readers = {"routes": _route, "filters": _filter, "fields": _field, "tools": _tool, "breakers": _breaker}
    for section, read in readers.items():
        for name, node in now.entries[section].items():
            yield section, name, node, list(read(node, (section, name)))
    for name, read in {"routing": _routing, "limits": _limits, "phrases": _phrases}.items():
        node = document.get(name) or Node({}, "map", document.file)
        yield "settings", name, node, list(read(node, (name,)))


def _keys(node: Node, path: Steps, kind: Kind, *keys: str, always: bool = False, note: str = "") -> Iterator[Entry]:
    """A wording has an entry for each of its languages."""
    for key in keys:
        found = node.get(key)
        if found and kind == "text" and found.kind == "map":
            for language, text in found.items():
                yield Entry(key, kind, text.file, (*path, key, language), text, f"{note} {language}".strip())
        elif always or (found and (kind != "text" or found.kind == "text")):
            yield Entry(key, kind, (found or node).file, (*path, key), found, note)


def _route(node: Node, path: Steps) -> Iterator[Entry]:
    yield from _keys(node, path, "list", "keywords", "examples", always=True)
    yield from _keys(node, path, "text", "intent")
    yield from _keys(node, path, "condition", "when")
    yield from _keys(node, path, "value", "priority")
    yield from _steps(node["do"], (*path, "do"), "")


def _steps(block: Node, path: Steps, note: str) -> Iterator[Entry]:
    for at, step in enumerate(block):
        for key, kind in _STEP_KEYS.items():
            yield from _keys(step, (*path, at), kind, key, note=note)
        for key in _BLOCKS:
            if key in step:
                yield from _steps(step[key], (*path, at, key), key)


def _filter(node: Node, path: Steps) -> Iterator[Entry]:
    yield from _keys(node, path, "list", "terms", always=True, note=setting(node, "then"))
    yield from _keys(node, path, "list", "patterns", note=setting(node, "then"))
    yield from _keys(node, path, "text", "reply")


def _field(node: Node, path: Steps) -> Iterator[Entry]:
    yield from _keys(node, path, "text", "ask", "confirm")
    yield from _keys(node, path, "value", "value", "default", "min_confidence", "expires")


def _tool(node: Node, path: Steps) -> Iterator[Entry]:
    yield from _keys(node, path, "text", "confirm")
    requirements = listed(node, "requires")
    for at, requirement in enumerate(requirements):
        # One requirement may stand alone in place of a list, and a bare condition in place of a map.
        own = (*path, "requires") if requirement.span == node["requires"].span else (*path, "requires", at)
        that = requirement["that"]
        yield Entry("requires", "condition", that.file, own if that.span == requirement.span else (*own, "that"), that)
        yield from _keys(requirement, own, "text", "else")
    yield from _keys(node, path, "value", "timeout", "retry", "cache")
    if "breaker" in node:
        yield from _keys(node["breaker"], (*path, "breaker"), "value", *_TRIP)


def _breaker(node: Node, path: Steps) -> Iterator[Entry]:
    return _keys(node, path, "value", *_TRIP)


def _routing(node: Node, path: Steps) -> Iterator[Entry]:
    def examples(threshold: Any) -> dict[str, Any]:
        return {"examples": {"threshold": threshold}}

    path = (*path, "chain")
    if "chain" not in node:
        yield Entry("threshold", "value", node.file, path, None, "examples", wrap=lambda new: ["rules", examples(new)])
    for at, router in enumerate(listed(node, "chain")):
        own = path if router.span == node["chain"].span else (*path, at)
        if router.text == "examples":
            yield Entry("threshold", "value", router.file, own, None, "examples", wrap=examples)
        for name, options in router.items():
            yield from _keys(options, (*own, name), "value", "threshold", always=name == "examples", note=name)


def _limits(node: Node, path: Steps) -> Iterator[Entry]:
    for key, unit in _LIMITS.items():
        found = node.get(key)
        yield Entry(key, "value", (found or node).file, (*path, key), found, default=f"{getattr(Limits, key):g}{unit}")


def _phrases(node: Node, path: Steps) -> Iterator[Entry]:
    for key, phrase in node.items():
        yield from _keys(node, path, "list" if phrase.kind == "list" else "text", key)
