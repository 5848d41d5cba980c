"""Edits YAML by splicing its text. Each result is read again, and stands only if just what was meant has changed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from ruamel.yaml.error import YAMLError

from ruleloop.errors import RuleloopError
from ruleloop.studio.editing.lines import common_ends, newline_of
from ruleloop.studio.editing.parts import ALIAS, Part, read_parts
from ruleloop.studio.editing.values import Bare, in_lines, inline

Steps = Sequence[str | int]

_UNSAFE = "This cannot be changed from here without disturbing what is around it. Change it in the YAML itself."
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_CLOSE_COMMENT = re.compile(r" #| +#\S")


def put(text: str, path: Steps, value: Any) -> str:
    """Replace what is at `path`, or add it, with any keys that are missing on the way."""
    trail = _trail(text, path)
    if missing := trail.missing:
        for key in reversed(missing[1:]):
            value = {key: value}
        return trail.checked(
            [_with_key(text, trail.last, str(missing[0]), value)], lambda old: old | {missing[0]: value}
        )
    old = trail.last
    if old.comment_marks(text):
        raise RuleloopError(_UNSAFE)
    if old.style in ("|", ">") and type(value) is str:  # The page does not show the line break that ends a block.
        value = value.rstrip("\n") + old.data[len(old.data.rstrip("\n")) :]
    return trail.checked(_replacements(text, trail, value), lambda _: value)


def insert(text: str, path: Steps, value: Any, index: int | None = None) -> str:
    """Add to a list, at its end or else at `index`, which is 1 or more. The list may be absent, or one item alone."""
    trail = _trail(text, path)
    if trail.missing:
        return put(text, path, [value])
    holder = trail.last
    if not isinstance(holder.data, list):
        return put(text, path, [holder.data, value])
    at = len(holder.items) if index is None else index
    if holder.style == "flow":
        edited = _with_flow_item(text, holder, at, inline(value, in_brackets=True))
    else:
        edited = _with_lines(text, holder.items[at - 1].end, holder.column, in_lines([value]))
    return trail.checked([edited], lambda old: [*old[:at], value, *old[at:]])


def remove(text: str, path: Steps) -> str:
    """Take an item out of a list, or a key out of a map. Comments on the lines around it stay."""
    trail = _trail(text, path[:-1])
    holder = trail.last
    if isinstance(holder.data, str):
        return put(text, path[:-1], [])
    at = holder.position(path[-1])
    if at is None:
        raise RuleloopError(_UNSAFE)
    edited = _without_flow_entry(text, holder, at) if holder.style == "flow" else _without_lines(text, trail, at)
    if isinstance(holder.data, list):
        return trail.checked([edited], lambda old: old[:at] + old[at + 1 :])
    return trail.checked([edited], lambda old: {key: item for key, item in old.items() if key != path[-1]})


def swap(text: str, path: Steps, at: int) -> str:
    """Exchange a list's item with the next one. Each takes the comments just above it along."""
    trail = _trail(text, path)
    (a, b), (c, d) = (_item_span(text, trail.last, position) for position in (at, at + 1))
    edited = text[:a] + text[c:d] + text[b:c] + text[a:b] + text[d:]
    return trail.checked([edited], lambda old: [*old[:at], old[at + 1], old[at], *old[at + 2 :]])


def is_shared(text: str, path: Steps) -> bool:
    """Whether an edit there would, through an anchor, change other places too."""
    return any(part.anchor for part in _trail(text, path).parts)


class _Trail(NamedTuple):
    """The parts from the root down a path, as far as it exists, and the position of each in the one before."""

    parts: list[Part]
    positions: list[int]
    missing: Steps

    @property
    def last(self) -> Part:
        return self.parts[-1]

    @property
    def key(self) -> Part | None:
        return self.parts[-2].keys[self.positions[-1]] if self.positions and self.parts[-2].keys else None

    def into(self, at: int) -> _Trail:
        return _Trail([*self.parts, self.last.items[at]], [*self.positions, at], ())

    def checked(self, attempts: Iterable[str], change: Callable[[Any], Any]) -> str:
        meant = change(self.last.data)
        for holder, at in zip(self.parts[-2::-1], reversed(self.positions), strict=True):
            inner, meant = meant, holder.data.copy()
            meant[holder.keys[at].data if holder.keys else at] = inner
        for attempt in attempts:
            with suppress(YAMLError):
                if read_parts(attempt).data == meant:
                    return attempt
        raise RuleloopError(_UNSAFE)


def _trail(text: str, path: Steps) -> _Trail:
    """At an alias it starts again, from the root to the anchor."""
    root = read_parts(text)
    trail = _Trail([root], [], ())
    for number, step in enumerate(path):
        at = trail.last.position(step)
        if at is None:
            if not isinstance(trail.last.data, dict) or "<<" in trail.last.data:
                raise RuleloopError(_UNSAFE)
            return trail._replace(missing=path[number:])
        trail = trail.into(at)
        if trail.last.style == ALIAS:
            if not (positions := root.anchored(trail.last)):
                raise RuleloopError(_UNSAFE)
            trail = reduce(_Trail.into, positions, _Trail([root], [], ()))
    return trail


def _replacements(text: str, trail: _Trail, value: Any) -> Iterator[str]:
    """The least disturbing first."""
    old, start = trail.last, trail.last.body
    source = text[start : old.end]
    was_text = isinstance(old.data, str) and isinstance(value, str) and not isinstance(value, Bare)
    if was_text and "\n" in source:
        yield from (text[:start] + patched + text[old.end :] for patched in _patches(source, old.data, value))
    if was_text and old.style in ("|", ">"):
        yield from (text[:start] + block + text[old.end :] for block in _blocks(source, value))
    # Where a word grows into a sentence, the loader would take a comment close behind for a part that is cut off.
    may_look_cut = " " not in source and value != old.data and _CLOSE_COMMENT.match(text, old.end)
    style = old.style or ('"' if may_look_cut else "")
    spelt = inline(value, style, in_brackets=any(part.style == "flow" for part in trail.parts[:-1]))
    if old.style == "block" and trail.key and old.column <= trail.key.column:
        spelt = f"  {spelt}"
    if old.style in ("|", ">") and (comment := re.match(r"\S+( +#[^\r\n]*)", source)):
        spelt += f" {comment[1]}"
    yield text[:start] + spelt + text[old.end :]


def _patches(source: str, old: str, new: str) -> Iterator[str]:
    """Change only what differs in a text that is wrapped over several lines."""
    opening = source.index("\n") if source[0] in "|>" else int(source[0] in "'\"")
    visible = [found.start() for found in re.compile(r"\S").finditer(source, opening)]

    def in_source(offset: int) -> int:
        """Wrapping changes only white space, so count the visible characters."""
        count = len("".join(old[:offset].split()))
        return visible[count] if old[offset : offset + 1].strip() else visible[count - 1] + 1

    head, tail = common_ends(old, new)
    middle = new[head : len(new) - tail]
    if middle.replace("\n", "").isprintable() and len(visible) >= len("".join(old.split())) > 0:
        middle = middle.replace("\n", re.findall(r"\r?\n *", source)[-1])
        yield source[: in_source(head)] + middle + source[in_source(len(old) - tail) :]


def _blocks(source: str, new: str) -> Iterator[str]:
    """A `|` or `>` block with new lines under its old opening. After `>`, it takes an empty line to break one."""
    opening = re.match(r"([^\r\n]*)\s*\n( +)", source)
    if opening and new.replace("\n", "").isprintable():
        lines = re.sub(r"\n+", r"\g<0>\n" if source[0] == ">" else r"\g<0>", new.rstrip("\n")).split("\n")
        yield newline_of(source).join([opening[1], *(line and opening[2] + line for line in lines)])


def _with_key(text: str, holder: Part, key: str, value: Any) -> str:
    if holder.style == "flow":
        return _with_flow_item(text, holder, len(holder.items), inline({key: value})[1:-1])
    # A route's steps read best last.
    last = -2 if holder.keys[-1].data == "do" and len(holder.keys) > 1 else -1
    return _with_lines(text, holder.items[last].end, holder.column, in_lines({key: value}))


def _with_lines(text: str, after: int, column: int, lines: list[str]) -> str:
    end = _line_end(text, after)
    return text[:end] + "".join(f"{newline_of(text)}{' ' * column}{line}" for line in lines) + text[end:]


def _with_flow_item(text: str, holder: Part, at: int, spelt: str) -> str:
    if not holder.items:
        return text[: holder.body + 1] + spelt + text[holder.body + 1 :]
    end = holder.items[at - 1].end
    return f"{text[:end]}, {spelt}{text[end:]}"


def _without_flow_entry(text: str, holder: Part, at: int) -> str:
    starts, ends = [part.start for part in holder.keys or holder.items], [part.end for part in holder.items]
    cuts = [(starts[at], later, text[ends[at] : later]) for later in starts[at + 1 : at + 2]]
    cuts += [(ends[at - 1], ends[at], text[ends[at - 1] : starts[at]])] if at else []
    for start, end, gap in sorted(cuts, key=lambda cut: "\n" in cut[2]):
        if "#" not in gap:
            return text[:start] + text[end:]
    return text[: starts[at]] + re.sub(r"^\s*,", "", text[ends[at] :])


def _without_lines(text: str, trail: _Trail, at: int) -> str:
    holder = trail.last
    start, end = holder.keys[at].start if holder.keys else _dash(text, holder, at), holder.items[at].end
    if text[_line_start(text, start) : start].strip():  # The first key of an item shares the line of its dash.
        following = holder.keys[at + 1].start if at + 1 < len(holder.keys) else end
        return text[:start] + text[end if "#" in text[end:following] else following :]
    edited = text[: _line_start(text, start)].removesuffix("\n").removesuffix("\r") + text[_line_end(text, end) :]
    if len(holder.items) == 1 and trail.key:
        colon = text.index(":", trail.key.end) + 1
        return f"{edited[:colon]} {'{}' if holder.keys else '[]'}{edited[colon:]}"
    return edited


def _item_span(text: str, holder: Part, at: int) -> tuple[int, int]:
    item = holder.items[at]
    if holder.style == "flow":
        return item.start, item.end
    start = _line_start(text, _dash(text, holder, at))
    floor = holder.items[at - 1].end if at else 0
    while (above := _line_start(text, start - 1)) >= floor and text[above:start].lstrip(" ").startswith("#"):
        start = above
    return start, _line_end(text, item.end)


def _dash(text: str, holder: Part, at: int) -> int:
    found = at and re.compile(r"^ *-", re.MULTILINE).search(text, holder.items[at - 1].end)
    return found.end() - 1 if found else holder.body


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, max(offset, 0)) + 1


def _line_end(text: str, offset: int) -> int:
    rest = _REST_OF_LINE.match(text, offset)
    assert rest
    return rest.end()
