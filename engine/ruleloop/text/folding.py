"""Folding a text to the form that it is matched in, while keeping the way back to the original positions."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from unicodedata import category, normalize

from ruleloop.text.characters import Translation, caseless, ordinary_width

Match = tuple[int, int, int]
"""What was found, by number, then its start and end."""

Edit = tuple[int, int, int, int]
"""A stretch that was rewritten: its start and end in the new text, then in the old."""

# Most messages hold nothing but ASCII and these, which fold to themselves: punctuation, kana, Han, Hangul, emoji.
_SETTLED = (
    "\t-\r -~£¥°·–—“”•€、。〈-】"
    "\u3041-\u3096\u30a1-\u30fe\u4e00-\u9fff\uac00-\ud7a3\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
)
_UNSETTLED_RUN = re.compile(f"[^{_SETTLED}][^{_SETTLED}]*")
_COMMON_PUNCTUATION = "，？！：’"
# More punctuation, and the selectors and joiners that follow an emoji, change when folded but part the same words.
_CHANGES_WORDS = re.compile(f"[^{_SETTLED}{_COMMON_PUNCTUATION}‘…；（）](?<![^\0-~][\ufe0f\u200d])")

# In a draft, these stand for the characters that do not fold one to one.
_EXPANDS, _JOINS, _VANISHES = "\0", "\1", "\2"
_CLUSTER = re.compile(
    f"[{_EXPANDS}{_JOINS}{_VANISHES}](?:{_VANISHES}*{_JOINS}|(?<={_VANISHES}){_VANISHES}+)*",
)
# Normalising is quadratic in a run of marks, so it goes in pieces, each longer than any real cluster.
_LONGEST_CLUSTER = 32

_SPACES = re.compile("  +")
_TO_SPACE = bytes.maketrans(b"\t\n\v\f\r", b"     ")


class Folding:
    """Folds whole texts by a rule for single characters, and composes their accents."""

    def __init__(self, fold_character: Callable[[str], str]) -> None:
        self.folds_case = fold_character("A") == "a"
        self._characters = Translation(fold_character)
        self._drafts = Translation(self._draft)
        self._punctuation = [(mark, fold_character(mark)) for mark in _COMMON_PUNCTUATION]

    def apply(self, text: str) -> tuple[str, list[Edit]]:
        """The folded text, and the edits that moved its positions."""
        if not text.isascii():
            for mark, folded in self._punctuation:
                text = text.replace(mark, folded)
        elif text.isprintable():
            return text.lower() if self.folds_case else text, []
        edits: list[Edit] = []
        if _UNSETTLED_RUN.search(text):
            draft = _UNSETTLED_RUN.sub(lambda run: run[0].translate(self._drafts), text)
            text, edits = _rewrite(draft, self._clusters(text, draft))
        if self.folds_case:
            # Only ASCII capitals are left, and bytes are the quickest way to them.
            text = text.encode().lower().decode()
        return text, edits

    def _draft(self, character: str) -> str:
        folded = self._compose(character)
        first = folded[:1] or character
        if category(first).startswith("M") or "\u1161" <= first <= "\u11ff":  # Hangul vowels and finals join too.
            return _JOINS
        return folded if len(folded) == 1 else _EXPANDS if folded else _VANISHES

    def _clusters(self, text: str, draft: str) -> Iterable[tuple[int, int, str]]:
        for cluster in _CLUSTER.finditer(draft):
            start, end = cluster.span()
            if start and draft[start] != _EXPANDS and draft[end - 1] == _JOINS:
                start -= 1
            yield start, end, self._compose(text[start:end])

    def _compose(self, cluster: str) -> str:
        folded = cluster.translate(self._characters)
        if len(folded) < 2:
            return normalize("NFC", folded)
        pieces = (folded[at : at + _LONGEST_CLUSTER] for at in range(0, len(folded), _LONGEST_CLUSTER))
        composed = "".join(normalize("NFC", piece) for piece in pieces)
        # "İ" lowers to an "i" with a second dot.
        return composed.replace("i\u0307", "i") if self.folds_case else composed


CASELESS = Folding(caseless)
ORDINARY_WIDTH = Folding(ordinary_width)


def fold(text: str) -> str:
    """The form that terms are matched in: no letter case, width, invisible characters or runs of white space."""
    return " ".join(CASELESS.apply(text)[0].split())


def has_plain_words(text: str) -> bool:
    """Whether the spaced words of a text are all ASCII, and folding would change nothing in them but letter case."""
    return (text.isascii() and text.isprintable()) or _CHANGES_WORDS.search(text) is None


def squeeze(folded: str) -> tuple[str, list[Edit]]:
    """A folded text with one space for each run of white space, and the edits that moved its positions."""
    spaced = folded.encode().translate(_TO_SPACE).decode()
    if "  " not in spaced:
        return spaced, []
    return _rewrite(spaced, ((*run.span(), " ") for run in _SPACES.finditer(spaced)))


def restore(matches: list[Match], edits: list[Edit]) -> list[Match]:
    """The matches at their places before the edits. One that touches part of an edit covers all of it."""
    if not edits or not matches:
        return matches
    edits = [(-1, 0, 0, 0), *edits]
    starts = [edit[0] for edit in edits]
    restored = []
    for number, start, end in matches:
        _, new_end, old_start, old_end = edits[bisect_right(starts, start) - 1]
        start = old_start if start < new_end else start - new_end + old_end
        _, new_end, _, old_end = edits[bisect_left(starts, end) - 1]
        restored.append((number, start, old_end if end < new_end else end - new_end + old_end))
    # Two matches within one edit, such as the dots of "…", have become the same.
    return list(dict.fromkeys(restored))


def _rewrite(text: str, replacements: Iterable[tuple[int, int, str]]) -> tuple[str, list[Edit]]:
    pieces: list[str] = []
    edits: list[Edit] = []
    copied = length = 0
    for start, end, replacement in replacements:
        pieces += text[copied:start], replacement
        at = length + start - copied
        copied, length = end, at + len(replacement)
        edits.append((at, length, start, end))
    return "".join(pieces) + text[copied:], edits
