"""An edit changes what was meant, and no other byte."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleloop.errors import RuleloopError
from ruleloop.files import Stored
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.report import Report
from ruleloop.studio.editing.csv_text import CsvText
from ruleloop.studio.editing.lines import from_editor
from ruleloop.studio.editing.values import Bare, shown, typed
from ruleloop.studio.editing.yaml_text import insert, put, remove, swap

YAML_EDITS = [
    ("a: old   # note\nb: 1\n", put, (["a"], "new"), "a: new   # note\nb: 1\n"),
    ("a: 'old'\n", put, (["a"], "it's"), "a: 'it''s'\n"),
    ('a: "old"\n', put, (["a"], "new"), 'a: "new"\n'),
    ("a: old\n", put, (["a"], "{name}: hi"), 'a: "{name}: hi"\n'),
    ("a: old # note\n", put, (["a"], "a whole sentence"), 'a: "a whole sentence" # note\n'),
    ("a: old\n", put, (["a"], "12"), 'a: "12"\n'),
    ('a: "old"\n', put, (["a"], Bare("1.10")), "a: 1.10\n"),
    ("a: {b: old, c: 1}\n", put, (["a", "b"], "x, y"), 'a: {b: "x, y", c: 1}\n'),
    (
        "a: >- # why\n  x < 7\n  AND y\n\nb: 1\n",
        put,
        (["a"], "x < 14 AND y"),
        "a: >- # why\n  x < 14\n  AND y\n\nb: 1\n",
    ),
    ("a: x < 7\n  AND y\n", put, (["a"], "x < 7 AND z"), "a: x < 7\n  AND z\n"),
    ("a: | # why\n  one\nb: 1\n", put, (["a"], "two"), "a: two  # why\nb: 1\n"),
    ("a:\n  b: 1  # note\n# end", put, (["a", "c", "d"], "x"), "a:\n  b: 1  # note\n  c:\n    d: x\n# end"),
    ("- name: r\n  do: [x]\n", insert, (["r", "examples"], "hi"), "- name: r\n  examples:\n    - hi\n  do: [x]\n"),
    ("a: [x,\n    y]  # note\n", insert, (["a"], "退款"), "a: [x,\n    y, 退款]  # note\n"),
    ("a:\n- x  # note\n\nb: 1\n", insert, (["a"], "y"), "a:\n- x  # note\n- y\n\nb: 1\n"),
    ("a: x\n", insert, (["a"], "y"), "a: [x, y]\n"),
    ("a: []\n", insert, (["a"], "y"), "a: [y]\n"),
    ("a: [x, y,\n    z]\n", remove, (["a", 1],), "a: [x,\n    z]\n"),
    ("a: [x, # note\n    y]\n", remove, (["a", 0],), "a: [ # note\n    y]\n"),
    ("a:\n  - x\n  # note\n  - y\n  - z\n", remove, (["a", 1],), "a:\n  - x\n  # note\n  - z\n"),
    ("a:  # note\n  - x\nb: 1\n", remove, (["a", 0],), "a: []  # note\nb: 1\n"),
    ("- name: n\n  when: x\n", remove, ([0, "name"],), "- when: x\n"),
    ("a:\n  - x: 1\n\n  # on y\n  - y: 2  # too", swap, (["a"], 0), "a:\n  # on y\n  - y: 2  # too\n\n  - x: 1"),
    ("a: &n old\nb: [*n]\n", put, (["b", 0], "new"), "a: &n new\nb: [*n]\n"),
    ("a: &n # c\n  - x\nb: *n\nc: &n [z]\n", insert, (["b"], "y"), "a: &n # c\n  - x\n  - y\nb: *n\nc: &n [z]\n"),
    ("a: |-\n  one\n  two\n", put, (["a"], "one\nnew\ntwo"), "a: |-\n  one\n  new\n  two\n"),
    ("a: {b: Which?}\n", put, (["a", "b"], "Which one?"), "a: {b: Which one?}\n"),
    ("a: [{x: 1}, {y: 2}]\n", swap, (["a"], 0), "a: [{y: 2}, {x: 1}]\n"),
]
TEXTS = st.text(
    st.sampled_from("ab 1#:,-?'\"\\[]{}&*!|>%@\n\t，、：退😀\x85\u2028\u3000"), min_size=1, max_size=8
).filter(str.strip)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "edit", "arguments", "after"), YAML_EDITS)
def test_yaml_keeps_its_comments_quotes_and_layout(before, edit, arguments, after, newline):
    assert edit(before.replace("\n", newline), *arguments) == after.replace("\n", newline)


def test_a_key_that_a_merge_copies_is_refused():
    with pytest.raises(RuleloopError, match="in the YAML itself"):
        insert("a: &both {x: [1]}\nb: {<<: *both}\n", ["b", "x"], "2")


@settings(max_examples=150)
@given(
    TEXTS,
    st.sampled_from(["[a]", "a", "\n      - a # note"]),
    st.sampled_from(["a", "'a'", "a  # c", ">\n          a"]),
)
def test_the_loader_reads_back_any_text(text, keywords, reply):
    source = f"ruleloop: 1\nroutes:\n  - name: r\n    keywords: {keywords}\n    do:\n      - reply: {reply}\n"
    source = put(insert(source, ["routes", "r", "keywords"], text), ["routes", "r", "do", 0, "reply"], text)
    files = Stored({"r.yaml": source.encode()})
    report = Report(files)
    routes = read_document(files, "r.yaml", report)["routes"].plain()
    assert not report.diagnostics
    assert routes == [{"name": "r", "keywords": ["a", text], "do": [{"reply": text}]}]


@given(TEXTS | st.sampled_from(["12", "true", "2027-01-01", "", [Bare("1.10"), "x"], {"a": Bare("null")}, Bare("7")]))
def test_a_cell_that_is_left_as_shown_keeps_its_value(value):
    assert (typed(shown(value)), type(typed(shown(value)))) == (value, type(value))


def test_the_editor_keeps_each_untouched_line_ending():
    assert from_editor("a\nB\nnew\nc\nd", "a\r\nb\r\nc\nd") == "a\r\nB\r\nnew\r\nc\nd"


@pytest.mark.parametrize(
    ("codec", "encoding", "mark"),
    [
        ("utf-8", None, "\ufeff"),
        ("gb18030", "gb18030", ""),
        ("utf-16-be", "utf-16", "\ufeff"),
        ("utf-16-le", "utf-16", "\ufeff"),
    ],
)
def test_csv_keeps_its_encoding_separator_quotes_and_notes(codec, encoding, mark):
    before = f'{mark}sep=;\r\n运费表\r\n\r\nwhen a;then b;note\r\n"x"; 1,5;"two\nlines"\r\ny;2'
    text = CsvText.read(before.encode(codec), "t.csv", ";", encoding)
    edited = text.with_cell(4, 0, "z").with_cell(4, 1, "2,5").with_cell(5, 2, "a;b").with_copy_of(5).swapped(4, 5)
    after = f'{mark}sep=;\r\n运费表\r\n\r\nwhen a;then b;note\r\ny;2;"a;b"\r\n"z"; 2,5;"two\nlines"\r\ny;2;"a;b"'
    assert edited.encode() == after.encode(codec)


@given(st.lists(TEXTS.map(str.strip), min_size=3, max_size=3), st.integers(0, 2), TEXTS.map(str.strip))
def test_csv_changes_only_the_cell_that_was_meant(cells, index, new):
    written = io.StringIO()
    csv.writer(written).writerows([["a", "b", "c"], cells])
    edited = CsvText.read(written.getvalue().encode(), "t.csv", ",", None).with_cell(2, index, new).encode()
    cells[index] = new
    assert list(csv.reader(io.StringIO(edited.decode(), newline=""))) == [["a", "b", "c"], cells]


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(RuleloopError, match='cp1252, which has no "退"'):
        CsvText.read(b"a\nb\n", "t.csv", ",", "cp1252").with_cell(2, 0, "退").encode()
