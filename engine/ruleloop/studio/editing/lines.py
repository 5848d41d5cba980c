"""Keeps a text file's byte order mark and line endings through an edit."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from itertools import takewhile
from operator import eq

from ruleloop.files import decode

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def rewritten(content: bytes, path: str, change: Callable[[str], str]) -> bytes:
    return (BOM_UTF8 if content.startswith(BOM_UTF8) else b"") + change(decode(content, path)).encode()


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def newline_of(text: str) -> str:
    first = re.search(r"\r\n?|\n", text)
    return first[0] if first else "\n"


def for_editor(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def from_editor(edited: str, original: str) -> str:
    """The lines above and below the change keep their own endings, even in a file that mixes them."""
    old, new = lines_of(original), lines_of(for_editor(edited))
    head, tail = common_ends([for_editor(line) for line in old], new)
    middle = "".join(new[head : len(new) - tail]).replace("\n", newline_of(original))
    return "".join([*old[:head], middle, *old[len(old) - tail :]])


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items two sequences share at their start, and then at their end."""
    head = sum(takewhile(bool, map(eq, old, new)))
    return head, sum(takewhile(bool, map(eq, old[head:][::-1], new[head:][::-1])))
