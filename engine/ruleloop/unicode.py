"""Unicode normalisation that takes no longer than its text is long."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

# Every combining mark is among these, and the half-width voicing signs become marks.
_LONG_RUN = re.compile(r"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){32,}+")
_SHORT_TEXT = 256


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    """As `unicodedata.normalize`, whose own sorting of a run of marks takes the square of the run's length."""
    if len(text) > _SHORT_TEXT and not text.isascii():
        text = _LONG_RUN.sub(lambda run: _sorted_marks("NFD" if form == "NFC" else "NFKD", run[0]), text)
    return unicodedata.normalize(form, text)


def _sorted_marks(form: Literal["NFD", "NFKD"], run: str) -> str:
    decomposed = "".join(unicodedata.normalize(form, character) for character in run)
    stretches = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)
