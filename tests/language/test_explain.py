import pytest

FACTS = {
    "order": {"category": "books", "confirmed_at": "2027-03-01T08:00"},
    "reason": "unwanted",
    "n": 5,
    "a": False,
    "tags": ["rude"],
    "items": [{}],
}


@pytest.mark.parametrize(
    ("text", "explanation"),
    [
        (
            'order.category IN ("虚拟商品", "定制服务") OR reason = "opened"',
            'order.category is "books", not one of "虚拟商品", "定制服务"; reason is "unwanted", not "opened"',
        ),
        (
            "now() <= order.confirmed_at + days(7)",
            "now() is 2027-03-10 09:00, later than order.confirmed_at + days(7), 2027-03-08 08:00",
        ),
        ("n = 5 AND m > 1 AND NOT n > 1 AND a", "n is 5, more than 1"),
        ("n = 5 AND NOT a", "n is 5; a is false"),
        ("n BETWEEN 1 AND 3", "n is 5, more than 3"),
        ("n = 5 AND m > 1 AND s IS NULL", "m is missing"),
        ("sum(x.price for x in items) > 1", "a value in items is missing"),
        ('"urgent" IN tags', 'tags is ["rude"], without "urgent"'),
        ("1 / (n - 5) > 1", "1 / (n - 5): Nothing can be divided by zero."),
    ],
)
def test_explanation(condition, fitted, env, text, explanation):
    assert condition(text).explain(fitted(FACTS), env) == explanation


def test_long_explanations_are_clipped(condition, env):
    text = " OR ".join(f's = "{number}"' for number in range(100))
    explanation = condition(text).explain({"s": "x" * 10_000}, env)
    assert explanation.endswith("and 92 more")
    assert len(explanation) < 1000
