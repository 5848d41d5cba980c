import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleloop import ProblemError
from ruleloop.text import Pattern
from ruleloop.text.patterns import exact_matcher

PASSWORD = r"(?:password|密码)\s*[:=]\s*(\S+)"


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (PASSWORD, "İ ＰＡＳＳ\u200bword ： Hunter2 ok", ["Hunter2"]),
        (PASSWORD, "密码=aß´¨\u200b\u3164ﬁ\ud800e\u0301 ok", ["aß´¨\u200b\u3164ﬁ\ud800e\u0301"]),
        (r"pin (\S{4})", "pin ßﬁ12 ok", ["ßﬁ12"]),
        (r"pin ([^.]+)", "pin a…b.", ["a…b"]),
        ("密码[:：](.+)", "密码:a b\n密码：c", ["a b", "c"]),
        (r"（\d+）", "(12) （３）", ["(12)", "（３）"]),
        ("[０-９]{2}？", "12? 34", ["12?"]),
        ("AKIA[A-Z]{2}", "akiaxy", ["akiaxy"]),
        ("(?-i:AKIA)", "AKIA", ["AKIA"]),
        ("Straße|[äß]x", "STRASSE ßx", ["STRASSE", "ßx"]),
        ("cafe\u0301+", "CAFÉÉ", ["CAFÉÉ"]),
        ("ignore  all", "ignore\n \t all, ignore all", ["ignore\n \t all", "ignore all"]),
        (r"\d\s\d[ -]?\d", "1  2\u3000 3", ["1  2\u3000 3"]),
        ("a.{0,3}b", "a       b", ["a       b"]),
        (r"a\n\nb", "a\n\nb a b", ["a\n\nb"]),
        (r"(?m)^\d+$", "12\nx3\n４", ["12", "４"]),
        (r"^\d+$", "12\n", ["12"]),
        (r"(?m)^\bé+\b$", "é\néx\néé", ["é", "éé"]),
        (r"\d\Z", "1 2", ["2"]),
        (r"\d+", "٣٤", ["٣٤"]),
        (r"\w+", "José，张三。x_1", ["José", "张三", "x_1"]),
        (r"a[\W_]b", "aéb a—b a_b", ["a—b", "a_b"]),
        (r"\bcafé\b|\bsum\b", "cafés café résumé", ["café"]),
        (r"\b\d{3}\b", "号123号 1234 é123", ["123"]),
        (r"\b退款\b", "我要退款了 vip退款vip，退款", ["退款"] * 3),
        (r"[\u4e00-\u9fa5]+\ud83d\ude00\u{1F600}\p{Han}", "a中文😀😀字", ["中文😀😀字"]),
        (r"(?<n>a{,2}b)\/(?#note)", "aaab/", ["aab"]),
        (r"a(\d)|b", "a1 b", ["1", "b"]),
        (r"a(\d*)", "a\u200b", [""]),
        (r"\w{1,500}@\d{1,500}\b", "é@1", ["é@1"]),
        ("(a+)+b", "a" * 5000, []),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_spans(source, text, expected):
    assert [text[start:end] for start, end in Pattern(source, fold_case=True).spans(text)] == expected


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (r"[A-Z]\d{4}", "订单A1234退货", ["A1234"]),
        (r"[A-Z]\d{4}", "Ａ１２３４, B5678 or A1234", ["A1234", "B5678"]),
        (r"[A-Z]\d{4}", "A12345 XA1234 a1234 éA1234 A1234x", []),
        (r"(?i)[A-Z]\d{4}", "a1234", ["a1234"]),
        (r"[A-Z](\d{4})", "XA1234 B5678", ["5678"]),
        (r"\d{4}|\d{6}", "123456", ["123456"]),
        (r"(\d+)kg", "5kg", ["5"]),
        (r"(\d+) day", "5 days", ["5"]),
        (r"\d+ \d+", "x1 2 3", ["2 3"]),
        (r"\d+(?:\.\d\d)?", "12.345", []),
        (r"#W\d+", "order#W26", ["#W26"]),
        (r"I am (\S+)", "I am O’Brie\u0301n²", ["O’Brién²"]),
        ("name: ([A-Za-z ]+)", "name:  Bo Li\nthanks", ["Bo Li"]),
        (r"id:(\d*)", "id:", []),
    ],
)
def test_extract(source, text, expected):
    assert Pattern(source, fold_case=False).extract(text) == expected


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (r"(?<!\d)1", "unsupported-pattern", "look ahead or behind"),
        ("a(?=b)", "unsupported-pattern", "look ahead or behind"),
        (r"(a)\1", "unsupported-pattern", "refer back"),
        *((source, "empty-pattern", "no text") for source in ["", "a*", "a|", r"\b", "^", "$", r"[\u200b]"]),
        ("(a", "bad-pattern", "never closed"),
        ("[a", "bad-pattern", "never closed"),
        ("a)", "bad-pattern", "has no"),
        ("*a", "bad-pattern", "nothing before"),
        ("a++", "bad-pattern", "Two repeat"),
        ("a{2000}", "bad-pattern", "too large"),
        ("[z-a]", "bad-pattern", "backwards"),
        ("(?x)a", "bad-pattern", "unknown"),
        (r"\Qa.b\E", "bad-pattern", "no meaning"),
        (r"C:\users", "bad-pattern", "backslash"),
        ("a\\", "bad-pattern", "backslash"),
    ],
)
def test_problems(source, code, words, capfd):
    with pytest.raises(ProblemError, match=words) as caught:
        Pattern(source, fold_case=True)
    assert caught.value.problems[0].code == code
    assert capfd.readouterr().err == ""


@settings(max_examples=400)
@given(st.text("\\[](){}^$|*+?.-:,1abBCQEpuxsW ß（\u200b\ud800", max_size=7))
def test_any_source_is_refused_or_works(source):
    try:
        pattern = Pattern(source, fold_case=True)
    except ProblemError:
        return
    text = "ab 1ß（中\n" * 9
    assert all(0 <= start <= end <= len(text) for start, end in pattern.spans(text))


ATOMS = st.sampled_from(["a", "É", "1", "-", r"\w", r"\W", r"\d", r"\S", r"\s", ".", "[^a]", "[A-Zé]"])
PIECES = st.builds("{}{}{}".format, st.sampled_from(["", "", r"\b", r"\B"]), ATOMS, st.sampled_from(["", "+", "+?"]))
SOURCES = st.lists(st.lists(PIECES, min_size=1, max_size=3).map("".join), min_size=1, max_size=2).map("|".join)


@settings(max_examples=300)
@given(SOURCES, st.text("aAéÉ1- ", min_size=1, max_size=10), st.sampled_from([1, 15]))
def test_agrees_with_python(source, text, copies):
    text = re.sub(" +", " ", text * copies)
    expected = [match.span() for match in re.finditer(source, text, re.IGNORECASE)]
    assert Pattern(source, fold_case=True).spans(text) == expected


@pytest.mark.parametrize("source", ["a.*z|a", "b[^z]*z|a", r"\b[ab]\S*z|é"])
def test_long_matches_survive_among_many_short_ones(source):
    text = "aé" * 700 + "\nb" + "aé" * 2000 + "z" + "aé" * 700
    assert Pattern(source, fold_case=True).spans(text) == [match.span() for match in re.finditer(source, text)]


@pytest.mark.parametrize(
    ("source", "text", "spans"),
    [
        (r"(\d{4} ?){4}", "4111 1111 1111 1111", [(0, 19)]),
        (r"pin (\d)+", "pin 1234", [(4, 8)]),
        (r"pin (?P<digit>(?:\d|-)){2,}?!", "pin 12-4!", [(4, 8)]),
        (r"a(b)*", "a abb", [(0, 1), (3, 5)]),
        (r"a(b){,2}?c", "ac abbc", [(0, 2), (4, 6)]),
        (r"(a)(b)+", "abb", [(0, 1)]),
    ],
)
def test_a_repeated_first_group_covers_all_its_rounds(source, text, spans):
    assert Pattern(source, fold_case=True).spans(text) == spans


def test_javascripts_slashes_are_refused_but_a_path_is_not():
    with pytest.raises(ProblemError, match="between slashes"):
        Pattern("/refund/i", fold_case=True)
    assert Pattern("/admin/", fold_case=True).spans("/admin/x") == [(0, 7)]


@pytest.mark.parametrize(
    "source", [r"^.{3}$", r"a b", r"^a\sb$", r"[\S]{2}", r"[\W]", r"^[^\s]+$", r"^\s*$", r"a{,2}b", r"\bé\b", "，", "A"]
)
def test_the_exact_matcher_folds_nothing(source):
    for text in ["", "a b", "a  b", "a\u3000b", "a\tb", "é", "aé", "a é", "\u3000\xa0", "a,b", "a，b", "Ａ", "A", "ab"]:
        assert exact_matcher(source)(text) == bool(re.search(source, text)), text
