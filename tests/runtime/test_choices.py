import pytest

from ruleloop.runtime.listening.options import read_option

SHOP = """
fields:
  items: array
  item: {choose: "{items}", show: "{it.name}", ask: {en: Which item?, zh: 哪一件？}}
routes:
  - {name: back, keywords: [return, 退货], do: [{reply: "Returning {item.sku}."}]}
"""
ITEMS = {"items": [{"name": "Blue shirt", "sku": "b"}, {"name": "红色衬衫", "sku": "r"}]}
SHIRTS = ["Blue shirt", "Red shirt", "Red shirt XL", "蓝色衬衫"]


@pytest.mark.parametrize(
    ("text", "position"),
    [
        *(
            (text, 1)
            for text in ("2", "２", "#2", "no. 2", "number two", "the second one", "第二个", "选2", "red shirt")
        ),
        *((text, 0) for text in ("the blue one", "I'd like the blue one please", "not the red shirt, the blue shirt")),
        *((text, 3) for text in ("the last one", "最后一个", "蓝色的那件")),
        ("the Red shirt XL", 2),
        *((text, None) for text in ("0", "5", "1 or 2", "shirt", "the red one", "not the blue one", "不要蓝色的", "")),
        *((text, None) for text in ("the one", "I want two", "我要一个", "要2件")),
    ],
)
def test_an_option_is_picked_by_its_number_place_or_words(text, position):
    assert read_option(SHIRTS, text) == position


def test_a_long_list_of_sizes():
    labels = [f"Size {size}" for size in "SML" * 4]
    assert (read_option(labels, "第12个"), read_option(labels[:3], "S"), read_option(labels[:3], "it's M")) == (
        11,
        0,
        1,
    )


def test_a_number_that_is_also_another_options_label_picks_neither():
    assert [read_option(["2", "4"], text) for text in ("2", "4", "first")] == [None, 1, 0]


@pytest.mark.parametrize(
    ("opening", "question", "answer", "sku"),
    [("return", "Which item?", "blue", "b"), ("退货", "哪一件？", "红色的", "r")],
)
async def test_the_user_picks_from_a_numbered_list(desk, opening, question, answer, sku):
    await desk.open(SHOP)
    assert (await desk.say(opening, fields=ITEMS)).reply == f"{question}\n1. Blue shirt\n2. 红色衬衫"
    await desk.open()
    assert (await desk.say(answer)).reply == f"Returning {sku}."


async def test_an_answer_that_is_not_listed_asks_again_and_then_escalates(desk):
    await desk.open(SHOP)
    await desk.say("return", fields=ITEMS)
    turns = [await desk.say(text) for text in ("3", "green", "socks")]
    assert [turn.reason for turn in turns] == ["needs_input", "needs_input", "missing"]


async def test_a_number_means_what_was_listed_though_the_list_has_changed(desk):
    await desk.open(SHOP)
    await desk.say("return", fields=ITEMS)
    assert (await desk.say("1", fields={"items": ITEMS["items"][::-1]})).reply == "Returning b."


async def test_an_empty_list_escalates(desk):
    await desk.open(SHOP)
    assert (await desk.say("return", fields={"items": []})).reason == "missing"


async def test_each_route_takes_its_own_fields_from_one_sentence(desk):
    await desk.open(r"""
        fields:
          order: {type: string, extract: 'A\d+', visible_to: [orders]}
          phone: {type: string, extract: '1\d{10}', visible_to: [contact]}
        routes:
          - {name: both, keywords: [订单], do: [{run: orders}, {run: contact}]}
          - {name: orders, do: [{reply: "{order}"}]}
          - {name: contact, do: [{reply: "{phone}"}]}
    """)
    assert (await desk.say("订单A12改电话13800138000")).reply == "A12\n13800138000"
