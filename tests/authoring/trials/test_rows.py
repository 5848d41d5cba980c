import pytest
from openpyxl import Workbook

ROWS = "- {decide: shipping, table: cases.csv}"


def test_each_row_is_a_test_and_a_failure_names_its_row(shop, write, run):
    write(
        "cases.csv",
        """
        Shipping cases;;;;;
        Name;Region;Weight;Expect Fee;expect rules;remark
        feather;Mainland;1,5;6,5;light;ok
        ;mainland;2;6,5;;wrong
        ;;;;;only a note
        ;overseas;;80;;
        """,
    )
    tests = run(ROWS).json["tests"]
    assert [(test["name"], test["file"], test["line"], test["passed"]) for test in tests] == [
        ("decide shipping, row 3: feather", "cases.csv", 3, True),
        ("decide shipping, row 4", "cases.csv", 4, False),
        ("decide shipping, row 6", "cases.csv", 6, True),
    ]


def test_status_missing_clock_and_shared_fields(shop, write, run):
    write(
        "cases.csv",
        """
        now,order.confirmed_at,expect allowed,expect status,expect missing
        2027-03-08 10:00,2027-03-01 10:00,TRUE,,-
        2027-03-08 10:01,2027-03-01 10:00,false,decided,
        ,,-,undecided,order.confirmed_at
        """,
    )
    ran = run("- {decide: return_policy, table: cases.csv, fields: {reason: damaged, order.category: books}}")
    assert ran.failures == [None] * 3


def test_a_bare_value_from_excel(ruleset, run):
    ruleset("fields: {n: number}\nknowledge: {size: {rules: [{when: n > 1, then: big}], otherwise: small}}")
    book = Workbook()
    for row in (["n", "expect"], [2, "big"], [1, "small"], [1, "tiny"]):
        book.active.append(row)
    book.save("cases.xlsx")
    assert [bool(each) for each in run("- {decide: size, table: cases.xlsx}").failures] == [False, False, True]


@pytest.mark.parametrize("header", ["期望fee", "预期 fee", "期望：fee", "expected_fee"])
def test_other_words_for_expect(shop, write, run, header):
    write("cases.csv", f"region,{header},expect status\noverseas,80,decided\noverseas,81,decided")
    assert [bool(each) for each in run(ROWS).failures] == [False, True]


def test_a_key_of_the_value_wins_over_the_decisions_own(ruleset, write, run):
    ruleset("fields: {n: number}\nknowledge: {shipping: {rules: [{when: n > 1, then: {status: sent}}]}}")
    write("cases.csv", "n,expect status\n2,sent\n")
    assert run(ROWS).failures == [None]


@pytest.mark.parametrize(
    ("sheet", "code", "line"),
    [
        ("weight,region\n1,mainland", "expects-nothing", 2),
        ("weight,expect fee\n", "expects-nothing", 2),
        ("weight,expect fee\n1,6\n2,", "expects-nothing", 3),
        ("wieght,region,expect fee\n1,mainland,6", "unknown-column", 1),
        ("weight,region,expct fee\n1,mainland,6", "unknown-column", 1),
        ("weight,region,then fee\n1,mainland,6", "unknown-column", 1),
        ("weight,fee,expect status\n1,6,decided", "unknown-column", 1),
        ("weight,Fee (expected),expect status\n1,6,decided", "unknown-column", 1),
        ("weight,expect fees\n1,6", "unknown-column", 1),
        ("weight,expect\n1,6", "unknown-column", 1),
        ("weight,expect fee,expect value.fee\n1,6,6", "duplicate-column", 1),
        ("region,expect fee\nmainland,6\nmars,6", "bad-cell", 3),
        ("weight,expect fee\n1,6,5", "extra-cell", 2),
    ],
)
def test_a_faulty_sheet_is_an_error(shop, write, run, sheet, code, line):
    write("cases.csv", sheet)
    assert [(error["code"], error["line"]) for error in run(ROWS).json["errors"]] == [(code, line)]
