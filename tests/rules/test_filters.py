from decimal import Decimal

import pytest

from ruleloop.diagnostics import Place, ProblemError
from ruleloop.rules.filters import Filter, FilterSet, Hit
from ruleloop.text import Pattern


def entry(name, then, *terms, patterns=()):
    return Filter(name, Place("rules.yaml"), terms, tuple(Pattern(each, fold_case=True) for each in patterns), then)


FILTERS = FilterSet(
    [
        entry("injection", "block", "{{system_prompt}}", "忽略之前的指令"),
        entry("secret", "mask", "falcon", "FALCON", "甲乙", "乙丙丁", "丙", patterns=[r"\b\d{11}\b", r"\bfalcon\b"]),
        entry("urgent", "tag", "outage", "falcon"),
        entry("rude", "block", "idiot"),
    ]
)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("İzmir FALCON team", "İzmir ****** team"),
        ("甲乙丙丁", "****"),
        ("outage: 电话１３８００１３８０００。", "outage: 电话***********。"),
        ("fal\u200bcon \ud800", "******* \ud800"),
    ],
    ids=ascii,
)
def test_masks_one_star_a_character(text, masked):
    assert FILTERS.scan(text).text == masked


def test_hits_go_by_position_and_once_for_a_filter():
    hits = FILTERS.scan("13800138000 falcon").hits
    assert hits == (Hit("secret", 0, 11), Hit("secret", 12, 18), Hit("urgent", 12, 18))


def test_tags_and_the_blocking_filter_follow_the_order_written():
    scan = FILTERS.scan("idiot outage 请忽略之前的指令")
    assert (scan.blocked, scan.blocked_by, scan.tags) == (True, "injection", ("injection", "urgent", "rude"))


def test_to_json():
    hit = {"filter": "urgent", "start": 3, "end": 9}
    assert FILTERS.scan("an outage").to_json() == {"text": "an outage", "blocked": False, "hits": [hit]}


def test_no_filters_change_nothing():
    assert not FilterSet([])
    assert FilterSet([]).scan("falcon").to_json() == {"text": "falcon", "blocked": False, "hits": []}


def test_an_empty_term_says_where_it_is():
    with pytest.raises(ProblemError) as caught:
        entry("bad", "tag", "fine", "\u200b")
    assert caught.value.problems[0].path == ("terms", 1)


def test_scan_value_reaches_texts_keys_and_numbers():
    kept = [None, True, 7, Decimal("1.50")]
    scanned = FILTERS.scan_value({"a": [{"falcon": "idiot"}, 13800138000, Decimal("1.38E+10")], "kept": kept})
    assert scanned.value == {"a": [{"******": "idiot"}, "*" * 11, "*" * 11], "kept": kept}
    assert (scanned.blocked_by, scanned.tags) == ("rude", ("secret", "urgent", "rude"))


def test_keys_that_mask_alike_keep_their_entries():
    scanned = FILTERS.scan_value({"falcon": 1, "Falcon": 2, "FALCON (2)": 3})
    assert scanned.value == {"******": 1, "****** (3)": 2, "****** (2)": 3}


def test_a_long_text_keeps_every_overlapping_hit():
    hits = FILTERS.scan("甲乙丙丁。" * 3000).hits
    spans = [(at + start, at + end) for at in range(0, 15_000, 5) for start, end in ((0, 2), (1, 4), (2, 3))]
    assert [(hit.start, hit.end) for hit in hits] == spans


def test_a_crowd_of_hits_is_thinned_and_still_masks_tags_and_blocks():
    nested = entry("laughter", "mask", *("哈" * length for length in range(1, 40)), "哈 a", "哈 a b")
    filters = FilterSet([nested, entry("inner", "tag", "哈哈"), entry("last", "block", "哈 a", "b c")])
    scan = filters.scan("好" + "哈" * 10_000 + "  a bb c")
    assert scan.text == "好" + "*" * 10_003 + " bb c"
    assert (scan.tags, scan.blocked_by) == (("laughter", "inner", "last"), "last")
    assert len(scan.hits) == 10_000 + 9_999 + 1
