import pytest

import ruleloop
from ruleloop.runtime.listening.scanning import scan_message

PRODUCTS = """sku,name,aliases
p1,iPhone 15,"苹果15, iphone"
p2,iPhone 15 Pro,苹果15 Pro
p3,iPhone 14,iphone
p4,Lamp,
p5,Lamp,
p6,Sequel,2
"""
RULES = """
entities:
  product: {file: products.csv, id: sku, names: [name, aliases]}
fields:
  product: {type: %s, entity: product, ask: Which product?}
routes:
  - {name: buy, keywords: [buy, 买], do: [{reply: "{product}"}]}
  - {name: list, keywords: [list], do: [{reply: "{[each.text for each in message.entities]}"}]}
"""


def rules_with(desk, products, type_="string"):
    (desk.folder / "products.csv").write_text(products, encoding="utf-8")
    return RULES % type_


@pytest.mark.parametrize(
    ("texts", "reply"),
    [
        (["buy an IPHONE  15"], "p1"),
        (["buy the iPhone 15 Pro"], "p2"),
        (["我要买苹果１５"], "p1"),
        (["buy an iphone, the iPhone 14"], "p3"),
        (["buy the iPhone 14, not the iPhone 15"], "p3"),
        (["buy an iPhone 150 case", "the first"], "p1"),
        (["buy an iphone"], "Which product?\n1. iPhone 15\n2. iPhone 14"),
        (["buy an iphone", "2"], "p3"),
        (["buy an iphone", "第一个"], "p1"),
        (["buy an iphone", "14"], "p3"),
        (["buy an iphone", "iPhone 15 Pro"], "p2"),
        (["buy a lamp"], "Which product?\n1. Lamp (p4)\n2. Lamp (p5)"),
        (["buy a lamp", "p5"], "p5"),
        (["buy", "an iphone", "2"], "p3"),
        (["buy", "p4"], "p4"),
        (["buy", "a toaster"], "I didn't get that.\nWhich product?"),
        (["list the lamp and the iPhone 15 Pro"], "lamp, iPhone 15 Pro"),
    ],
)
async def test_conversations(desk, texts, reply):
    await desk.open(rules_with(desk, PRODUCTS))
    assert [(await desk.say(text)).reply for text in texts][-1] == reply


@pytest.mark.parametrize(
    ("cell", "aliases"),
    [
        ("a1, b2;c3|d4", ["a1", "b2", "c3", "d4"]),
        ("台灯，桌灯、灯具；小灯/大灯", ["台灯", "桌灯", "灯具", "小灯", "大灯"]),
        ("a1\nb2 / c3,", ["a1", "b2", "c3"]),
        ("""['a1', "b2"]""", ["a1", "b2"]),
        ("A/C, 1,000 pieces", ["A/C", "1,000 pieces"]),
        ("无", []),
        ("N/A", []),
        ("-", []),
    ],
)
async def test_aliases_as_people_type_them(desk, cell, aliases):
    quoted = cell.replace('"', '""')
    rules = desk.load(rules_with(desk, f'sku,name,aliases\np1,Lamp,"{quoted}"\n'))
    assert [mention.text for mention in rules.entities["product"].find(cell)] == aliases


async def test_headers_are_matched_loosely(desk):
    await desk.open(rules_with(desk, "SKU;NAME ;Aliases \np1;Lamp;light\n"))
    assert (await desk.say("buy a light")).reply == "p1"


async def test_ids_may_be_numbers(desk):
    await desk.open(rules_with(desk, "sku,name,aliases\n10,Lamp,light\n20,Torch,light\n", "integer"))
    assert (await desk.say("buy a light")).reply == "Which product?\n1. Lamp\n2. Torch"
    assert (await desk.say("torch")).reply == "20"


@pytest.mark.parametrize("sku", ["007", "p1"])
async def test_an_id_that_its_field_cannot_hold_is_a_load_error(desk, sku):
    with pytest.raises(ruleloop.RulesetError, match=f'cannot hold the id "{sku}"'):
        desk.load(rules_with(desk, f"sku,name,aliases\n{sku},Lamp,\n", "integer"))


async def test_scan_shows_times_and_entities(desk):
    message = {"text": "明天买iphone", "now": "2026-03-07T23:00:00-05:00", "timezone": "America/New_York"}
    scanned = scan_message(desk.load(rules_with(desk, PRODUCTS)), message)
    assert scanned["times"] == [{"text": "明天", "start": "2026-03-08T00:00:00", "end": "2026-03-09T00:00:00"}]
    assert scanned["entities"] == [
        {"entity": "product", "id": None, "candidates": ["p1", "p3"], "text": "iphone", "start": 3, "end": 9}
    ]
