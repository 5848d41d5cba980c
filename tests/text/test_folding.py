import sys
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop.text import fold, well_formed
from ruleloop.text.characters import caseless
from ruleloop.text.folding import has_plain_words
from ruleloop.text.words import in_spaced_word


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        (" ＶＩＰ\u3000\n Ｒoom，", "vip room,"),
        ("Straße STRAẞE", "strasse strasse"),
        ("İzmir I\u0307zmir", "izmir izmir"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("Re\u0301sume\u200b\u0301", "résumé"),
        ("ﬁ ㈱ ｶﾞ 𝐀", "fi (株) ガ a"),
        (normalize("NFD", "환불"), "환불"),
        ("a\u200b\xad\ufe0f\u202e\U000e0041\u3164\0b", "ab"),
        ("can’t", "can't"),
        ("a\ud800", "a\ufffd"),
    ],
)
def test_fold(text, folded):
    assert fold(text) == folded


@given(st.text(st.characters(max_codepoint=0x3400), max_size=8))
def test_folding_is_stable_and_blind_to_accent_encoding(text):
    assert fold(fold(text)) == fold(text)
    assert fold(normalize("NFD", text)) == fold(normalize("NFC", text))


def test_the_shortcuts_agree_with_the_rule_for_every_character():
    for character in filter(has_plain_words, map(chr, range(128, min(sys.maxunicode, 0x20000)))):
        folded = normalize("NFC", caseless(character))
        assert fold(character) == folded
        assert not any(map(in_spaced_word, folded))


def test_well_formed_keeps_the_length():
    assert well_formed("a\ud83d\ude00中") == "a\ufffd\ufffd中"
