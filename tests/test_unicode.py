import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop.unicode import _LONG_RUN, normalize


@given(
    st.text("aéか∈…😀 ᄒ\u1161\u0301\u0316\u0338\u0344\u0f73\u3099\uff9e", min_size=1), st.sampled_from(["NFC", "NFKC"])
)
def test_agrees_with_the_standard_library(unit, form):
    text = f"a{unit * 300}b"
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_no_character_that_becomes_a_mark_ends_a_run():
    for character in map(chr, range(sys.maxunicode)):
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]):
            assert _LONG_RUN.fullmatch(character * 32), ascii(character)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_a_message_full_of_marks_in_the_wrong_order(form):
    above, below = "\u0301" * 100_000, "\u0316" * 100_000
    assert normalize(form, "a" + above + below) == "á" + below + above[1:]
