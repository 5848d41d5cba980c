"""Where words begin and end, and what a short message amounts to."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal
from unicodedata import category

from ruleloop.text.folding import CASELESS, fold

# The blocks, beyond ASCII, of scripts that set words apart. Chinese, Japanese, Thai, Lao, Tibetan, Burmese and Khmer
# don't. Nor does Korean count: it writes particles against the word, so that "환불을" holds the word "환불".
_SPACED_SCRIPT = re.compile(
    "[\xc0-\u0dff\u10a0-\u10ff\u1200-\u177f\u1800-\u194f\u1ab0-\u1fff\u2c00-\u2dff\ua500-\ua8ff\uab00-\uabff"
    "\U00010000-\U00016fdf\U0001e000-\U0001efff]"
)

_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_LETTER = re.compile("[a-z]")
_ENGLISH_WORD = re.compile(
    r"(?<![!-~])[(\"']*(?:[a-z]{2,}|i|a)(?:['-][a-z]+)*(?:[,.!?]+[a-z]+)?[)\"',.!?:;]*(?![!-~])",
)


@lru_cache(maxsize=4096)
def in_spaced_word(character: str) -> bool:
    """Whether a folded character is a letter, digit or mark of a script that sets its words apart."""
    if character.isascii():
        return character.isalnum() or character == "_"
    return bool(_SPACED_SCRIPT.match(character)) and category(character)[0] in "LMN"


def splits_word(folded: str, position: int) -> bool:
    """Whether a position lies between two characters of one word."""
    return 0 < position < len(folded) and in_spaced_word(folded[position]) and in_spaced_word(folded[position - 1])


def is_whole(folded: str, start: int, end: int) -> bool:
    """Whether a stretch neither begins nor ends inside a word."""
    return not (splits_word(folded, start) or splits_word(folded, end))


def end_of_word(folded: str, position: int) -> int:
    """The first position from this one on that splits no word."""
    while splits_word(folded, position):
        position += 1
    return position


def bare(text: str) -> str:
    """A message folded, less the punctuation at its ends, to be looked up whole in a list."""
    folded = fold(text)
    start, end = 0, len(folded)
    while end and _is_trimmed(folded[end - 1]):
        end -= 1
    while start < end and _is_trimmed(folded[start]):
        start += 1
    return folded[start:end]


def _is_trimmed(character: str) -> bool:
    return character in " ~" or category(character)[0] == "P"


def language_of(text: str) -> Literal["zh", "en"] | None:
    """The language to answer in, or None if the text doesn't tell, as a number, a code or an address doesn't."""
    folded = text.lower() if text.isascii() else CASELESS.apply(text)[0]
    if folded.isascii() or not _HAN.search(folded):
        return "en" if _ENGLISH_WORD.search(folded) else None
    english = len(_ENGLISH_WORD.findall(folded)) if _LETTER.search(folded) else 0
    # Chinese borrows English names far more often than English borrows Chinese ones.
    return "en" if english and english > 1.5 * len(_HAN.findall(folded)) else "zh"
