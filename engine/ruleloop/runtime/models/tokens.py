"""Estimates tokens without any model's tokenizer: four ASCII characters make one, and so does any other character."""

from __future__ import annotations

from bisect import bisect_right

_GAP = " […] "


def tokens_in(text: str) -> int:
    plain = len(text.encode("ascii", "ignore"))
    return -(-plain // 4) + len(text) - plain


def clip(text: str, tokens: int) -> str:
    """A text that is too long loses its middle, since people say what they want at either end."""
    if len(text) <= tokens or tokens_in(text) <= tokens:
        return text

    def ends(length: int) -> str:
        return f"{text[: length * 2]}{_GAP}{text[len(text) - length :]}"

    lengths = range(1, min(len(text) // 3, tokens * 2))
    return ends(bisect_right(lengths, tokens, key=lambda length: tokens_in(ends(length))))
