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
from ruleloop.studio.editing.folding import near_item
from ruleloop.studio.editing.lines import from_editor
from ruleloop.studio.editing.parts import read_parts
from ruleloop.studio.editing.revising import revise
from ruleloop.studio.editing.values import Bare, in_lines, inline, shown, typed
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
    ("a: | # why\n  one\nb: 1\n", put, (["a"], "two"), "a: | # why\n  two\nb: 1\n"),
    ("a: |+\n  one\n\nb: 1\n", put, (["a"], "one\ntwo"), "a: |+\n  one\n  two\n\nb: 1\n"),
    ("a:\n- x # c\n- y\n", revise, (["a"], ["x", "y"], ["x", "z"]), "a:\n- x # c\n- z\n"),
    ("a: > # c\n  one\nb: 1\n", put, (["a"], "one\ntwo"), "a: > # c\n  one\n\n  two\nb: 1\n"),
    ("a:\n- x # c\n- y\n", revise, (["a"], ["x", "y"], ["w", "x", "y"]), "a:\n- w\n- x # c\n- y\n"),
    ("a:\n  b: 1 # c\n  d: x\n", revise, (["a"], {"b": Bare("1"), "d": "x"}, {"b": "1"}), 'a:\n  b: "1" # c\n'),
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
    said = text.rstrip("\n") + "\n" if reply.startswith(">") else text
    assert routes == [{"name": "r", "keywords": ["a", text], "do": [{"reply": said}]}]


def test_a_value_that_would_take_comments_with_it_is_refused():
    with pytest.raises(RuleloopError, match="in the YAML itself"):
        put("a:\n  - x  # note\n  - y\n", ["a"], "z")
    assert put("a: ['#1', b#]  # note\n", ["a"], "z") == "a: z  # note\n"


VALUES = st.recursive(
    st.sampled_from(["x", "y, z", "1", Bare("1")]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("pqr"), inner),
    max_leaves=5,
)


@settings(max_examples=200)
@given(VALUES, VALUES, st.booleans())
def test_any_value_is_revised_into_any_other(old, new, is_block):
    text = "\n".join(in_lines({"a": old})) if is_block else f"a: {inline(old)}"
    assert read_parts(revise(f"{text}\nb: 1\n", ["a"], old, new)).data == {"a": new, "b": "1"}


@pytest.mark.parametrize("at", range(7))
@pytest.mark.parametrize(
    "fourth", ["- {when: d, then: 1}", "- *a", "- *elsewhere", "-\n        when: d\n        then: 1"]
)
def test_folding_a_long_list_changes_no_edit(at, fourth):
    rules = ["- &a {when: a, then: 1}", *(f"# On {n}\n      - when: {n}\n        then: 1  # why" for n in "bcefgh")]
    rules.insert(3, fourth)
    text = "ruleloop: 1\nknowledge:\n  s:\n    rules:\n      - &elsewhere {when: s, then: 1}\n  t:\n    rules:\n"
    text = (text + "".join(f"      {rule}\n" for rule in rules)).replace("\n", "\r\n")
    files, path, seen = Stored({"r.yaml": text.encode()}), ["knowledge", "t", "rules"], []
    items = read_document(files, "r.yaml", Report(files))["knowledge"]["t"]["rules"]
    for change in (
        lambda source, at: put(source, [*path, at, "when"], "z"),
        lambda source, at: insert(source, path, {"when": "z"}, at + 1),
        lambda source, at: remove(source, [*path, at]),
        lambda source, at: seen.append(source) or swap(source, path, at),
    ):
        assert near_item(text, items, at, change) == change(text, at)
    assert (len(seen[0].splitlines()) < len(text.splitlines())) == fourth.startswith("- {")


@given(TEXTS | st.sampled_from(["12", "true", "2027-01-01", "", [Bare("1.10"), "x"], {"a": Bare("null")}, Bare("7")]))
def test_a_cell_that_is_left_as_shown_keeps_its_value(value):
    kept = typed(shown(value).strip())
    assert (kept, type(kept)) == (value, type(value))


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


def test_a_csv_cell_keeps_its_own_line_endings():
    before = b'a,b\r\nx,"one\r\ntwo"\r\n'
    assert CsvText.read(before, "t.csv", ",", None).with_cell(2, 1, "one\ntwo").encode() == before


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(RuleloopError, match='cp1252, which has no "退"'):
        CsvText.read(b"a\nb\n", "t.csv", ",", "cp1252").with_cell(2, 0, "退").encode()
