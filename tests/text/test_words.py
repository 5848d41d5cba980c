import pytest

from ruleloop.text import bare, language_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Yes!! ", "yes"),
        ("好的～。", "好的"),
        ("“That’s  right.”", "that's right"),
        ("yes, but", "yes, but"),
        ("?", ""),
    ],
)
def test_bare(text, expected):
    assert bare(text) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I can’t log in", "en"),
        ("yes,please", "en"),
        ("ｈｅｌｐ！", "en"),
        ("please send it to 北京 today", "en"),
        ("订单A1234", "zh"),
        ("我的 iPhone Pro Max 坏了", "zh"),
        ("A1234", None),
        ("AB-1234", None),
        ("138 0013 8000", None),
        ("bob@example.com", None),
        ("", None),
    ],
)
def test_language_of(text, language):
    assert language_of(text) == language
