from decimal import Decimal

import pytest

from ruleloop import ProblemError
from ruleloop.language import Unknown, compile_template, compile_text

FACTS = {"n": 100, "s": "{n}", "at": "2027-03-02T14:00Z", "list": [1.50, True]}


@pytest.mark.parametrize(
    ("data", "value"),
    [
        ("{n * 0.9}", Decimal(90)),
        ("It is {n * 0.90}, {s}", "It is 90, {n}"),
        ("{list} at {at}", "1.5, true at 2027-03-02 09:00"),
        ("{'word'}", "word"),
        ("{{n}} {{n} {{{n}}}", "{n} {n} {100}"),
        (r'{matches("12", "\d{2}")} isn’t "{"}"}', 'true isn’t "}'),
        ({"{n}": ["{n}", None, 1]}, {"{n}": [100, None, 1]}),
        ({"x": "{m} {n} {count}", "y": ["{a}"]}, Unknown(("m", "count", "a"))),
        ("", ""),
    ],
)
def test_value(scope, env, fitted, data, value):
    assert compile_template(data, scope, env.zone).evaluate(fitted(FACTS), env) == value


def test_text_is_always_text(scope, env):
    assert compile_text("{n}", scope, env.zone).evaluate({"n": 1}, env) == "1"


def test_what_is_known_at_load(scope, zone):
    template = compile_template({"fee": "{order.total / 2}", "why": "{s}!"}, scope, zone)
    assert [key.kind for key in template.type.keys.values()] == ["number", "string"]
    assert (template.reads, template.constant) == (("order.total", "s"), False)
    assert compile_template(["{{", "{'word'}"], scope, zone).constant
    assert not compile_template("{now()}", scope, zone).constant


@pytest.mark.parametrize(
    ("text", "code", "marked"),
    [
        ("Hello {s", "unclosed-brace", "{"),
        ("Hello {s and {n}", "unclosed-brace", "{"),
        ("Hello s}", "stray-brace", "}"),
        ("Hello {}", "empty-braces", "{}"),
        ('Send {"a": 1}', "json-in-text", "{"),
        ("{s's} turn", "unclosed-quote", "'"),
        ("Pay {n:.2f}", "bad-syntax", ":"),
        ("Hi {s}, {nmae}", "unknown-field", "nmae"),
    ],
)
def test_refused(scope, zone, text, code, marked):
    with pytest.raises(ProblemError) as refusal:
        compile_template({"lines": ["fine", text]}, scope, zone)
    [problem] = refusal.value.problems
    assert (problem.code, problem.path, text[problem.start : problem.end]) == (code, ("lines", 1), marked)


def test_a_field_in_full_width_braces_is_refused(scope, zone):
    with pytest.raises(ProblemError, match="full-width"):
        compile_text("共｛order.total｝元", scope, zone)
    assert compile_text("｛注意｝", scope, zone).constant
