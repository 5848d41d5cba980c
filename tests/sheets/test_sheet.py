import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop import ProblemError, limits
from ruleloop.sheets.sheet import read_sheet
from workbooks import saved, workbook


def read(content, file="a.csv", **options):
    data = content.encode() if isinstance(content, str) else content
    return read_sheet(data, file, lambda header: header in ("id", "city"), **options)


def cells(sheet):
    return {column.header: [column.text(row) for row in sheet.rows] for column in sheet.columns}


def code(content, file="a.csv", **options):
    with pytest.raises(ProblemError) as caught:
        read(content, file, **options)
    return caught.value.problems[0].code


@pytest.mark.parametrize(
    "content",
    [
        'id,city\n1,"Köln, DE"',
        '\ufeffid,city\r\n1,"Köln, DE"\r\n',
        'id,city\r1,"Köln, DE"\r',
        "id;city\n1;Köln, DE\n",
        "id\tcity\n1\tKöln, DE\n",
        "sep=|\nid|city\n1|Köln, DE\n",
        "Cities, towns, villages\nid\n\nid;city\n1;Köln, DE\n",
        ',,,\n,id,,city\n,,,\n,1,,"Köln, DE"\n,,,\n',
        ' id , city\u00a0\n\u30001\u200b, "Ko\u0308ln,\u00a0DE" \n',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert cells(read(content)) == {"id": ["1"], "city": ["Köln, DE"]}


def test_addresses_are_those_that_a_spreadsheet_shows():
    sheet = read('sep=,\nTitle\n\n,id,city\n,1,"two\nlines"\n,2,x\n')
    assert sheet.columns[1].place(sheet.rows[1]) == ("a.csv", 5, 3, 1, "C5")
    sheet = read(workbook([], [None] * 26 + ["id"], [None] * 26 + [1]), "a.xlsx")
    assert sheet.columns[0].place(sheet.rows[0]).cell == "Sheet1!AA3"


def test_another_encoding_must_be_stated():
    data = "id,city\n1,上海\n".encode("gb18030")
    assert code(data) == "bad-encoding"
    assert code(data, encoding="klingon") == code(data, encoding="hex") == "unknown-encoding"
    for name in ("punycode", "IDNA", "utf7", "unicode_escape", "raw_unicode_escape"):
        assert code(data, encoding=name) == "unknown-encoding"
    assert cells(read(data, encoding="gb18030"))["city"] == ["上海"]


@pytest.mark.parametrize("content", ['id,city\n1,"Köln\n2,Bonn\n', 'id,city\n1,"Köln\n2,"Bonn"\n'])
def test_a_stray_quote_swallows_no_rows(content):
    assert code(content) == "bad-csv"


def test_what_excel_stores():
    values = [1001.0, 0.1 + 0.7, 1e-7, True, date(2027, 1, 2), datetime(2027, 1, 2, 3, 4)]
    sheet = read(workbook(["id"], *([value] for value in values)), "a.xlsx")
    assert cells(sheet)["id"] == ["1001", "0.8", "0.0000001", "true", "2027-01-02", "2027-01-02T03:04:00"]


def test_a_merged_cell_counts_in_each_row():
    data = workbook(["Title"], ["id", "city"], [1, "Köln"], [2], merged=["A1:B1", "B3:B4"])
    assert cells(read(data, "a.xlsx")) == {"id": ["1", "2"], "city": ["Köln", "Köln"]}


def test_a_header_of_two_rows_ends_with_the_second():
    data = workbook(["id", "Address"], [None, "street", "zip"], [1, "Ring", 50667], merged=["A1:A2", "B1:C1"])
    assert cells(read(data, "a.xlsx")) == {"id": ["1"], "street": ["Ring"], "zip": ["50667"]}


def test_a_sheet_is_chosen_only_when_no_other_could_be_meant():
    assert read(workbook(["Read me"], Data=[["id"], [1]]), "a.xlsx").grid.name == "Data"
    both = workbook(["id"], [1], Old=[["id"], [2]])
    assert code(both, "a.xlsx") == "ambiguous-sheet"
    assert cells(read(both, "a.xlsx", sheet="old")) == {"id": ["2"]}
    assert code(both, "a.xlsx", sheet="Olt") == code("id\n1", sheet="Old") == "unknown-sheet"


def test_a_formula_without_a_value_is_not_an_empty_cell():
    assert code(workbook(["id"], ["=1+1"]), "a.xlsx") == "uncalculated-formula"


@pytest.mark.parametrize("corner", ["XFD1048576", "XFD6000"])
def test_a_far_cell_is_refused(corner):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[corner] = "id", 1
    assert code(saved(book), "a.xlsx") == "sheet-too-big"


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_UNPACKED_BYTES", 100_000)
    stream = io.BytesIO(workbook(["id"], [1]))
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 100_000)
    assert code(stream.getvalue(), "a.xlsx") == "sheet-too-big"


def test_what_is_no_table():
    assert code("\n \n") == code(workbook(), "a.xlsx") == "empty-sheet"
    for data in (b"", b"id,city\n", workbook(["id"])[:-40]):
        assert code(data, "a.xlsx") == "bad-workbook"


@given(st.text('id,;\t"\r\n\0= sep', max_size=30))
def test_any_text_is_read_or_refused(text):
    try:
        sheet = read(text)
    except ProblemError as error:
        assert error.problems[0].hint  # noqa: PT017
    else:
        assert all(row.number > sheet.header.number for row in sheet.rows)
