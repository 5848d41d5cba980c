from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from ruleloop import ProblemError
from ruleloop.sheets.grid import Native
from ruleloop.sheets.spelling import Spelling


@pytest.mark.parametrize(
    ("text", "around", "expected"),
    [
        ("12,5", [], "12.5"),
        ("1.234,5", [], "1234.5"),
        ("1,234.5", [], "1234.5"),
        ("1,234,567", [], "1234567"),
        ("1 234,5", [], "1234.5"),
        ("1'234.5", [], "1234.5"),
        ("0,125", [], "0.125"),
        ("1.125", [], "1.125"),
        ("1,125", ["2,5"], "1.125"),
        ("1,125", ["2,000.5"], "1125"),
        ("1.125", ["2.000,5"], "1125"),
        ("１２．５", [], "12.5"),
        ("−3", [], "-3"),
        (".5", [], "0.5"),
        ("12,5 %", [], "0.125"),
        ("1.25E+02", [], "125"),
        ("0.30000000000000004", [], "0.3"),
        ("59.699999999999996", [], "59.7"),
        ("3.1415926535897932", [], "3.1415926535897932"),
        ("10000000000000001", [], "10000000000000001"),
        (Native("1.125"), ["2.000,5"], "1.125"),
    ],
)
def test_numbers(text, around, expected):
    assert Spelling([text, *around]).number(text) == Decimal(expected)


@pytest.mark.parametrize(
    ("text", "around", "semicolons"),
    [("1,000", [], False), ("1,000", ["2.5"], False), ("1.000", [], True), ("1.000", ["2,5"], False)],
)
def test_a_lone_separator_before_three_digits_is_ambiguous(text, around, semicolons):
    with pytest.raises(ProblemError, match="could be 1000 or 1"):
        Spelling([text, *around], semicolons).number(text)


@pytest.mark.parametrize("text", ["NaN", "inf", "about 5", "$5", "5-", "(5)", "1.2.3", "1,23,4", "1e9999", "9" * 5000])
def test_what_is_not_a_number(text):
    with pytest.raises(ProblemError, match="is not a number"):
        Spelling().number(text)


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-31",
        "2027/1/31",
        "2027年1月31日",
        "31/01/2027",
        "1/31/2027",
        "31.01.2027",
        "31 Jan 2027",
        "Jan 31, 2027",
    ],
)
def test_dates(text):
    assert Spelling().moment(text) == date(2027, 1, 31)


def test_times_keep_the_zone_that_they_state():
    assert Spelling().moment("1/31/2027 12:05 AM") == datetime(2027, 1, 31, 0, 5)
    assert Spelling().moment("2027-01-31T09:00+0100") == datetime(2027, 1, 31, 8, tzinfo=UTC)


def test_other_dates_show_the_order_of_day_and_month():
    assert Spelling(["31/01/2027"]).moment("01/02/2027") == date(2027, 2, 1)
    assert Spelling(["1/31/2027"]).moment("01/02/2027") == date(2027, 1, 2)
    assert Spelling().moment("01.02.2027") == date(2027, 2, 1)
    for around in ([], ["31/01/2027", "1/31/2027"]):
        with pytest.raises(ProblemError, match="2027-02-01 or 2027-01-02"):
            Spelling(around).moment("01/02/2027")


@pytest.mark.parametrize("text", ["2027-02-30", "46418", "01/02/27", "soon"])
def test_what_is_not_a_date(text):
    with pytest.raises(ProblemError, match="is not a date"):
        Spelling().moment(text)
