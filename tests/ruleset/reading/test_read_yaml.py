from datetime import date
from decimal import Decimal
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleloop import limits
from ruleloop.files import Stored
from ruleloop.ruleset.reading import read_yaml
from ruleloop.ruleset.reading.vocabulary import TEXT, VALUE, record, some
from ruleloop.ruleset.report import Report
from ruleloop.ruleset.schema import INCLUDED_FILE, RULESET

SAMPLE = (Path(__file__).parent / "every_section.yaml").read_text(encoding="utf-8")
SMALL = record("a sample", {"words": (some(TEXT), "Words."), "value": (VALUE, "Any."), "more": (VALUE, "Any.")})


def read(text, schema=INCLUDED_FILE):
    files = Stored({"r.yaml": text if isinstance(text, bytes) else text.encode()})
    report = Report(files)
    return read_yaml(files, "r.yaml", schema, report), report.diagnostics


def plain(text, schema=INCLUDED_FILE):
    root, diagnostics = read(text, schema)
    assert diagnostics == []
    return root.plain()


def route(*lines):
    return "routes:\n  - name: r\n    do:\n" + "".join(f"      {line}\n" for line in lines)


def rule(*lines):
    return "knowledge:\n  t:\n    rules:\n      - name: r\n" + "".join(f"        {line}\n" for line in lines)


def route_with(line):
    return f"routes:\n  - name: r\n    {line}\n    do: [reply: Hi]\n"


def test_a_ruleset_with_every_section_reads_as_written():
    ruleset = plain(SAMPLE, RULESET)
    assert ruleset["fields"]["order_id"] == {"type": "string", "extract": r"[A-Z]\d{4}", "ask": "Which order?"}
    assert ruleset["filters"][0]["terms"] == ["{{system_prompt}}", "忽略之前的指令"]
    assert ruleset["routes"][1]["do"][2]["else"] == [{"reply": "Sorry, {verdict.why}."}]
    assert ruleset["limits"] == {"max_steps": 50, "no_progress": 3, "step_timeout": "30s", "task_timeout": "5m"}


@pytest.mark.parametrize("saved", [SAMPLE.replace("\n", "\r\n"), SAMPLE.replace("\n", "\r"), "\ufeff---\n" + SAMPLE])
def test_line_endings_and_a_bom_change_nothing(saved):
    assert plain(saved) == plain(SAMPLE)


def test_text_stays_as_typed():
    words = ["0123", "1.10", "+8613800138000", "no", "true", "null", "2024-02-30", "1e3"]
    assert plain(f"words: [{', '.join(words)}]", SMALL) == {"words": words}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(text, text) for text in ("0123", "+8613800138000", "no", "12:30", "1_000", "0x1F", ".nan", "1e999", "１２")],
        ("19.90", Decimal("19.90")),
        ("-3", -3),
        ("1e3", Decimal(1000)),
        ("TRUE", True),
        ("null", None),
        ("2024-02-29", date(2024, 2, 29)),
        ('"12"', "12"),
        ("''", ""),
        (r'"\ud83d\ude00"', "😀"),
        ("e\u0301", "é"),
        ("{404: [1, a]}", {"404": [1, "a"]}),
        ("5 # a comment", 5),
        ("gold #a comment", "gold"),
        ("it is too late  # a comment", "it is too late"),
        ("注意：已关闭，请稍后", "注意：已关闭，请稍后"),
        ("|\n  \u3000\u3000你好 #1\n", "\u3000\u3000你好 #1\n"),
    ],
)
def test_a_free_value_is_typed_by_its_look(written, value):
    found = plain(f"value: {written}", SMALL)["value"]
    assert (found, type(found)) == (value, type(value))


def test_a_number_keeps_the_text_it_was_typed_as():
    root, _ = read("fields: {v: {type: [1.10, no], default: 1.10}}")
    field = root["fields"]["v"]
    assert (field["type"].plain(), field["default"].text) == (["1.10", "no"], "1.10")


def test_short_forms_come_out_long():
    ruleset = plain(
        dedent("""
        fields: {a: string, b: [x, y], c: {ask: Which order?}}
        tools:
          t:
            action: a
            before: u
            requires: a IN (1, 2)
            confirm: false
            errors: {404: gone}
            config: {day: 2024-01-01}
        routes:
          - {name: 1, keywords: refund, examples: [退货, 你好，我想退货], do: [reroute, run: b]}
        phrases: {yes: aye, blocked: {zh: 不行}}
        """)
    )
    assert ruleset["fields"] == {"a": {"type": "string"}, "b": {"type": ["x", "y"]}, "c": {"ask": "Which order?"}}
    assert ruleset["tools"]["t"] == {
        "action": "a",
        "before": [{"call": "u"}],
        "requires": [{"that": "a IN (1, 2)"}],
        "confirm": False,
        "errors": {"404": "gone"},
        "config": {"day": "2024-01-01"},
    }
    assert ruleset["routes"][0] == {
        "name": "1",
        "keywords": ["refund"],
        "examples": ["退货", "你好，我想退货"],
        "do": [{"reroute": "reroute"}, {"run": ["b"]}],
    }
    assert ruleset["phrases"] == {"yes": ["aye"], "blocked": {"zh": "不行"}}


def test_a_json_schema_keeps_its_meaning():
    written = (
        "{required: [404], properties: {type: {type: [string, null], default: null, enum: [2024-01-01]}, b: true}}"
    )
    assert plain(f"tools: {{t: {{action: a, parameters: {written}}}}}")["tools"]["t"]["parameters"] == {
        "required": ["404"],
        "properties": {"type": {"type": ["string", "null"], "default": None, "enum": ["2024-01-01"]}, "b": True},
    }


def test_aliases_are_typed_where_they_land_and_merges_give_way():
    text = "words: &w [1]\nvalue: &v {a: *w, b: 2}\nmore: {b: 3, <<: [*v, {a: 9, c: 4}]}"
    assert plain(text, SMALL) == {"words": ["1"], "value": {"a": [1], "b": 2}, "more": {"a": [1], "b": 3, "c": 4}}


MISTAKES = [
    # The text, the code, the text from where the diagnostic points, and some of its words.
    ("fields:\n\u3000\u3000a: string\n", "full-width-space", "\u3000\u3000a", "ordinary spaces"),
    ("fields:\n  a: string\n  \xa0b: string\n", "full-width-space", "\xa0b", ""),
    (route("- reply: Hi", "\u3000\u3000- end: resolved"), "full-width-space", "\u3000\u3000-", ""),
    ("name:\u3000shop\ntimezone: UTC\n", "full-width-space", ":\u3000", ""),
    ("name：退款\ntimezone: UTC\n", "full-width-colon", "：退款", ""),
    ("timezone: UTC\nname：退款\n", "full-width-colon", "：退款", ""),
    ("routes:\n  - name：退款\n    do: [reply: Hi]\n", "full-width-colon", "：退款", ""),
    (route("- reply：你好"), "full-width-colon", "reply：", ""),
    ("fields:\n  a：string\n", "full-width-colon", "a：", ""),
    (rule("when: a", "then:", "  allowed：false"), "full-width-colon", "allowed", ""),
    ("filters: [{name：a, terms: x, then: tag}]", "full-width-colon", "name：", ""),
    ("timezone: UTC\nname:shop\n", "missing-space", ":shop", ""),
    (route_with("keywords: [a，b]"), "full-width-comma", "a，b", ""),
    (route_with('keywords: ["a"，"b"]'), "full-width-comma", '，"b"', ""),
    (route_with("examples: [退货，退款]"), "full-width-comma", "退货", ""),
    (rule("when: a", "then: {a: 1，b: 2}"), "full-width-comma", "，b", ""),
    (rule("when: a", "then: {a: 1，b：2}"), "full-width-comma", "1，b", ""),
    (route_with("keywords: refund, return"), "missing-brackets", "refund", "[a, b]"),
    (route_with("keywords:\n      - refund\n       - return"), "run-on-items", "refund", "same column"),
    (route_with("keywords:\n      -refund"), "run-on-items", "-refund", "space"),
    (route_with("keywords:\n      refund\n      return"), "run-on-items", "refund", ""),
    ("fields:\n\ta: string\n", "tab", "\ta", "spaces"),
    ("name: shop\t# ours\n", "tab", "\t#", ""),
    (route("- reply: {name}"), "unquoted-braces", "{name}", "quotes"),
    (route("- reply: {name}, hello"), "unquoted-braces", "{name}", ""),
    (route("- reply: {{name}}"), "unquoted-braces", "{name}", ""),
    (route("- {reply: Hello {name}}"), "unquoted-braces", "{name}", ""),
    (route("- {call: t, with: {id: {order_id}}}"), "unquoted-braces", "{order_id}", ""),
    (route("- call: {tool}"), "unquoted-braces", "{tool}", ""),
    (rule("when: a", "then: {max(a, b)}"), "unquoted-braces", "{max", ""),
    (rule("when: !vip", "then: 1"), "needs-quotes", "!vip", "NOT"),
    (rule("when: !vip AND a", "then: 1"), "needs-quotes", "!vip", "NOT"),
    (rule("when: !(a > 1)", "then: 1"), "needs-quotes", "!(a", "NOT"),
    (rule("when: > 5", "then: 1"), "needs-quotes", "> 5", ""),
    (rule("when: a", "then: !!python/object:os.system {}"), "needs-quotes", "!!python", ""),
    (route("- reply: @you hello"), "needs-quotes", "@you", ""),
    (route("- reply: *Note* we are closed"), "needs-quotes", "*Note", ""),
    ("fields:\n  a:\n    extract: [A-Z]\\d+\n", "needs-quotes", "[A-Z]", ""),
    (rule('when: "urgent" IN tags', "then: 1"), "partly-quoted", '"urgent"', "other kind of quotes"),
    (route("- reply: 'it's late'"), "partly-quoted", "'it's", ""),
    (route('- reply: "Hello', "- end: resolved"), "unclosed-quote", '"Hello', ""),
    (route('- reply: "Hello', '- reply: "Bye"'), "unclosed-quote", '"Hello', ""),
    (route_with("keywords: [a, b"), "unclosed-bracket", "[a, b", ""),
    (route("- reply: Note: we are closed"), "colon-in-text", "Note:", "quotes"),
    (route("- reply: Your options:"), "colon-in-text", "Your", ""),
    (route_with("examples: [Note: this]"), "wrong-type", "Note", "quotes"),
    (route("- reply: Your order is #123"), "cut-by-comment", "Your", "quotes"),
    (route("- reply: Press # to go on"), "cut-by-comment", "Press", ""),
    (rule("when: a", "then: ticket #12"), "cut-by-comment", "ticket", ""),
    ("fields:\n  a:\n    extract: order #(\\d+)\n", "cut-by-comment", "order", ""),
    (rule("when: a", "then: {why: sorry, too late}"), "comma-in-text", "too late", "quotes"),
    ("filters: [{name: a, terms: x, reply: No, sorry, then: block}]", "comma-in-text", "sorry", ""),
    (rule("when: a", "then: 2024-02-30"), "bad-date", "2024", "no such day"),
    (rule("when: a", "then: " + "9" * 5000), "number-too-long", "999", ""),
    (rule("when: a", "then:", "  id: #W26"), "no-value", "id:", '"#" starts a comment'),
    ("filters:\n  - name: a\n    then: tag\n    terms:\n      - #help\n", "no-value", "- #help", "comment"),
    ("fields:\nname: a\n", "no-value", "fields", ""),
    (rule("when: a", "then: {a: , b: 1}"), "no-value", "a: ,", ""),
    (route("- reply: null"), "no-value", "null", "quotes"),
    (route('- reply: ""'), "empty-value", '""', ""),
    ("routes: [{name: a, do: []}]", "empty-value", "do", ""),
    ('fields: {a: {extract: "\\d+"}}', "bad-escape", "\\d", "single quotes"),
    ('name: "\\ud83d"', "bad-escape", '"\\ud83d', ""),
    ('name: "\\UFFFFFFFF"', "yaml-syntax", "name", ""),
    ("name: a\x1b[0m", "control-character", "\ufffd[0m", "U+001B"),
    ("fields:\n    a: string\n  b: string\n", "bad-indentation", "b:", ""),
    ("name: a\n  timezone: UTC\n", "bad-indentation", "timezone", ""),
    ("name: a\nfields\n  a: string\n", "missing-colon", "fields", ""),
    ("name: a\nname: b\n", "duplicate-key", "name: b", "line 1"),
    ("fields: {1: string, '1': date}", "duplicate-key", "'1'", ""),
    ("name: a\n---\nname: b\n", "several-documents", "---", ""),
    ("%YAML 1.1\n---\nname: a\n", "yaml-syntax", "%YAML", ""),
    ("# nothing\n", "empty-file", "# nothing", ""),
    ("- a\n", "wrong-type", "- a", "a ruleset"),
    ("fields: {a: {default: &a [*a]}}", "unknown-alias", "*a", ""),
    ("fields: {<<: 5}", "bad-merge", "5", ""),
    ("fields: {[a]: string}", "bad-key", "[a]", ""),
    ("ruleloop: 2\nwhatever: 1\n", "newer-format", "2", "Upgrade"),
    ("ruleloop: 0\n", "bad-value", "0", "ruleloop: 1"),
    ("feilds: {a: string}", "unknown-key", "feilds", 'Did you mean "fields"?'),
    (rule("condition: a", "then: 1"), "unknown-key", "condition", "when"),
    (rule("then: 1"), "missing-key", "name: r", '"when"'),
    (route("- repyl: Hi"), "unknown-key", "repyl", 'Did you mean "reply"?'),
    (route("- say: Hi"), "unknown-key", "say", "reply, ask"),
    (route("- {call: t, inot: x}"), "unknown-key", "inot", 'Did you mean "into"?'),
    (route("- reply: Hi", "  end: resolved"), "conflicting-keys", "end", '"- "'),
    (route("- else: [reply: Hi]"), "missing-key", "else", ""),
    (route("- Hello"), "bad-value", "Hello", "- reply: Hello"),
    (route("- end: escalate"), "unknown-word", "escalate", 'Did you mean "escalated"?'),
    (route("- wait: 30"), "bad-value", "30", "30s"),
    (route("- reply: [a, b]"), "wrong-type", "reply", "a list"),
    ("fields: {a: strng}", "unknown-word", "strng", 'Did you mean "string"?'),
    (route_with("interrupt: yes"), "bad-value", "yes", "true or false"),
    ("limits: {max_steps: 0}", "bad-value", "0", "1 or more"),
    ("tools: {t: {action: a, confirm: true}}", "bad-value", "true", "question"),
    ("tools: {t: {action: a, confirm: no}}", "bad-value", "no", "question"),
    ("knowledge: {t: {rules: [], table: a.csv}}", "conflicting-keys", "table", ""),
]


@pytest.mark.parametrize(("text", "code", "pointed_at", "words"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_once_at_its_place(text, code, pointed_at, words):
    _, diagnostics = read(text)
    assert [diagnostic.code for diagnostic in diagnostics] == [code]
    (diagnostic,) = diagnostics
    assert diagnostic.source[diagnostic.column - 1 :].startswith(pointed_at)
    assert diagnostic.hint
    assert words in f"{diagnostic.message} {diagnostic.hint}"


def test_reading_goes_on_past_syntax_errors_and_misspelt_keys():
    steps = ["- reply: Note: closed", "- reply: {name}, hi", "- {cal: t, with: 5}", "- end: resolved"]
    root, diagnostics = read("name：a\n" + route(*steps))
    assert sorted((diagnostic.line, diagnostic.code) for diagnostic in diagnostics) == [
        (1, "full-width-colon"),
        (5, "colon-in-text"),
        (6, "unquoted-braces"),
        (7, "unknown-key"),
        (7, "wrong-type"),
    ]
    assert root.plain() == {"name": "a", "routes": [{"name": "r", "do": [{"end": "resolved"}]}]}


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_another_encoding_says_how_to_save(encoding):
    root, (diagnostic,) = read("name: 退款".encode(encoding))
    assert (root, diagnostic.code) == (None, "not-utf8")
    assert "Save as" in diagnostic.hint


def doubling(levels, copies):
    return "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * copies}]\n" for n in range(1, levels))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (doubling(12, 9), "too-many-aliases"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "too-many-aliases"),
        (doubling(100, 1), "too-deep"),
        ("[" * 100_000, "too-deep"),
        ("- " * 100_000, "too-deep"),
    ],
    ids=["aliases", "long-text", "deep-aliases", "brackets", "dashes"],
)
def test_what_would_blow_up_is_refused(text, code):
    root, diagnostics = read(text)
    assert (root, [diagnostic.code for diagnostic in diagnostics]) == (None, [code])


def test_nesting_up_to_the_limit_reads():
    depth = limits.NESTING - 1
    assert str(plain(f"value: {'[' * depth}1{']' * depth}", SMALL)["value"]).count("[") == depth


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "YAML_NODES", 10)
    assert [diagnostic.code for diagnostic in read(f"value: [{'1,' * 20}]", SMALL)[1]] == ["too-many-values"]


PIECES = [*"\n\t :-,[]{}\"'#&*!|>%?\\：，\u3000\ufeff", ": ", "- ", "<<: ", "&a ", "*a", "\n---\n", "null", ""]


@settings(max_examples=250)
@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4))
def test_a_damaged_file_gives_diagnostics_or_a_tree_that_the_published_schema_accepts(edits):
    text = SAMPLE
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    root, diagnostics = read(text)
    assert root is not None or diagnostics
    assert all(diagnostic.hint and diagnostic.line <= text.count("\n") + 1 for diagnostic in diagnostics)
    if root is not None:
        jsonschema.Draft202012Validator(INCLUDED_FILE).validate(root.plain())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (route_with("keywords: [“退款”, “退货”]"), "needs-quotes"),
        (route_with("keywords: [refund, ‘return’]"), "needs-quotes"),
        (rule("when: “n > 1”", "then: 1"), "needs-quotes"),
        (rule("when: n > 1", "then: {tier: “vip”}"), "needs-quotes"),
        ("fields:\n  id: {type: string, extract: ‘A1’}\n", "needs-quotes"),
        ('fields:\n  id: {type: string, extract: "\\bA1\\b"}\n', "bad-escape"),
        (route_with("keywords: [\n      refund\n      return\n      ]"), "run-on-items"),
        (route("– call: find", "  into: order"), "yaml-syntax"),
        ("```yaml\n" + route("- reply: Hi") + "```\n", "yaml-syntax"),
    ],
)
def test_what_a_word_processor_or_a_web_page_leaves_is_named(text, code):
    assert {diagnostic.code for diagnostic in read(text)[1]} == {code}


def test_quotes_that_belong_to_the_text_stay():
    assert plain(route("- reply: “你好”"))["routes"][0]["do"] == [{"reply": "“你好”"}]
    assert plain(rule("when: “a” IN s OR s = “b”", "then: '“a”'"))["knowledge"]["t"]["rules"][0]["then"] == "“a”"


def test_a_wide_space_after_a_value_is_dropped_as_an_ordinary_one_is():
    assert plain("words: [a\u3000, b\xa0, 'c\u3000']\nvalue: 5\u3000\n", SMALL) == {
        "words": ["a", "b", "c\u3000"],
        "value": 5,
    }
