import pytest
from hypothesis import given
from hypothesis import strategies as st

from ruleloop_plugins.documents.cutting import PASSAGE_CHARACTERS, cut


def texts(text, markdown=False):
    return [passage.text for passage in cut(text, markdown=markdown)]


def test_a_passage_knows_the_headings_above_it():
    text = (
        "Intro.\n# Shop\n## Returns\nSeven days.\n\nUnopened.\n### Books\nNever.\n\nFees\n---\nNone.\n#联系\n打电话。"
    )
    assert cut(text, markdown=True) == [
        ((), "Intro."),
        (("Shop", "Returns"), "Seven days.\n\nUnopened."),
        (("Shop", "Returns", "Books"), "Never."),
        (("Shop", "Fees"), "None."),
        (("联系",), "打电话。"),
    ]


@pytest.mark.parametrize("markdown", [True, False])
@pytest.mark.parametrize(
    "clauses",
    [
        ["4.1 Returns take a week.", "4.2 Refunds take two.\n\nThey go to your card.", "4.3. Fees are kept."],
        [
            "第十一条 七天内可以退货。",
            "第十二条　下列商品除外：\n（一）鲜活商品；\n1. 报纸。\n\n二、期刊。",
            "第十三条运费自理。",
        ],
        ["**第一条** 总则。", "**第二条** 范围。"],
        ["４．１ 七天内可以退货。", "4.2退款原路退回。"],
        ["Article 1. Scope applies.", "Section 2 Terms apply.", "§ 3 Fees apply."],
        [
            "4.1 The rate is\n3.5 percent a year. See\n4.2. It applies.",
            "4.2 Fees:\n4.2.1 Entry.\n4.2.2 Exit.",
            "4.3 End.",
        ],
        ["第一条 依照本办法\n第十二条的规定，上限为\n1.5万元。", "第二条 其他。"],
        ["1.1 " + "A long clause goes on.\n\n" * 200 + "Done.", "1.2 Short."],
    ],
)
def test_each_clause_is_one_passage(clauses, markdown):
    assert texts("\n".join(clauses), markdown) == clauses


def test_plain_text_has_headings_too():
    text = (
        "第一章 总则\n第一条 适用。\n第二章 退货\n第二条 七天。\n4. Refunds\n4.1 A week.\n\nContact us\n\nCall any day."
    )
    assert [passage.headings[-1] for passage in cut(text, markdown=False)] == [
        *("第一章 总则", "第二章 退货", "4. Refunds", "Contact us")
    ]


def test_a_long_table_is_cut_between_rows_and_each_part_has_its_head():
    head, rows = ["| Fund | Fee |", "| --- | --- |"], [f"4.{number} Fund | {number}% |" for number in range(300)]
    parts = [text.split("\n") for text in texts("\n".join(["# Fees", *head, *rows]), markdown=True)]
    assert len(parts) > 3
    assert all(part[:2] == head and len("".join(part[2:])) <= PASSAGE_CHARACTERS for part in parts)
    assert [row for part in parts for row in part[2:]] == rows


def test_code_and_lists_stay_whole():
    text = "```\n# no heading\n\n4.2 No clause\n```\n\nDo this:\n\n1. Pack.\n\n2. Send."
    assert texts(f"# How\n{text}", markdown=True) == [text]


def test_without_headings_a_paragraph_is_a_passage_and_a_question_keeps_its_answer():
    assert texts("Q: Is it free?\n\nA: Yes.\n\nWe ship daily.") == ["Q: Is it free?\n\nA: Yes.", "We ship daily."]


@given(
    st.lists(st.sampled_from(["# ", "## ", "4.2 A", "4. ", "第一章 ", "第二条 ", "| ", "", "\n", "```\n", "---\n"])),
    st.booleans(),
)
def test_no_line_is_lost(starts, markdown):
    words = [f"Word{chr(97 + number % 26) * (1 + number // 26)}" for number in range(len(starts))]
    passages = cut("\n".join(map("".join, zip(starts, words, strict=True))), markdown=markdown)
    kept = " ".join(" ".join([*passage.headings, passage.text]) for passage in passages)
    assert all(word in kept for word in words)
