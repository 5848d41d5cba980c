import csv

import openpyxl
import pytest

FACTS = {"reason": "unwanted", "order": {"category": "books", "confirmed_at": "2027-03-01T10:00"}}


@pytest.mark.parametrize(("now", "allowed"), [("2027-03-08T10:00", True), ("2027-03-08T02:01Z", False)])
def test_now(cli, shop, now, allowed):
    [decision] = cli("decide", shop, "return_policy", "-", "--now", now, stdin=[FACTS]).lines
    assert list(decision) == ["status", "value", "rules", "missing"]
    assert decision["value"]["allowed"] is allowed


def test_explain(cli, shop):
    arguments = ("decide", shop, "return_policy", "-", "--explain")
    assert "not_returnable" in cli(*arguments, stdin=[FACTS]).lines[0]["explanation"]
    assert "\n    not_returnable" in cli(*arguments, "--format", "text", stdin=[FACTS]).out


def test_numbers_are_exact(cli, shop):
    ran = cli("decide", shop, "shipping", "-", stdin='{"region": "mainland", "weight": 1.99999999999999999999}')
    assert ran.column("rules") == [["light"]]


def test_only_an_error_fails(cli, shop):
    assert cli("decide", shop, "shipping", "-", stdin=[{"region": "mainland"}]).status == 0
    ran = cli("decide", shop, "shipping", "-", stdin=[{"weight": "a lot"}, {"region": "mainland"}])
    assert (ran.status, ran.column("status"), ran.column("missing")) == (1, ["error", "undecided"], [[], ["weight"]])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["shiping", "-"], 'Did you mean "shipping"?'),
        (["shipping", "-", "--now", "soon"], "--now"),
        (["shipping", "-", "--sheet", "a"], ".xlsx"),
        (["shipping", "absent.csv"], "absent.csv"),
        (["shipping", "absent.jsonl", "--format", "csv"], "absent.jsonl"),
    ],
)
def test_refusals_come_before_any_output(cli, shop, arguments, says):
    ran = cli("decide", shop, *arguments)
    assert ran[:2] == (2, "")
    assert says in ran.err


def test_csv_in_and_out(cli, shop, write):
    write("facts.CSV", "region;weight\nmainland;1,5\nmainland;lots\nmainland;\n")
    ran = cli("decide", shop, "shipping", "facts.CSV", "--format", "csv")
    light, bad, undecided = csv.DictReader(ran.out.splitlines())
    assert light == {"status": "decided", "value.fee": "6.5", "rules": "light", "missing": "", "error": ""}
    assert (ran.status, bad["status"], undecided["missing"]) == (1, "error", "weight")
    assert "B3" in bad["error"]


def test_excel_in(cli, shop):
    book = openpyxl.Workbook()
    for row in (["region", "weight"], ["mainland", 2]):
        book.active.append(row)
    book.save("facts.xlsx")
    assert cli("decide", shop, "shipping", "facts.xlsx").column("value") == [{"fee": 12}]


def test_a_users_formula_stays_text_in_csv(cli, write):
    write("r.yaml", 'ruleloop: 1\nfields: {a: string}\nknowledge: {t: {rules: [{when: "true", then: "{a}"}]}}')
    assert "decided,'=1+1," in cli("decide", "r.yaml", "t", "-", "--format", "csv", stdin=[{"a": "=1+1"}]).out
