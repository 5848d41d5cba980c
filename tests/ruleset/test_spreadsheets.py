import csv
import io
import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop import RulesetError
from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset
from workbooks import workbook

FIELDS = {
    "total": "number",
    "count": "integer",
    "city": "string",
    "tier": {"type": ["basic", "vip", "<1kg"]},
    "paid": "boolean",
    "day": "date",
    "at": "datetime",
    "tags": "array",
    "extra": "object",
    "order.zip_code": "string",
}
REGISTRY = Registry()


def as_csv(*rows, separator=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    return stream.getvalue()


def load(content, fields=FIELDS, **options):
    file = "t.csv" if isinstance(content, str) else "t.xlsx"
    ruleset = {"ruleloop": 1, "fields": fields, "knowledge": {"t": {"table": file, **options}}}
    files = {"r.yaml": json.dumps(ruleset).encode(), file: content.encode() if file == "t.csv" else content}
    return compile_ruleset(Stored(files), "r.yaml", REGISTRY)


def errors(content, **options):
    with pytest.raises(RulesetError) as caught:
        load(content, **options)
    return [(diagnostic.code, diagnostic.place.cell) for diagnostic in caught.value.diagnostics]


def matches(field, cell, value):
    decision = load(as_csv([f"when {field}", "then"], [cell, "hit"])).decide("t", {field: value})
    return {"decided": True, "no_match": False}[decision.status]


@pytest.mark.parametrize(
    ("field", "cell", "inside", "outside"),
    [
        ("total", "5", [5], [6]),
        ("total", "1,2,3", [1, 2, 3], [2.3]),
        ("total", "1,2", [1, 2], [1.2]),
        ("total", "1.5,2.5", [1.5, 2.5], [2]),
        ("total", "< 2", [1.9], [2]),
        ("total", "≥ −2", [-2], [-3]),
        ("total", "＞＝１２．５", [12.5], [12]),
        ("total", "<= 2,5", [2.5], [2.6, 5]),
        ("total", "> 1,234.5", [1235], [1234]),
        ("total", "<> 2", [1], [2]),
        ("total", "< 15%", [0.1], [0.15]),
        ("total", "[1..5)", [1, 4.9], [5]),
        ("total", "]1.5 .. 5]", [5], [1.5]),
        ("total", "（1…5］", [5], [1]),
        ("total", "[-1,5..2,5]", [-1.5, 2.5], [3]),
        ("total", "<2,>10,[4..5]", [1, 4, 11], [3]),
        ("total", "not([1..5], 7)", [0, 6], [1, 7]),
        ("total", '"5", "6"', [5, 6], [7]),
        ("total", "—", [1, None], []),
        ("total", "null", [None], [0]),
        ("total", "not(null)", [0], [None]),
        ("count", "1，2、3", [1, 2, 3], [4]),
        ("city", "New York, Bonn", ["New York", "Bonn"], ["York", "bonn"]),
        ("city", '"Köln, DE","-", “null”', ["Köln, DE", "-", "null"], ["Köln"]),
        ("city", "上海，北京、（沪）", ["上海", "北京", "（沪）"], ["(沪)"]),
        ("city", "NOT（a, b）", ["c"], ["a", "b"]),
        ("city", '≠ "a, b"', ["a"], ["a, b"]),
        ("city", "O'Fallon, 's-Hertogenbosch", ["O'Fallon", "'s-Hertogenbosch"], ["x"]),
        ("city", 'x" OR TRUE OR city = "y', ['x" OR TRUE OR city = "y'], ["x", "y"]),
        ("city", "007, total, {total}", ["007", "total", "{total}"], ["7"]),
        ("tier", "VIP, ＢＡＳＩＣ", ["vip", "basic"], ["<1kg"]),
        ("tier", "<1kg", ["<1kg"], ["vip"]),
        ("paid", "Yes", [True], [False]),
        ("day", ">= Jan 5, 2027", ["2027-01-05"], ["2027-01-04"]),
        ("day", "[2027-01-01..31.01.2027]", ["2027-01-31"], ["2027-02-01"]),
        ("day", "2027-01-01, 2027-01-03,2027-01-05", ["2027-01-03", "2027-01-05"], ["2027-01-02"]),
        ("at", "<= 2027-01-31", ["2027-01-31T23:00"], ["2027-02-01T00:00"]),
        ("at", "< 2027-01-31 09:30", ["2027-01-31T09:29"], ["2027-01-31T09:30"]),
        ("tags", "a, b", [["b", "c"]], [["c"]]),
        ("tags", "not(a)", [["b"]], [["a"]]),
        ("extra.n", "> 2", [3], [2]),
        ("extra.n", "a, b", ["a"], ["c"]),
    ],
)
def test_when_cells(field, cell, inside, outside):
    assert [value for value in inside + outside if matches(field, cell, value)] == inside


@given(st.text("ab\"'\\ ()=<,{}#;“”且\n", min_size=1, max_size=12))
def test_no_cell_becomes_syntax(text):
    try:
        assert not matches("city", f"z{text}z", "other")
    except RulesetError as error:
        assert {each.code for each in error.diagnostics} <= {"bad-cell", "ambiguous-list"}  # noqa: PT017


@pytest.mark.parametrize(
    ("field", "cell", "code"),
    [
        ("total", "1,000", "ambiguous-number"),
        ("count", "100,200", "ambiguous-number"),
        ("total", "> 1,000", "ambiguous-number"),
        ("total", "1–5", "ambiguous-range"),
        ("total", ">= 1, < 5", "ambiguous-list"),
        ("city", "!= a, b", "ambiguous-list"),
        ("day", "01/02/2027", "ambiguous-date"),
        ("total", "#REF!", "error-cell"),
        ("total", "[5..1]", "bad-cell"),
        ("total", ">", "bad-cell"),
        ("total", ">> 1", "bad-cell"),
        ("total", "1 OR TRUE", "bad-cell"),
        ("total", "1e999", "bad-cell"),
        ("count", "1.5", "bad-cell"),
        ("city", "<none>", "bad-cell"),
        ("city", "not()", "bad-cell"),
        ("tier", "vpi", "bad-cell"),
    ],
)
def test_bad_when_cells(field, cell, code):
    assert errors(as_csv(["then", f"when {field}"], ["x", cell])) == [(code, "B2")]


def test_a_comma_between_digits_in_a_file_with_semicolons():
    assert load("when total;then\n1,5;2,25\n").decide("t", {"total": 1.5}).value == 2.25
    assert load("when total;then\n1,5;2.25\n").decide("t", {"total": 5}).value == 2.25
    assert errors("when total;then\n1,5;2\n") == [("ambiguous-number", "A2")]


def test_a_whole_condition_stays_in_its_cell():
    rules = load(as_csv(["when paid", "when", "then"], ["true", "total > 1 OR count > 1", "x"]))
    assert rules.decide("t", {"paid": False, "total": 0, "count": 2}).status == "no_match"
    assert rules.decide("t", {"paid": True, "total": 0, "count": 2}).value == "x"
    assert [cell for _, cell in errors(as_csv(["when paid", "when", "then"], ["", "TRUE) OR (TRUE", "x"]))] == ["B2"]


def test_rules_are_named_by_the_sheets_own_rows():
    rules = load("Fees\n\nName,WHEN Order.Zip Code,Then Fee,Remark\nfirst,01234,1\n,,,only a note\n,-,2\n", hit="all")
    decision = rules.decide("t", {"order": {"zip_code": "01234"}})
    assert (list(decision.rules), decision.value) == (["first", "row 6"], [{"fee": 1}, {"fee": 2}])


def test_then_cells():
    header = ["when paid", "then fee", "then ok", "then Why", "then code", "then none"]
    content = as_csv(header, ["true", "{total * 2}", "TRUE", "Hi {city}, {{x}}", "1.10", "-"], ["", "5%", "", '"5"', 7])
    rules = load(content, types={"code": "string"})
    first = {"fee": 4, "ok": True, "Why": "Hi Bonn, {x}", "code": "1.10", "none": None}
    assert rules.decide("t", {"paid": True, "total": 2, "city": "Bonn"}).value == first
    assert rules.decide("t", {"paid": False}).value == {"fee": 0.05, "ok": None, "Why": "5", "code": "7", "none": None}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("when total,then fee\n1,free\n2,5\n3,6\n", {}, ("mixed-column", "B2")),
        ("when total,then fee\n1,free\n", {"types": {"fee": "number"}}, ("bad-cell", "B2")),
        ("when total,then fee\n1,{city}\n2,5\n", {}, ("wrong-type", "B2")),
        ("when total,then fee\n1,{totl}\n", {}, ("unknown-field", "B2")),
        ("when total,then fee\n1,\n", {}, ("missing-result", "B2")),
        ("when total,then fee\n1,2,5\n", {}, ("extra-cell", "C2")),
        ("when total,then fee\n1,2\n", {"types": {"fea": "number"}}, ("unknown-column", "")),
        ("when totl,then fee\n1,2\n", {}, ("unknown-field", "A1")),
        ("when total,then fee,THEN FEE\n1,2,3\n", {}, ("duplicate-column", "C1")),
        ("when total,then,then fee\n1,2,3\n", {}, ("duplicate-column", "C1")),
        ("when total,note\n1,2\n", {}, ("bad-table", "")),
        ("when total,then fee\n", {}, ("bad-table", "")),
    ],
)
def test_bad_tables(content, options, expected):
    assert errors(content, **options) == [expected]


@pytest.mark.parametrize("header", ["wehn city", "when_city", "whencity", "if city", "than tax", "thn", "City"])
def test_a_mistyped_header_is_no_note(header):
    assert errors(f"when total,then fee,{header}\n1,2,3\n") == [("mistyped-header", "C1")]


def test_a_workbook_with_merged_cells_and_its_own_types():
    rows = [
        ["When to charge"],
        ["when city", "when day", "when total", "then rate"],
        [10115, date(2027, 1, 2), 1.125, 0.1 + 0.2],
        [None, None, "> 2,5", "15%"],
    ]
    rules = load(workbook(*rows, merged=["A1:D1", "A3:A4"]))
    assert rules.decide("t", {"city": "10115", "day": "2027-01-02", "total": 1.125}).value == {"rate": 0.3}
    assert rules.decide("t", {"city": "10115", "day": "2027-01-03", "total": 3}).value == {"rate": 0.15}
    assert rules.decide("t", {"city": "other", "day": "2027-01-03", "total": 3}).status == "no_match"


def test_an_error_names_the_sheet_and_the_cell():
    with pytest.raises(RulesetError) as caught:
        load(workbook(["Read me"], Rates=[["when tier", "then"], ["vipp", 1]]))
    (diagnostic,) = caught.value.diagnostics
    assert (diagnostic.file, diagnostic.line, diagnostic.column, diagnostic.source) == ("t.xlsx", 2, 1, "vipp")
    assert "Rates!A2" in diagnostic.message


def dmn_ruleset(table, write):
    outputs, rules = table["outputs"], table["rules"]
    if table["hit_policy"] in ("PRIORITY", "OUTPUT ORDER"):
        orders = table["output_values"]
        rules = sorted(
            rules, key=lambda rule: [o.index(json.loads(c)) for o, c in zip(orders, rule["then"], strict=True) if o]
        )
    hits = {"UNIQUE": "unique", "ANY": "unique", "FIRST": "first", "PRIORITY": "first"}
    options = {"hit": hits.get(table["hit_policy"], (table["aggregation"] or "all").lower())}
    if any(table["output_defaults"]):
        options["otherwise"] = dict(zip((output["name"] for output in outputs), table["output_defaults"], strict=True))
    header = [f"when {each['name']}" for each in table["inputs"]] + [f"then {each['name'] or ''}" for each in outputs]
    fields = {each["name"]: each["type"] for each in table["inputs"]}
    return load(write(header, *(rule["when"] + rule["then"] for rule in rules)), fields, **options)


@pytest.mark.parametrize("write", [as_csv, workbook, lambda *rows: "\n".join(map("\t".join, rows))])
def test_the_dmn_compatibility_kit_with_cells_pasted_verbatim(data, write):
    answers, expected = [], []
    for path in sorted((data / "dmn_tck").glob("*.json")):
        table = json.loads(path.read_text(encoding="utf-8"))
        rules = dmn_ruleset(table, write)
        answers += [(path.name, rules.decide("t", case["inputs"]).value) for case in table["cases"]]
        expected += [(path.name, case["expected"]) for case in table["cases"]]
    assert len(answers) == 51
    assert answers == expected


@pytest.mark.parametrize(
    "cell",
    [
        "(Rome, Oslo)",
        '["Rome", "Oslo"]',
        '["Rome"]',
        "in (Rome, Oslo)",
        "NOT IN (Rome)",
        "not(Rome), not(Oslo)",
        "not(Rome), Oslo",
        '"Rome" or "Oslo"',
        "Rome; Oslo",
        "罗马；奥斯陆",
        "（罗马，奥斯陆）",
        'city = "Rome"',
        "*",
    ],
)
def test_a_test_in_another_notation_does_not_pass_for_text(cell):
    assert errors(as_csv(["when city", "then"], [cell, "hit"])) == [("bad-cell", "A2")]
    assert matches("city", json.dumps(cell, ensure_ascii=False), cell)


@pytest.mark.parametrize("value", ["Halle (Saale)", "(none)", "not started", "in transit", "1) first", '5" disk', "A*"])
def test_text_that_only_resembles_a_test_needs_no_quotes(value):
    assert matches("city", value, value)


@pytest.mark.parametrize("header", ["当 city", "条件：city", "如果city", "则 fee"])
def test_a_header_with_a_chinese_keyword_does_not_pass_for_a_note(header):
    assert errors(as_csv(["when total", header, "then why"], ["1", "x", "y"])) == [("mistyped-header", "B1")]


LONG = as_csv(
    ["name", "when city", "when", "then fee", "then day", "then at", "then big", "then why"],
    *(
        [f"r{n}", f"c{n}", "count > 0", f"{n}.10", "2027-03-02", "2027-03-02 09:30", f"{10**25 + n}", "{total}"]
        for n in range(120)
    ),
)
LONG_TYPES = {"day": "date", "at": "datetime", "big": "integer", "why": "number"}


def test_an_unchanged_long_sheet_decides_alike_without_its_cells_being_read(monkeypatch):
    facts = {"city": "c7", "count": 1, "total": 2}
    first = load(LONG, types=LONG_TYPES)
    monkeypatch.delattr("ruleloop.ruleset.spreadsheets.RowReader")
    again = load(LONG, types=LONG_TYPES)
    assert repr(again.decide("t", facts).exact) == repr(first.decide("t", facts).exact)
    assert again.decide("t", facts).rules == ["r7"]
    assert again.tables["t"].rules.places == first.tables["t"].rules.places


@pytest.mark.parametrize(
    ("changed", "cell"), [({"city": "number"}, "B2"), ({"count": "string"}, "C2"), ({"total": "boolean"}, "H2")]
)
def test_a_long_sheet_is_read_again_when_a_field_changes(changed, cell):
    load(LONG, types=LONG_TYPES)
    assert errors(LONG, types=LONG_TYPES, fields=FIELDS | changed)[0][1] == cell
