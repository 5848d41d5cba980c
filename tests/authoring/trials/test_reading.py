import pytest

TURN = "turns: [{say: hi, expect: {status: resolved}}]"


@pytest.mark.parametrize(
    ("test", "code", "hint"),
    [
        ("{decide: shipping}", "expects-nothing", "expect"),
        ("{scan: hello}", "expects-nothing", "expect"),
        ("{turns: [{say: hi}]}", "expects-nothing", "expect"),
        ("{decide: shipping, expect: {}}", "empty-value", ""),
        ("{decide: shipping, expct: {value: 1}}", "unknown-key", '"expect"'),
        ("{decide: shipping, expect: {reply: hi}}", "unknown-key", "value"),
        ("{decide: shiping, expect: {value: 1}}", "unknown-table", '"shipping"'),
        ("{decide: shipping, expect: {rules: [lite]}}", "unknown-rule", "light"),
        ("{decide: shipping, expect: {missing: [wieght]}}", "unknown-field", '"weight"'),
        ("{decide: shipping, fields: {colour: red}, expect: {value: 1}}", "unknown-field", ""),
        ("{decide: shipping, fields: {tier.x: 1}, expect: {value: 1}}", "unknown-field", ""),
        ("{decide: shipping, now: soon, expect: {value: 1}}", "bad-time", "2027"),
        ("{decide: shipping, now: 9999-01-01, expect: {value: 1}}", "bad-time", "2027"),
        ("{decide: shipping, table: shipping.csv, expect: {value: 1}}", "conflicting-keys", ""),
        ("{decide: shipping, table: ../a.csv}", "outside-folder", ""),
        ("{decide: shipping, sheet: A, expect: {value: 1}}", "missing-key", "table"),
        ("{decide: shipping, scan: hi}", "conflicting-keys", ""),
        ("{scan: hi, expect: {tags: [urgnt]}}", "unknown-filter", '"urgent"'),
        (f"{{tools: {{book: {{returns: 1}}}}, {TURN}}}", "unknown-tool", "book_pickup"),
        (f"{{tools: {{book_pickup: {{ok: true}}}}, {TURN}}}", "unknown-key", "returns"),
        (f"{{timezone: Mars/Base, {TURN}}}", "unknown-timezone", ""),
        ("{turns: [{say: hi, expect: {calls: [find]}}]}", "unknown-tool", "find_order"),
        (
            "{turns: [{say: hi, expect: {calls: [{call: book_pickup, with: {id: 1}}]}}]}",
            "unknown-parameter",
            "order_id",
        ),
        ("{turns: [{say: hi, expect: {route: humans}}]}", "unknown-route", '"human"'),
        ("{turns: [{say: hi, expect: {status: done}}]}", "unknown-word", ""),
        ("{turns: [{say: hi}, {expect: {status: resolved}}]}", "missing-key", "say"),
        ("{turns: [{say: hi, event: paid, expect: {reply: x}}]}", "conflicting-keys", ""),
        ("{turns: [{say: hi, data: 1, expect: {reply: x}}]}", "missing-key", "event"),
        ("{now: 2027-03-02, turns: [{say: hi}, {now: 2027-03-01, expect: {reply: x}}]}", "clock-goes-back", "after"),
    ],
)
def test_a_faulty_test_is_an_error_at_its_line_and_nothing_runs(shop, run, test, code, hint):
    ran = run(f"- {{scan: hi, expect: {{blocked: false}}}}\n- {test}")
    (error,) = ran.json["errors"]
    assert (ran.status, error["code"], error["file"], error["line"]) == (2, code, "ruleset.test.yaml", 3)
    assert hint in error["hint"]
    assert ran.json["tests"] == []


def test_all_errors_come_at_once(shop, run):
    ran = run("- {decide: nope, expect: {value: 1}}\n- {scan: hi, expcet: {blocked: true}}\n- {scan: hi}")
    assert [error["line"] for error in ran.json["errors"]] == [2, 3, 4]


def test_what_a_user_says_stays_text(ruleset, run):
    ruleset("routing: {fallback: echo}\nroutes: [{name: echo, do: [reply: '{message.text}']}]")
    said = ["yes", "no", "0123", "1.10", "2027-03-02", "true"]
    turns = ", ".join(f"{{say: {text}, expect: {{reply: '{text}'}}}}" for text in said)
    assert run(f"- turns: [{turns}]").failures == [None]
