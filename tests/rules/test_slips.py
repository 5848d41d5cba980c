import pytest

from ruleloop.rules.slips import slip_finder


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("Tier", "tier"),
        ("teir", "tier"),
        ("tir", "tier"),
        ("tier ", "tier"),
        ("ｔｉｅｒ", "tier"),
        ("aeg", "age"),
        ("ammount", "amount"),
        ("amoumt", "amount"),
        ("orderId", "order_id"),
        ("order_total", "order.total"),
        ("ordr.total", "order.total"),
        ("订单全额", "订单金额"),
    ],
)
def test_a_slip(key, name):
    assert slip_finder([name, "zzz"])(key) == (name,)


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("height", "weight"),
        ("date", "rate"),
        ("page", "age"),
        ("time", "tier"),
        ("ip", "id"),
        ("count", "country"),
        ("line2", "line1"),
        ("max_amount", "min_amount"),
        ("user_id", "order_id"),
        ("金卡", "金额"),
        ("", "a"),
        ("tier" * 10_000, "tier"),
    ],
    ids=lambda word: word[:12],
)
def test_another_word(key, name):
    assert slip_finder([name])(key) == ()
