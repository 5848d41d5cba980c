"""Drafts to nodes, down a schema.

The walk picks each value's form and types it; jsonschema then judges that one value by that form's own keywords. So an
error never blames the wrong form, and what fails can be left out while the rest is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from ruleloop.diagnostics import ProblemError, closest
from ruleloop.ruleset.nodes import Kind, Node
from ruleloop.ruleset.reading import misfits, scalars
from ruleloop.ruleset.reading.drafts import DataPath, Draft, Source
from ruleloop.ruleset.reading.vocabulary import JSON, VALUE, Schema, types_of

_WALKED = {"properties", "additionalProperties", "required", "items", "$defs", "$schema"}


def shape(draft: Draft, schema: Schema, source: Source, on_prune: Callable[[DataPath, Any], None]) -> Node | None:
    known = schema.get("properties", {}).get("ruleloop", {}).get("const")
    version = draft.entries.get("ruleloop")
    if known and version and version.text.isdecimal() and float(version.text) > known:
        # All else in the file may be right, for a version that this engine can't know.
        source.fault(misfits.newer_format(version.text, known), version.span)
        return None
    return _Shaper(schema.get("$defs", {}), source, on_prune).node(draft, schema, ())


class _Shaper:
    """Each method gives None for a value that is malformed, once that has been reported."""

    def __init__(self, definitions: Schema, source: Source, on_prune: Callable[[DataPath, Any], None]) -> None:
        self._definitions = definitions
        self._source = source
        self._on_prune = on_prune
        self._validators: dict[int, Draft202012Validator] = {}

    def node(self, draft: Draft, schema: Schema, path: DataPath, within: Draft | None = None) -> Node | None:
        if draft.style == "broken":
            return None
        schema = self._resolved(schema)
        try:
            if within is not None:
                scalars.check_one_item(draft, self._forms(schema)[0], within, self._source.text)
            if "x-list" in schema and draft.shape != "array":
                scalars.check_one_item(draft, self._forms(schema)[0], None, self._source.text)
                item = self.node(draft, schema["anyOf"][0], path)
                return item and self._made(draft, [item], "list")
            return self._in_its_form(draft, schema, path)
        except ProblemError as error:
            self._source.fault(error.problems[0], draft.span if draft.shape == "scalar" else draft.heading)
            return None

    def _in_its_form(self, draft: Draft, schema: Schema, path: DataPath) -> Node | None:
        forms = self._forms(schema)
        fitting = [form for form in forms if _takes(form, draft.shape)]
        if not fitting:
            if any(entry.style == "broken" for entry in draft.entries.values()):
                return None  # It is a map only by a slip that has been named, such as an unquoted {name}.
            raise ProblemError(misfits.wrong_shape(draft, schema, forms))
        if draft.shape == "scalar":
            return self._scalar(draft, schema, fitting)
        form = fitting[0] if len(fitting) == 1 else self._kind(draft, schema, fitting)
        return None if form is None else self._collection(draft, form, path)

    def _scalar(self, draft: Draft, schema: Schema, forms: list[Schema]) -> Node:
        """The first form that it fits. If there is none, the last is the most general, and says why."""
        for form in forms:
            node = self._made(draft, draft.text, scalars.kind_of(draft, form))
            error = self._first_error(node, form)
            if error is None:
                scalars.check_whole(draft, node.kind, form, self._source.text)
                return self._long_form(draft, node, form)
        assert error is not None
        slip = misfits.slip_for_map(draft, self._forms(schema))
        raise ProblemError(slip or misfits.misfit(error, draft, schema | form))

    def _kind(self, draft: Draft, schema: Schema, forms: list[Schema]) -> Schema | None:
        """The form whose first required key the map has, or has misspelt."""
        by_kind = {form["required"][0]: form for form in forms}
        kinds = [key for key in draft.entries if key in by_kind]
        if len(kinds) == 1:
            return by_kind[kinds[0]]
        if kinds:
            self._source.fault(misfits.two_kinds(kinds[0], kinds[1], schema), draft.entries[kinds[1]].heading)
            return None
        strangers = [key for key in draft.entries if not any(key in form["properties"] for form in forms)]
        for key in strangers:
            if meant := closest(key, by_kind):
                return by_kind[meant]
        blamed = draft.entries[strangers[0]] if strangers else draft
        if blamed.style != "broken":
            self._source.fault(misfits.no_kind(next(iter(strangers), None), by_kind, schema), blamed.heading)
        return None

    def _collection(self, draft: Draft, form: Schema, path: DataPath) -> Node | None:
        # Inside a value that may be anything, so may its parts.
        anything = JSON if "type" in form else VALUE
        if isinstance(draft.content, list):
            schema = form.get("items", anything)
            items = [self._member(item, schema, form, (*path, at), draft) for at, item in enumerate(draft.content)]
            whole = all(items)
            node = self._made(draft, [item for item in items if item], "list")
        else:
            entries = self._entries(draft, form, anything, path)
            whole = all(entries.values())
            node = self._made(draft, {key: entry for key, entry in entries.items() if entry}, "map")
        if not whole:
            # A file and its sections stand even when nothing is left of them.
            return node if "x-entries" in form and (node.content or len(path) < 2) else None
        if error := self._first_error(node, form):
            raise ProblemError(misfits.misfit(error, draft, form))
        return self._long_form(draft, node, form)

    def _entries(self, draft: Draft, form: Schema, anything: Schema, path: DataPath) -> dict[str, Node | None]:
        known, others = form.get("properties", {}), form.get("additionalProperties", anything)
        entries: dict[str, Node | None] = {}
        for written, entry in draft.entries.items():
            key = written if written in known or others is not False else self._meant(written, entry, draft, form)
            if key is None:
                entries[written] = None
            else:
                entries[key] = self._member(entry, known.get(key, others), form, (*path, key))
        # A key that nobody knows is most likely the missing one, and has been reported.
        if others is not False or entries.keys() <= known.keys():
            for key in form.get("required", ()):
                if key not in entries:
                    self._source.fault(misfits.missing_key(key, form), draft.heading)
                    entries[key] = None
        return entries

    def _meant(self, key: str, entry: Draft, draft: Draft, form: Schema) -> str | None:
        """Report an unknown key. Reading goes on under the key that it is a slip for, to find the other errors."""
        meant = closest(key, [known for known in form["properties"] if known not in draft.entries])
        if entry.style != "broken":
            self._source.fault(misfits.unknown_key(key, meant, form), entry.heading)
        return meant

    def _member(
        self, draft: Draft, schema: Schema, parent: Schema, path: DataPath, within: Draft | None = None
    ) -> Node | None:
        node = self.node(draft, schema, path, within)
        if node is None and "x-entries" in parent:
            self._on_prune(path, draft.written())
        return node

    def _first_error(self, node: Node, form: Schema) -> ValidationError | None:
        if "type" not in form:
            return None
        if id(form) not in self._validators:
            own = {keyword: value for keyword, value in form.items() if keyword not in _WALKED}
            self._validators[id(form)] = Draft202012Validator(own)
        return next(self._validators[id(form)].iter_errors(node.value), None)

    def _long_form(self, draft: Draft, node: Node, form: Schema) -> Node:
        return self._made(draft, {form["x-shorthand"]: node}, "map") if "x-shorthand" in form else node

    def _made(self, draft: Draft, content: str | list[Node] | dict[str, Node], kind: Kind) -> Node:
        spelling = self._source.text[draft.start : draft.end] if isinstance(content, str) else ""
        spelling = "" if spelling == content else spelling
        return Node(content, kind, self._source.file, self._source.folder, draft.span, draft.key_span, spelling)

    def _resolved(self, schema: Schema) -> Schema:
        return self._definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _forms(self, schema: Schema) -> list[Schema]:
        schema = self._resolved(schema)
        return [form for branch in schema["anyOf"] for form in self._forms(branch)] if "anyOf" in schema else [schema]


def _takes(form: Schema, shape: str) -> bool:
    types = types_of(form)
    return not types or shape in types or (shape == "scalar" and types[0] not in ("array", "object"))
