import csv
import io
from datetime import datetime
from decimal import Decimal

import pytest

from ruleloop import ProblemError
from ruleloop.language import ARRAY, BOOLEAN, DATETIME, NUMBER, OBJECT, STRING, Type
from ruleloop.sheets.delimited import write_csv
from ruleloop.sheets.facts import read_facts
from workbooks import workbook

TYPES = {
    "tier": Type("string", choices=("basic", "vip")),
    "zip_code": STRING,
    "paid": BOOLEAN,
    "tags": ARRAY,
    "extra": OBJECT,
    "order": Type("object", keys={"total": NUMBER, "at": DATETIME}),
}


@pytest.fixture
def facts(tmp_path):
    def read(content, name="facts.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_facts(tmp_path / name, TYPES))

    return read


def test_cells_are_read_by_their_fields_types(facts):
    content = (
        "TIER;Zip Code;paid;tags;extra.n;Order.Total;order.at;note\nVIP;01234;yes;a, b;3;12,5;31.01.2027 09:30;x\n"
    )
    assert facts(content) == [
        {
            "tier": "vip",
            "zip_code": "01234",
            "paid": True,
            "tags": ["a", "b"],
            "extra.n": 3,
            "order.total": Decimal("12.5"),
            "order.at": datetime(2027, 1, 31, 9, 30),
            "note": "x",
        }
    ]


def test_a_bad_row_names_its_cell_and_the_rest_go_on(facts):
    rows = [["tier", "order.total"], ["gold", 1], ["vip", "1,000"], ["vip", "#DIV/0!"], ["vip", None]]
    *bad, good = facts(workbook(*rows), "facts.xlsx")
    assert [str(error).partition(":")[0] for error in bad] == ["Cell Sheet1!A2", "Cell Sheet1!B3", "Cell Sheet1!B4"]
    assert good == {"tier": "vip", "order.total": None}


@pytest.mark.parametrize(("content", "words"), [("a,b\n1,2\n", "No column"), ("tier,Tier\nvip,vip\n", "Two columns")])
def test_a_file_that_gives_no_facts_is_refused(facts, content, words):
    with pytest.raises(ProblemError, match=words):
        facts(content)


def test_written_text_stays_text_and_numbers_stay_numbers():
    stream = io.StringIO(newline="")
    risky = ["=1+1", "+1", "-5", "@a", " =1", "\tx", "＝1"]
    write_csv([risky, [-5, -0.5, Decimal("-1.50"), True, None, 'a,"b"\nc', {"名": [1]}]], stream)
    assert list(csv.reader(io.StringIO(stream.getvalue(), newline=""))) == [
        [f"'{text}" for text in risky],
        ["-5", "-0.5", "-1.50", "true", "", 'a,"b"\nc', '{"名": [1]}'],
    ]
