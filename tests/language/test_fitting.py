from datetime import UTC, date, datetime
from decimal import Decimal
from types import MappingProxyType

import pytest

from ruleloop.language import (
    ANY,
    ARRAY,
    BOOLEAN,
    DATE,
    DATETIME,
    INTEGER,
    NUMBER,
    STRING,
    Misfit,
    choice_type,
    fit,
)

TIER = choice_type(["basic", "vip"])
CYCLE = []
CYCLE += [CYCLE, CYCLE]


@pytest.mark.parametrize(
    ("given", "wanted", "value"),
    [
        (" 100 ", NUMBER, 100),
        ("－１２．５", NUMBER, Decimal("-12.5")),
        ("1,000,000", NUMBER, 1_000_000),
        (19.9, NUMBER, Decimal("19.9")),
        (3.0, INTEGER, 3),
        (" ", NUMBER, None),
        ("", ARRAY, None),
        (" ", STRING, " "),
        (123, STRING, "123"),
        ("e\u0301\ud800", STRING, "é\ufffd"),
        ("True", BOOLEAN, True),
        (" ＶＩＰ ", TIER, "vip"),
        ("2.0", choice_type([1, 2]), 2),
        (2, choice_type(["1", "2"]), "2"),
        ("FALSE", choice_type([False, "maybe"]), False),
        ("2027/3/2", DATE, date(2027, 3, 2)),
        ("2027年3月2日", DATE, date(2027, 3, 2)),
        ("March 2nd, 2027", DATE, date(2027, 3, 2)),
        ("25/12/2027", DATE, date(2027, 12, 25)),
        ("2027-03-02T01:00Z", DATE, date(2027, 3, 1)),
        ("2027-03-02 9:00", DATETIME, datetime(2027, 3, 2, 14, tzinfo=UTC)),
        ("2027-03-02T09:00:00.5+08:00", DATETIME, datetime(2027, 3, 2, 1, 0, 0, 500_000, tzinfo=UTC)),
        (datetime(2027, 3, 2), ANY, datetime(2027, 3, 2, 5, tzinfo=UTC)),
        (MappingProxyType({1: (0.1,)}), ANY, {"1": [Decimal("0.1")]}),
    ],
    ids=ascii,
)
def test_fitted(zone, given, wanted, value):
    result = fit(given, wanted, zone)
    assert (result, type(result)) == (value, type(value))


@pytest.mark.parametrize(
    ("given", "wanted", "words"),
    [
        ("1,000", NUMBER, "thousands or decimals"),
        ("10²", NUMBER, "digits"),
        ("NaN", NUMBER, "digits"),
        (float("inf"), NUMBER, "finite"),
        (Decimal("1e200000"), INTEGER, "finite"),
        ("1e200000", INTEGER, "too large"),
        pytest.param(10**5000, STRING, "finite", id="huge"),
        (True, NUMBER, "a number"),
        (True, choice_type([0, 1]), "one of 0, 1"),
        (1, BOOLEAN, "true or false"),
        (1.5, INTEGER, "whole number"),
        (True, STRING, "quotes"),
        ("vipp", TIER, 'Did you mean "vip"'),
        ("Ab", choice_type(["AB", "ab"]), "one of"),
        ("01/02/2027", DATE, "either way round"),
        ("2027-02-30", DATE, "no such day"),
        ("a, b", ARRAY, "a list"),
        (b"bytes", ANY, "bytes"),
        (CYCLE, ANY, "holds itself"),
    ],
)
def test_misfit(zone, given, wanted, words):
    with pytest.raises(Misfit, match=f'^"field.*{words}'):
        fit(given, wanted, zone, "field")


def test_a_misfit_names_its_place(fitted):
    with pytest.raises(Misfit, match=r'^"items\[1\].price" must be a number, but it is "free"'):
        fitted({"items": [{"price": 1}, {"price": "free"}]})
