import pytest

from ruleloop.language import (
    ANY,
    DATE,
    INTEGER,
    NUMBER,
    STRING,
    Type,
    can_fit,
    choice_type,
    common_type,
    type_at,
    type_from_schema,
)


def record(**keys):
    return Type("object", keys=keys)


def test_common_type():
    assert common_type([record(a=INTEGER), record(a=NUMBER, b=STRING)]) == record(a=NUMBER, b=STRING)
    assert common_type([choice_type("a"), choice_type("b")]) == choice_type("ab")
    assert common_type([choice_type("a"), STRING]) == STRING
    assert common_type([STRING, NUMBER]) == ANY


@pytest.mark.parametrize(
    ("source", "target", "fits"),
    [
        (ANY, NUMBER, True),
        (NUMBER, INTEGER, True),
        (STRING, DATE, True),
        (STRING, choice_type("a"), True),
        (STRING, NUMBER, False),
        (INTEGER, STRING, False),
        (choice_type("a"), choice_type("b"), False),
        (record(a=STRING), record(a=NUMBER), False),
    ],
)
def test_can_fit(source, target, fits):
    assert can_fit(source, target) is fits


def test_type_at(scope):
    paths = ["order.total", "data.x.y", "order.other", "n.x", "other"]
    assert [type_at(scope, path) for path in paths] == [NUMBER, ANY, None, None, None]


def test_type_from_schema():
    properties = {
        "on": {"type": ["string", "null"], "format": "date"},
        "size": {"anyOf": [{"enum": ["s", "m"]}, {"type": "null"}]},
        "parts": {"type": "array", "items": {"$ref": "#/$defs/part"}},
    }
    part = type_from_schema({"$ref": "#/$defs/part", "$defs": {"part": {"properties": properties}}})
    assert part == record(on=DATE, size=choice_type("sm"), parts=Type("array", items=ANY))
    assert type_from_schema({"type": "object"}).open
    assert type_from_schema({"properties": properties, "additionalProperties": True}).open


def test_references_cannot_multiply_without_end():
    levels = {str(n): {"properties": {key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}} for n in range(30)}
    assert type_from_schema({"$ref": "#/$defs/0", "$defs": levels}).keys["b"] == ANY
