"""Running RE2 over a folded text: in characters, with word boundaries in every script, and in linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count
from typing import Any, NamedTuple

import re2

from ruleloop.text.characters import Translation
from ruleloop.text.words import in_spaced_word

# RE2's \b knows only ASCII. So a pattern with \b reads other text in a frame: each character stands between two ASCII
# ones of its own kind, which are all that \b, ^ and $ can see. U+0001, which no folded text holds, keeps them in step.
FRAMED_CELL = r"[a \n]\x01{}[a \n]"
_FRAMED_LENGTH = 4
# A letter of an unspaced script is a word of its own, so its frame must differ from whatever is beside it.
_UNSPACED = "\2"
_UNSPACED_FRAMES = ((_UNSPACED * 2, "a "), (f"{_UNSPACED}a", " a"), (f"a{_UNSPACED}", "a "), (_UNSPACED, "a"))

_STARTS_CHARACTER = bytes(byte & 0xC0 != 0x80 for byte in range(256))
_FEW_MATCHES = 16
_BLOCK_BYTES = 1000


def _framed(character: str) -> str:
    kind = "a" if in_spaced_word(character) else _UNSPACED if character.isalnum() else " "
    frame = "\n" if character == "\n" else kind
    return f"{frame}\1{character}{frame}"


_FRAMES = Translation(_framed)


class Found(NamedTuple):
    """A match, and the part of it that is wanted: group 1, or else all of it."""

    start: int
    end: int
    wanted_start: int
    wanted_end: int


class Program:
    """A compiled pattern in RE2's syntax. It reads bytes, since the wrapper re-encodes a `str` at each search."""

    def __init__(self, syntax: str, *, fold_case: bool, framed: bool = False) -> None:
        self._syntax = syntax.encode()
        self._fold_case = fold_case
        self.framed = framed
        self.regexp = self._compile(self._syntax)
        self.has_groups = bool(self.regexp.groups)

    @cached_property
    def reach(self) -> Any:
        """Matches as far as any match can that starts within one block."""
        return self._compile(rb"\C{0,%d}(?:%b)" % (_BLOCK_BYTES, self._syntax), longest=True)

    def _compile(self, syntax: bytes, *, longest: bool = False) -> Any:
        options = re2.Options()
        options.log_errors = False
        options.case_sensitive = not self._fold_case
        options.longest_match = options.never_capture = longest
        # The reach is the pattern and more, and must compile wherever the pattern did.
        options.max_mem = (32 if longest else 16) << 20
        return re2.compile(syntax, options)


class Search:
    """One program going forward through one folded text."""

    def __init__(self, program: Program, folded: str) -> None:
        self._program = program
        self._is_ascii = folded.isascii() and not program.framed
        if program.framed:
            folded = folded.translate(_FRAMES)
            for frames, settled in _UNSPACED_FRAMES:
                folded = folded.replace(frames, settled)
        self._bytes = folded.encode()
        self._matches = 0
        self._block_end = self._reach = -1

    def first_from(self, position: int) -> Found | None:
        """The first match at or after a position."""
        offset = self._offset(position)
        match = self._in_block(offset) if self._matches >= _FEW_MATCHES else None
        self._matches += 1
        return self._found(match or self._program.regexp.search(self._bytes, offset))

    def finds_any(self) -> bool:
        return self._program.regexp.search(self._bytes) is not None

    def exactly(self, start: int, end: int) -> Found | None:
        return self._found(self._program.regexp.fullmatch(self._bytes, self._offset(start), self._offset(end)))

    def _in_block(self, offset: int) -> Any:
        """One search may read to the end of the text only to settle for a short match, as `a.*z|a` does, and then
        finding all matches is quadratic. So learn once for a block how far its matches reach, and stop there."""
        if offset > self._block_end:
            furthest = self._program.reach.match(self._bytes, offset)
            self._block_end, self._reach = offset + _BLOCK_BYTES, furthest.end() if furthest else -1
        match = self._program.regexp.search(self._bytes, offset, self._reach) if offset < self._reach else None
        return match if match and match.start() <= self._block_end else None

    def _found(self, match: Any) -> Found | None:
        if match is None:
            return None
        whole = match.span()
        offsets = whole + (match.span(1) if self._program.has_groups and match.start(1) >= 0 else whole)
        return Found._make(offsets if self._is_ascii else [bisect_left(self._offsets, offset) for offset in offsets])

    def _offset(self, position: int) -> int:
        return position if self._is_ascii or not position else self._offsets[position]

    @cached_property
    def _offsets(self) -> Sequence[int]:
        """The byte at which each character starts, and then the end."""
        offsets = [*compress(count(), self._bytes.translate(_STARTS_CHARACTER)), len(self._bytes)]
        return offsets[::_FRAMED_LENGTH] if self._program.framed else offsets
