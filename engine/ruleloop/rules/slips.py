"""Tells a mistyped field name from a key that is simply something else."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from ruleloop.unicode import normalize

_SEPARATORS = re.compile(r"[\s_.\-]+")
# Shorter words that differ by a letter are usually different words: "fee" and "few", "id" and "ids".
_SHORTEST_MISSPELT = 4
_REMEMBERED_KEYS = 4096


def slip_finder(names: Iterable[str]) -> Callable[[str], tuple[str, ...]]:
    """A function from a key to the names that it could be a slip for. Callers repeat their keys, so it remembers."""
    spellings = [(name, _spelling(name)) for name in names]
    longest = 2 * max((len(name) for name, _ in spellings), default=0) + 8

    @lru_cache(_REMEMBERED_KEYS)
    def near(key: str) -> tuple[str, ...]:
        typed = _spelling(key)
        return tuple(name for name, spelling in spellings if _is_slip(typed, spelling))

    return lambda key: near(key) if len(key) <= longest else ()


def _spelling(name: str) -> str:
    return _SEPARATORS.sub("", normalize("NFKC", name).casefold())


def _is_slip(typed: str, meant: str) -> bool:
    """Whether they are the same, or one letter is added, dropped, changed or swapped with the next."""
    if typed == meant:
        return True
    if abs(len(typed) - len(meant)) > 1:
        return False
    shorter, longer = sorted((typed, meant), key=len)
    at = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    if longer[at].isdigit() or (len(shorter) == len(longer) and shorter[at].isdigit()):
        return False  # "line1" and "line2" are two fields.
    if len(longer) > 2 and shorter[at:] == longer[at : at + 2][::-1] + longer[at + 2 :]:
        return True
    if len(longer) < _SHORTEST_MISSPELT:
        return False
    # People seldom get the first letter wrong, and many words differ only there: "weight", "height"; "age", "page".
    if len(shorter) == len(longer):
        return at > 0 and shorter[at + 1 :] == longer[at + 1 :]
    return (at > 0 or len(shorter) > _SHORTEST_MISSPELT) and shorter[at:] == longer[at + 1 :]
