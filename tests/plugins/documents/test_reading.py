import sys

import pytest

from pdfs import pdf
from ruleloop import ProblemError
from ruleloop_plugins.documents.reading import read_document


def test_front_matter_survives_a_bom_and_windows_line_ends():
    content = "\ufeff---\r\nDate: 2027-03-02\r\ncode: 007\r\ntiers: [a, b]\r\n---\r\n# 退货\r\n七天。\r\n".encode()
    doc = {"date": "2027-03-02", "code": "007", "tiers": ["a", "b"]}
    assert read_document(content, "a.md") == (doc, [(("退货",), "七天。")])


def test_a_clause_of_a_pdf_runs_across_pages_and_the_name_gives_the_date():
    content = pdf(["4.1 Returns take a week.", "4.2 Refunds go back to"], ["the card that paid.", "4.3 No fees."])
    doc, passages = read_document(content, "terms-2027-01-15.PDF")
    assert doc == {"date": "2027-01-15"}
    assert [passage.text for passage in passages] == [
        *("4.1 Returns take a week.", "4.2 Refunds go back to\nthe card that paid.", "4.3 No fees.")
    ]


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.txt", "七天退货".encode("gbk"), "not-utf8"),
        ("a.md", b"---\ntitle: Fees: all\n---\nText.", "bad-front-matter"),
        ("a.md", b"---\na: &a [*a]\n---\nText.", "bad-front-matter"),
        ("a.md", b'---\na: "\\ud800"\n---\nText.', "bad-front-matter"),
        ("a.md", b"---\na: {[b]: c}\n---\nText.", "bad-front-matter"),
        ("a.pdf", pdf([]), "scanned-pdf"),
        ("a.pdf", pdf(["Text."], password="secret"), "encrypted-pdf"),
        ("a.pdf", pdf(["Text."])[:200], "bad-pdf"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(name, content, code):
    with pytest.raises(ProblemError, match=name) as raised:
        read_document(content, name)
    assert raised.value.problems[0].code == code


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(ProblemError, match=r'pip install "ruleloop\[pdf\]"'):
        read_document(b"", "a.pdf")
