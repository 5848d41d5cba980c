import pytest

from ruleloop import limits
from ruleloop.diagnostics import RulesetError
from ruleloop.files import Stored
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.report import Report


def read(main, others=None):
    texts = {"main.yaml": "ruleloop: 1\n" + main, **(others or {})}
    files = Stored({path: text.encode() for path, text in texts.items()})
    report = Report(files)
    return read_document(files, "main.yaml", report), report


def routes(name):
    return f"routes: [{{name: {name}, do: [reply: Hi]}}]\n"


def found(report):
    return [(diagnostic.code, diagnostic.file, diagnostic.line) for diagnostic in report.diagnostics]


@pytest.mark.parametrize(
    ("main", "order"),
    [(routes("own") + "include: b.yaml\n", ["own", "b"]), ("include: b.yaml\n" + routes("own"), ["b", "own"])],
)
def test_lists_join_in_reading_order(main, order):
    document, report = read(main, {"b.yaml": routes("b")})
    assert [route["name"].text for route in document["routes"]] == order
    report.raise_errors()


def test_includes_nest_from_their_own_folder_and_a_diamond_is_read_once():
    document, report = read(
        "include: [parts/a.yaml, ./shared.yaml]\nlimits: {max_steps: 9}",
        {
            "parts/a.yaml": "ruleloop: 1\ninclude: ../shared.yaml\nfields: {a: date}\nlimits: {no_progress: 2}",
            "shared.yaml": "fields: {b: date}",
        },
    )
    assert found(report) == []
    assert {name: field.folder for name, field in document["fields"].items()} == {"a": "parts", "b": ""}
    assert document["limits"].plain() == {"max_steps": 9, "no_progress": 2}


@pytest.mark.parametrize("twice", [routes("a"), "fields: {a: date}\n", "timezone: UTC\n", "routing: {fallback: a}\n"])
def test_what_is_given_twice_names_both_places(twice):
    _, report = read(twice + "include: b.yaml", {"b.yaml": twice})
    assert found(report) == [("duplicate-name", "b.yaml", 1)]
    assert "at main.yaml:2 and at b.yaml:1" in report.diagnostics[0].message


@pytest.mark.parametrize(
    ("included", "expected"),
    [
        ("include: main.yaml", ("include-cycle", "b.yaml", 1)),
        ("include: ../c.yaml", ("outside-folder", "b.yaml", 1)),
        ("include: /c.yaml", ("outside-folder", "b.yaml", 1)),
        ("\ninclude: c.yaml", ("file-not-found", "b.yaml", 2)),
        ("ruleloop: 7", ("newer-format", "b.yaml", 1)),
    ],
)
def test_a_bad_include_is_reported_where_it_is_written(included, expected):
    assert found(read("include: b.yaml", {"b.yaml": included})[1]) == [expected]


def test_includes_cannot_nest_without_end():
    _, report = read("include: 0.yaml", {f"{n}.yaml": f"include: {n + 1}.yaml" for n in range(limits.NESTING)})
    assert [diagnostic.code for diagnostic in report.diagnostics] == ["too-many-includes"]


def test_only_the_main_file_needs_a_version():
    _, report = read("", {"main.yaml": "name: a"})
    with pytest.raises(RulesetError, match='needs "ruleloop"'):
        report.raise_errors()


def test_malformed_entries_are_left_out_and_their_names_remembered():
    document, report = read(
        "fields: {good: date, bad: dat}\n"
        "tools: {t: {into: result}}\n"
        "routes:\n"
        "  - {name: lost, priority: high, do: [{decide: d, into: verdict}]}\n"
        "  - {name: kept, do: [{for_each: x, as: item}, reply: Hi]}\n"
    )
    assert document.plain() == {
        "ruleloop": 1,
        "fields": {"good": {"type": "date"}},
        "tools": {},
        "routes": [{"name": "kept", "do": [{"reply": "Hi"}]}],
    }
    fields = {("fields", name) for name in ("bad", "result", "verdict", "item")}
    assert report.broken == {("tools", "t"), ("routes", "lost"), *fields}
    assert len(report.diagnostics) == 4


@pytest.mark.parametrize("loss", ["include: missing.yaml", "fields: [a, b]"])
def test_nothing_is_compiled_when_unknown_names_were_lost(loss):
    document, report = read(routes("a") + loss)
    assert (document.plain(), len(report.diagnostics)) == ({}, 1)
