"""Quick ways to rule patterns out. RE2 runs any number in one pass but can't look around, so `re` has the last word."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import cast

import re2

_TOKENS = re.compile(r"\\.|\[(?:\\.|[^]])+]|\(\?P=\w+\)|\(\?<?[=!]|.")
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_LONGEST_MATCH = 256


class Sieve:
    """Many patterns, of which the first to match wins."""

    def __init__(self, sources: Sequence[str]) -> None:
        self._exact = [re.compile(source, re.ASCII).match for source in sources]
        self._rough = _roughly(re2.Set.MatchSet(), sources)

    def first(self, text: str, position: int) -> tuple[int, re.Match[str]] | None:
        """Which pattern matches there, and its match."""
        ahead = text[position : position + _LONGEST_MATCH].encode(errors="replace")
        for index in sorted(self._rough(ahead) or ()):
            if match := self._exact[index](text, position):
                return index, match
        return None


class Ending:
    """Patterns for what stands just before a position, which `re` alone would try from every character."""

    def __init__(self, sources: Iterable[str]) -> None:
        source = f"(?:{'|'.join(sources)})"
        self._exact = re.compile(source + r"\Z", re.ASCII).search
        self._rough = _roughly(re2.Set.SearchSet(), [source + "$"])

    def search(self, text: str, start: int, end: int) -> re.Match[str] | None:
        return self._exact(text, start, end) if self._rough(text[start:end].encode(errors="replace")) else None


def _roughly(patterns: re2.Set, sources: Sequence[str]) -> Callable[[bytes], list[int] | None]:
    """Tells which of the sources may match, in no order."""
    for source in sources:
        patterns.Add(_loosened(source))
    patterns.Compile()
    return cast("Callable[[bytes], list[int] | None]", patterns.Match)


def _loosened(source: str) -> str:
    """Matches wherever `source` does: lookarounds are dropped, and a back-reference is any short text."""
    kept, depth = [], 0
    for token in _TOKENS.findall(source):
        if depth or token in _LOOKAROUNDS:
            depth += token.startswith("(") - (token.endswith(")") and token != r"\)")
        else:
            kept.append(".{0,8}" if token.startswith("(?P=") else token)
    return "".join(kept)
