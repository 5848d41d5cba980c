"""Parser events to drafts, with the checks that need no schema: keys, aliases, tags and size."""

from __future__ import annotations

import re
from collections.abc import Set
from typing import Any, NamedTuple

from msgspec.structs import replace
from ruamel.yaml import YAML
from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    DocumentStartEvent,
    ScalarEvent,
    SequenceStartEvent,
)

from ruleloop import limits
from ruleloop.diagnostics import Problem
from ruleloop.ruleset.reading import causes
from ruleloop.ruleset.reading.drafts import Draft, Source, Span, quoted
from ruleloop.unicode import normalize

# A long text counts as several nodes, or aliases of it would multiply freely.
_CHARACTERS_A_NODE = 100

_ANCHOR = re.compile(r"&\S+ +")
_HASH_AHEAD = re.compile(r"[ :]* #\S")
_COLON_AHEAD = re.compile(r"\s*:")
_RUN_TOGETHER = re.compile(r"， *[A-Za-z_][\w.]*[:：]")

_EMPTY = Problem("empty-file", "This file is empty.", "Write its content, or stop using it.")
_SECOND_DOCUMENT = Problem(
    "several-documents", "A second document starts here, and a file holds only one.", 'Remove the "---" line.'
)
_TOO_DEEP = Problem("too-deep", f"This is nested more than {limits.NESTING} levels deep.", "Make it flatter.")
_TOO_MANY = Problem("too-many-values", f"This file holds over {limits.YAML_NODES:,} values.", "Split it up.")
_TOO_MANY_COPIES = Problem(
    "too-many-aliases", f"Aliases (*name) copy over {limits.ALIASED_NODES:,} values by here.", "Use fewer of them."
)
_DIRECTIVE = Problem("yaml-syntax", 'A line that starts with "%" is not allowed here.', "Remove the line.")
_BAD_KEY = Problem("bad-key", "A key must be a word or a piece of text.", 'Write "key: value", or put this in quotes.')
_BAD_MERGE = Problem("bad-merge", '"<<" can only copy groups of keys.', 'Write "<<: *name", where &name marks keys.')
_HALF_A_CHARACTER = Problem(
    "bad-escape", "A \\u code here stands for only half of a character.", "Type the character itself."
)


class Refusal(Exception):
    """Reading stops. The arguments are a problem and its span."""


class _Anchored(NamedTuple):
    draft: Draft
    nodes: int
    height: int


class Builder:
    """Reads a source once. The values that start at a line and column in `spoilt` have been reported already.

    A map that is malformed as a whole gets a broken entry under the empty key, so that its name can still be read.
    """

    def __init__(self, source: Source, spoilt: Set[tuple[int, int]]) -> None:
        self.last_event: Any = None
        self._source = source
        self._spoilt = spoilt
        # The C parser refuses some of what this one reads, and a file must mean the same everywhere.
        self._events = YAML(typ="safe", pure=True).parse(source.text)
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = self._aliased_nodes = self._deepest = 0

    def document(self) -> Draft:
        if directive := re.match(r"(?:[ \t]*+(?:#.*+)?\n)*+%", self._source.text):
            raise Refusal(_DIRECTIVE, (directive[0].count("\n") + 1, 1, 1))
        self._next()
        if not isinstance(self._next(), DocumentStartEvent) or _is_blank(self._next()):
            raise Refusal(_EMPTY, (1, 1, 1))
        root = self._value(self.last_event, 0)
        self._next()
        if isinstance(second := self._next(), DocumentStartEvent):
            raise Refusal(_SECOND_DOCUMENT, _span(second))
        return root

    def _next(self) -> Any:
        try:
            self.last_event = next(self._events)
        except (ValueError, OverflowError, AssertionError):
            # What ruamel.yaml raises for "\UFFFFFFFF", or a directive that it can't follow.
            line = self.last_event.end_mark.line + 1
            raise Refusal(causes.general_cause("", "a \\U code or % line is out of range"), (line, 1, 1)) from None
        return self.last_event

    def _value(self, event: Any, depth: int) -> Draft:
        if isinstance(event, AliasEvent):
            return self._alias(event, depth)
        nodes_before, deepest_before = self._nodes, self._deepest
        self._deepest = 0
        self._grow(1 + len(getattr(event, "value", "")) // _CHARACTERS_A_NODE, depth, event)
        if isinstance(event, ScalarEvent):
            draft = self._scalar(event)
        else:
            is_list = isinstance(event, SequenceStartEvent)
            content = self._items(depth + 1) if is_list else self._entries(event, depth + 1)
            draft = Draft(content, "flow" if event.flow_style else "block", _span(event))
        if event.ctag is not None:
            draft = self._broken(causes.special_start("!"), draft.span)
        if event.anchor is not None:
            self._anchors[event.anchor] = _Anchored(draft, self._nodes - nodes_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return draft

    def _alias(self, event: Any, depth: int) -> Draft:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            message = f"{quoted('*' + event.anchor)} copies a value, but no complete one above has that name."
            hint = "If this is text, put it in quotes. Otherwise mark the value to copy with & and the same name."
            return self._broken(Problem("unknown-alias", message, hint), _span(event))
        self._aliased_nodes += anchored.nodes
        if self._aliased_nodes > limits.ALIASED_NODES:
            raise Refusal(_TOO_MANY_COPIES, _span(event))
        self._grow(anchored.nodes, depth + anchored.height, event)
        return anchored.draft

    def _grow(self, nodes: int, depth: int, event: Any) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if depth > limits.NESTING or self._nodes > limits.YAML_NODES:
            raise Refusal(_TOO_DEEP if depth > limits.NESTING else _TOO_MANY, _span(event))

    def _scalar(self, event: Any) -> Draft:
        text, span, start, end = event.value, _span(event), event.start_mark.index, event.end_mark.index
        if span[:2] in self._spoilt:
            return Draft("", "broken", span)
        if event.anchor is not None and (anchor := _ANCHOR.match(self._source.text, start)):
            start, span = anchor.end(), (span[0], span[1] + len(anchor[0]), max(1, span[2] - len(anchor[0])))
        if not text.isascii():
            if event.style is None and text[0] in causes.WIDE_SPACES:
                raise Refusal(causes.WIDE_SPACE, (*span[:2], 1))
            if event.style is None:  # As YAML drops ordinary spaces there. Nobody can see either.
                text = text.rstrip(causes.WIDE_SPACES + " ")
            try:
                # Joins the two halves that JSON writes for an emoji.
                text = normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16"))
            except UnicodeDecodeError:
                return self._broken(_HALF_A_CHARACTER, span)
        return Draft(text, "quoted" if event.style else "plain", span, start, end)

    def _items(self, depth: int) -> list[Draft]:
        items = []
        while not isinstance(event := self._next(), CollectionEndEvent):
            if _is_blank(event):
                line, column, _ = _span(event)
                items.append(self._no_value("This item", (line, max(1, column - 1), 1), event.start_mark.index))
            else:
                items.append(self._value(event, depth))
        return items

    def _entries(self, opening: Any, depth: int) -> dict[str, Draft]:
        entries: dict[str, Draft] = {}
        copied: dict[str, Draft] = {}
        while not isinstance(event := self._next(), CollectionEndEvent):
            key = self._value(event, depth)
            if not _is_blank(event := self._next()):
                value = self._value(event, depth)
            elif opening.flow_style and not _COLON_AHEAD.match(self._source.text, key.end):
                self._stray_key(key, entries, opening)
                continue
            else:
                value = self._no_value(quoted(key.text), key.span, key.end)
            if opening.flow_style and value.style == "plain" and _RUN_TOGETHER.search(value.text):
                value = self._broken(causes.WIDE_COMMA, value.span)
            if key.shape != "scalar" or key.style == "broken" or (key.style, key.text) == ("plain", ""):
                entries[""] = key if key.style == "broken" else self._broken(_BAD_KEY, key.span)
            elif (key.style, key.text) == ("plain", "<<"):
                self._merge(value, copied)
            elif key.text in entries:
                message = f"{quoted(key.text)} is given twice: on line {entries[key.text].heading[0]} and here."
                hint = 'Remove one of them. If this starts a new item of a list, put "- " before it.'
                self._source.fault(Problem("duplicate-key", message, hint), key.span)
            else:
                entries[key.text] = replace(value, key_span=key.span)
        return copied | entries

    def _merge(self, value: Draft, copied: dict[str, Draft]) -> None:
        """Add the entries that `<<` copies. Of several maps, the earlier wins."""
        for draft in value.content if isinstance(value.content, list) else [value]:
            if draft.shape != "object":
                copied[""] = draft if draft.style == "broken" else self._broken(_BAD_MERGE, draft.span)
            for key, entry in draft.entries.items():
                copied.setdefault(key, entry)

    def _stray_key(self, key: Draft, entries: dict[str, Draft], opening: Any) -> None:
        """Words inside braces with no colon after them were never meant as a key. What they spoil is marked."""
        previous = next(reversed(entries), "")
        if "" in key.entries:
            entries[""] = key.entries[""]
        elif slip := causes.slipped_colon(key.text):
            entries[key.text] = self._broken(slip.problem, key.span)
        elif not entries:
            entries[""] = self._broken(causes.UNQUOTED_BRACES, _span(opening))
        elif entries[previous].style == "plain":
            message = f"Inside braces a comma ends the value, so {quoted(key.text)} is cut off from the text before it."
            hint = "Put the whole text in quotes. If this is a key, give it a colon and a value."
            entries[previous] = self._broken(Problem("comma-in-text", message, hint), key.span)
        elif entries[previous].style != "broken":
            entries[key.text] = self._no_value(quoted(key.text), key.span, key.end)

    def _no_value(self, what: str, span: Span, after: int) -> Draft:
        hint = "Give it a value, or remove it. What belongs under it must be indented further."
        if _HASH_AHEAD.match(self._source.text, after):
            hint = 'A "#" starts a comment. If it is part of the value, put the value in quotes.'
        return self._broken(Problem("no-value", f"{what} has no value.", hint), span)

    def _broken(self, problem: Problem, span: Span) -> Draft:
        self._source.fault(problem, span)
        return Draft("", "broken", span)


def _is_blank(event: Any) -> bool:
    return isinstance(event, ScalarEvent) and not event.value and not event.style and event.ctag is None


def _span(event: Any) -> Span:
    start, end = event.start_mark, event.end_mark
    return start.line + 1, start.column + 1, max(1, end.column - start.column if end.line == start.line else 1)
