from itertools import combinations
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleloop import ProblemError, TermMatcher


def found(terms, text):
    return [text[start:end] for _, start, end in TermMatcher(terms).find(text)]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["drop"], "Open the dropdown", []),
        (["drop"], "Please drop it.", ["drop"]),
        (["vip", "退款"], "我是vip想退款", ["vip", "退款"]),
        (["vip", "退款"], "a viper", []),
        (["A+", "#help", "résumé"], "#help my résumé says A+ twice", ["#help", "résumé", "A+"]),
        (["sum", "caf"], "résumé cafe\u0301", []),
        (["résumé"], "RE\u0301SUME\u0301!", ["RE\u0301SUME\u0301"]),
        (["falcon"], "İzmir ß ﬁ ㈱ ｶﾞ ❤️ FALCON™", ["FALCON"]),
        (["falcon"], "👩\u200d❤️ “Falcon”…", ["Falcon"]),
        (["strasse", "(株)", "ガス"], "Straße ㈱ ｶﾞｽ", ["Straße", "㈱", "ｶﾞｽ"]),
        (["カ", "하"], "ｶﾞ " + normalize("NFD", "한"), []),
        (["환불"], normalize("NFD", "환불을"), [normalize("NFD", "환불")]),
        (["환불"], "환불ㅠㅠ", ["환불"]),
        (["drop"], "\u200bd\xadr\ufe0fo\U000e0041p\u200b drop\u200bdown", ["d\xadr\ufe0fo\U000e0041p"]),
        (["drop  it"], "drop \u200b\r\n\u3000it", ["drop \u200b\r\n\u3000it"]),
        (["кот"], "котёл КОТ", ["КОТ"]),
        (["कम"], "कमी कम", ["कम"]),
        (["เงิน"], "ขอคืนเงินครับ", ["เงิน"]),
        (["."], "…", ["…"]),
        (["❤️"], "I ❤️ it ❤", ["❤️", "❤"]),
        (["a\ud800", "退款", "b"], "\udc00退款 b", ["退款", "b"]),
        ([], "anything", []),
    ],
)
def test_find(terms, text, expected):
    assert found(terms, text) == expected


def test_terms_that_fold_alike_each_hit():
    assert TermMatcher(["VIP", "vip room", "ｖｉｐ"]).find("vip room") == [(0, 0, 3), (2, 0, 3), (1, 0, 8)]


def test_a_term_that_folds_to_nothing_is_a_problem():
    with pytest.raises(ProblemError) as caught:
        TermMatcher(["fine", "", " \u200b"])
    assert [(each.code, each.path) for each in caught.value.problems] == [("empty-term", (1,)), ("empty-term", (2,))]


def test_a_long_run_of_marks_keeps_positions():
    assert found(["drop"], "a" + "\u0301\u0316" * 50_000 + " drop") == ["drop"]


# Each way to type a character, with what it means. The oracle works on these pieces and folds nothing itself.
SPELLINGS = {
    **dict.fromkeys(["a", "A", "Ａ"], "a"),
    **dict.fromkeys(["é", "E\u0301", "e\u200b\u0301"], "é"),
    **dict.fromkeys(["ガ", "ｶﾞ"], "ガ"),
    **dict.fromkeys([" ", "\n", "\u3000"], " "),
    **dict.fromkeys([",", "，"], ","),
    **dict.fromkeys(["\u200b", "\u200d"], ""),
    "s": "s",
    "ß": "ss",
    "İ": "i",
    "中": "中",
    "❤️": "❤",
}


def brute_force(terms, pieces):
    meanings = [SPELLINGS[piece] for piece in pieces]

    def inside_word(at):
        before, after = "".join(meanings[:at]), "".join(meanings[at:])
        return before and after and before[-1] in "aési" and after[0] in "aési"

    for first, last in combinations(range(len(pieces) + 1), 2):
        if meanings[first].strip() and meanings[last - 1].strip() and not (inside_word(first) or inside_word(last)):
            meant = "".join(meanings[first:last]).split()
            span = len("".join(pieces[:first])), len("".join(pieces[:last]))
            yield from ((*span, index) for index, term in enumerate(terms) if term.split() == meant)


@settings(max_examples=400)
@given(
    st.lists(st.text("aéガ ,s中❤i", min_size=1, max_size=3).filter(str.strip), min_size=4, max_size=12),
    st.lists(st.sampled_from(list(SPELLINGS)), max_size=14),
)
def test_agrees_with_brute_force(terms, pieces):
    matches = TermMatcher(terms).find("".join(pieces))
    assert [(start, end, index) for index, start, end in matches] == sorted(brute_force(terms, pieces))
