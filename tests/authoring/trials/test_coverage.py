from pathlib import Path

import pytest

REFUSED = """
- now: 2027-03-02T09:00
  user: u2
  fields: {reason: damaged}
  turns: [{say: return A1234, expect: {reason: refused}}]
"""


def unreached(ran):
    return [(each["what"], each["file"], each["line"]) for each in ran.json["coverage"]["not_reached"]]


def test_what_is_not_reached_is_listed_with_its_line(shop, run):
    ran = run(REFUSED + "- {decide: shipping, fields: {region: mainland}, expect: {status: undecided}}", "--coverage")
    lines = Path("ruleset.yaml").read_text("utf-8").splitlines()
    assert ran.status == 0
    assert [(what, lines[line - 1].strip() if "yaml" in file else line) for what, file, line in unreached(ran)] == [
        ('"not_returnable" of the table return_policy', "- name: not_returnable"),
        ('"otherwise" of the table return_policy', "return_policy:"),
        ('"light" of the table shipping', 2),
        ('"heavy" of the table shipping', 3),
        ('"abroad" of the table shipping', 4),
        ("the route human", "- name: human"),
        ('"else" of "if: verdict.allowed" in the route return_item', "- reply: Sorry, {verdict.why}."),
    ]


def test_an_if_without_else_has_two_sides(ruleset, run):
    ruleset("fields: {n: number}\nroutes: [{name: a, keywords: [a], do: [{if: n > 1, then: [reply: big]}]}]")
    big = "- turns: [{say: a, fields: {n: 2}, expect: {reply: big}}]\n"
    assert unreached(run(big, "--coverage")) == [('the false side of "if: n > 1" in the route a', "ruleset.yaml", 3)]
    assert unreached(run(big + "- turns: [{say: a, fields: {n: 1}, expect: {reply: ''}}]", "--coverage")) == []


def test_tools_with_the_same_requirement_are_counted_apart(ruleset, run):
    tool = "{action: http, config: {method: GET, url: 'https://a.example'}, requires: n > 1}"
    routes = "[{name: a, keywords: [a], do: [call: one, call: two]}]"
    ruleset(f"fields: {{n: number}}\ntools: {{one: {tool}, two: {tool}}}\nroutes: {routes}")
    ran = run("- turns: [{say: a, fields: {n: 1}, expect: {reason: refused}}]", "--coverage")
    assert [what for what, *_ in unreached(ran)] == ['the refusal by "n > 1" in the tool two']


@pytest.mark.parametrize(
    ("options", "status"),
    [("--fail-under 41", 0), ("--fail-under 42", 1), ("--min-coverage 100", 1), ("--coverage --strict", 1)],
)
def test_a_minimum(shop, run, options, status):
    ran = run(REFUSED, *options.split(), format="text")
    assert ran.status == status
    assert "Coverage: 41.6% (rules 1/6, routes 2/3, branches 2/3)." in ran.out


def test_a_ruleset_without_tests_cannot_slip_past_the_minimum(shop, write, run):
    write("other.yaml", "ruleloop: 1\nroutes: [{name: a, keywords: [a], do: [reply: b]}]")
    assert [error["file"] for error in run(REFUSED, "--fail-under", "10").json["errors"]] == ["other.yaml"]
