from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from ruleloop.language import show, to_plain, to_text


@pytest.mark.parametrize(
    ("value", "plain", "text"),
    [
        (Decimal("1.50"), 1.5, "1.5"),
        (Decimal("1E+2"), 100, "100"),
        (Decimal("-0.00"), 0, "0"),
        (Decimal("1E-7"), 1e-7, "0.0000001"),
        (Decimal("12345678901234567891.0"), 12345678901234567891, "12345678901234567891"),
        (date(2027, 3, 2), "2027-03-02", "2027-03-02"),
        (datetime(2027, 3, 2, 9, tzinfo=UTC), "2027-03-02T09:00:00+00:00", "2027-03-02 09:00"),
        (-timedelta(days=1, minutes=90), "-P1DT1H30M", "-1d 1h 30m"),
        (timedelta(), "PT0S", "0s"),
        ({"a": [Decimal(1), True]}, {"a": [1, True]}, "a: 1, true"),
    ],
)
def test_leaving_the_engine(value, plain, text):
    assert (repr(to_plain(value)), to_text(value)) == (repr(plain), text)


def test_shown_values_are_quoted_and_clipped():
    assert show({"a": ["x\n", None]}) == '{a: ["x\\n", null]}'
    assert len(show(["x" * 1000] * 1000)) < 100
