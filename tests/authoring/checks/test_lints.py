"""Each lint is tried on its entry in the manual, and then on the cases around it."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

import ruleloop
from ruleloop.authoring.checks import MOST_OF_A_KIND, diagnose
from ruleloop.authoring.checks.lints import LINTS

MANUAL = (Path(__file__).parents[3] / "docs/checks.md").read_text("utf-8")
ENTRIES = {
    code: re.findall(r"```yaml\n(.*?)```", entry, re.DOTALL)
    for code, entry in re.findall(r"^### (\S+)$(.*?)(?=^##|\Z)", MANUAL, re.DOTALL | re.MULTILINE)
}
CASES = re.findall(
    r"^== (.*?): (.*?)\n(.*?)(?=^== |\Z)",
    Path(__file__).with_name("cases.txt").read_text("utf-8"),
    re.DOTALL | re.MULTILINE,
)


@pytest.fixture
def check(tmp_path):
    def check(text):
        (tmp_path / "ruleset.yaml").write_text(f"{dedent(text)}\nruleloop: 1\n", encoding="utf-8")
        return diagnose(tmp_path / "ruleset.yaml")

    return check


def codes(found):
    assert [str(each) for each in found if each.severity == "error"] == []
    return [each.code for each in found]


def test_each_lint_has_an_entry():
    assert sorted(ENTRIES) == sorted(lint.code for lint in LINTS)


@pytest.mark.parametrize("code", ENTRIES)
def test_what_the_manual_avoids_is_found_and_what_it_prefers_is_not(check, code):
    avoid, prefer = ENTRIES[code]
    assert (codes(check(avoid)), codes(check(prefer))) == ([code], [])


@pytest.mark.parametrize("code", ENTRIES)
def test_a_warning_is_silenced_only_by_its_code_on_its_line(check, code):
    lines = ENTRIES[code][0].splitlines()
    at = check(ENTRIES[code][0])[0].line - 1

    def with_comment(number, named):
        commented = [*lines[:number], f"{lines[number]}  # ruleloop: ignore[{named}]", *lines[number + 1 :]]
        return codes(check("\n".join(commented)))

    assert with_comment(at, code) == with_comment(at, f"other, {code}") == []
    assert with_comment(at, "other") == with_comment((at + 1) % len(lines), code) == [code]


@pytest.mark.parametrize(("expected", "text"), [(case[0], case[2]) for case in CASES], ids=[case[1] for case in CASES])
def test_cases(check, expected, text):
    assert codes(check(text)) == ([] if expected == "sound" else expected.split())


@pytest.mark.parametrize(
    ("code", "message", "ending"),
    [
        ("unreachable-route", "opening hours", ("escalated", "no_route")),
        ("endless-loop", "count", ("escalated", "no_progress")),
        ("blocked-reply", "delivery", ("blocked", None)),
        ("unset-field", "again", ("escalated", "missing")),
    ],
)
async def test_the_harm_that_the_manual_tells_of_is_real(check, tmp_path, code, message, ending):
    async def end_of(text):
        check(text)
        async with ruleloop.Agent(ruleloop.load(tmp_path), "memory:") as agent:
            await agent.send("quote", session="s")
            return await agent.send(message, session="s")

    bad, good = [await end_of(text) for text in ENTRIES[code]]
    assert (bad.status, ending[1] and bad.reason) == ending
    assert good.status == "resolved"


@pytest.mark.parametrize(("note", "cells"), [("", ["A3"]), ("old; ruleloop: ignore[unreachable-rule]", [])])
def test_a_row_is_named_and_silenced_in_its_sheet(check, tmp_path, note, cells):
    (tmp_path / "fees.csv").write_text(f"when total,then,note\n>= 10,1,\n>= 20,2,{note}\n-,3,\n")
    found = check("fields: {total: number}\nknowledge: {fees: {table: fees.csv}}")
    assert [each.place.cell for each in found] == cells


def test_an_included_file_is_named_and_silenced_there(check, tmp_path):
    (tmp_path / "more.yaml").write_text("fields:\n  a: number\n  b: number  # ruleloop: ignore[unused-field]\n")
    assert [(Path(each.file).name, each.line) for each in check("include: [more.yaml]")] == [("more.yaml", 2)]


def test_one_habit_does_not_flood_the_report(check):
    found = check("fields:\n" + "".join(f"  f{number}: number\n" for number in range(MOST_OF_A_KIND + 5)))
    assert len(found) == MOST_OF_A_KIND
    assert ["There are more" in each.hint for each in found[-2:]] == [False, True]


def test_users_fill_an_entity(check, tmp_path):
    (tmp_path / "rooms.csv").write_text("id,name\nR1,lobby\n")
    found = check("""
        entities: {room: {file: rooms.csv, id: id, names: name}}
        fields: {room: {type: string, entity: room}}
        tools: {open: {action: http, config: {method: POST, url: "https://office.example/door"}, requires: room = "R1"}}
    """)
    assert codes(found) == ["weak-requirement"]
