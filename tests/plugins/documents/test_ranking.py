import pytest

from ruleloop_plugins.documents.ranking import rank_texts

TEXTS = [
    "Goods may be returned within seven days of delivery.",
    "Refunds reach your card in five working days.",
    "4.2 The café ships orders abroad for a fee.",
    "消费者自收到商品之日起七天内可以退货。",
    "稳健基金的年化利率为3.5%，赎回不收手续费。",
    "VIP会员免运费，申请发票请联系客服。",
]


@pytest.mark.parametrize(
    ("query", "positions"),
    [
        ("Can I return it?", [0]),
        ("Hello, how long does refunding take?", [1]),
        ("ＣＡＦＥ shipping", [2]),
        ("clause 4.2", [2]),
        ('refund" OR words:* AND (NOT', [1]),
        ("请问怎么退货？", [3]),
        ("这个能退吗", [3]),
        ("你好，我想知道现在的利率是多少", [4]),
        ("vip要运费吗", [5]),
        ("怎么申请发票", [5]),
        ("What is the weather like on Mars?", []),
        ("Tell me a joke about a penguin playing card games at midnight", []),
        ("今天天气怎么样", []),
        ("我的猫叫什么名字", []),
        ("what is it", []),
        ("", []),
        ("*", []),
        pytest.param("zebra " * 30_000, [], id="long"),
    ],
)
def test_finds_what_bears_on_the_query_and_nothing_else(query, positions):
    assert [rank["position"] for rank in rank_texts(query, TEXTS)] == positions
