"""Which characters count as the same."""

from __future__ import annotations

import re
from collections.abc import Callable
from unicodedata import decomposition, normalize

# Controls other than white space, Unicode's default-ignorable code points, and annotation anchors.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# NFKC would glue these signs to the word beside them, and the jamo of "ㅠㅠ" to the syllable before.
_STANDS_ALONE = re.compile("[™℠№\u3131-\u318e]")
_APOSTROPHES = str.maketrans("‘’ʼ", "'''")


class Translation(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    _MOST_ENTRIES = 20_000

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        if len(self) >= self._MOST_ENTRIES:
            self.clear()
        self[code] = translated = self._translate(chr(code))
        return translated


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which no library or store accepts."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def ordinary_width(character: str) -> str:
    """A character at its ordinary width, or nothing if it is invisible. Rare spaces and line breaks become common."""
    if _INVISIBLE.match(character):
        return ""
    if character.isspace() and character not in "\t\r\v\f":
        return "\n" if character in "\n\x85\u2028\u2029" else " "
    kind, _, code = decomposition(character).partition(" ")
    return chr(int(code, 16)) if kind in ("<wide>", "<narrow>") else well_formed(character)


def caseless(character: str) -> str:
    """`ordinary_width`, and without letter case or typographic variants such as ligatures and curly apostrophes."""
    character = ordinary_width(character)
    folded = normalize("NFKD", normalize("NFKD", character).casefold())
    # A spacing accent such as "´" decomposes to a space and a mark. That space would cut a secret in two.
    if " " in folded or _STANDS_ALONE.match(character):
        return character
    return folded.translate(_APOSTROPHES)
