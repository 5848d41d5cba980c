import pytest

from ruleloop import MessageError, RulesetError, limits
from ruleloop.ruleset import knowledge
from table_kit import FIELDS, load_table, load_tables, load_text, table


def faults(load, *arguments, **options):
    with pytest.raises(RulesetError) as refusal:
        load(*arguments, **options)
    return refusal.value.diagnostics


def test_every_fault_is_reported_at_its_place():
    text = """\
ruleloop: 1
fields: {total: number}
knowledge:
  t:
    rules:
      - name: big
        when: 1 < totl
        then: 1
      - name: big
        when: total > 2
        then: {fee: "{totl}"}
    otherwise: "{nothing}"
"""
    assert [(fault.code, fault.line, fault.column) for fault in faults(load_text, text)] == [
        ("unknown-field", 7, 19),
        ("duplicate-name", 9, 15),
        ("unknown-field", 11, 23),
        ("unknown-field", 12, 18),
    ]


@pytest.mark.parametrize(
    ("hit", "thens"),
    [("sum", [1, "two"]), ("sum", ["{today()}"]), ("min", [{"fee": 1}]), ("max", [True]), ("max", [1, "{today()}"])],
)
def test_a_policy_that_calculates_needs_values_to_suit(hit, thens):
    [fault] = faults(load_table, *(("a", then) for then in thens), hit=hit)
    assert fault.code == "wrong-type"
    assert f"hit: {hit}" in fault.message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "a whole number"),
        ({"otherwise": 0.5}, "a number"),
        ({"hit": "all", "otherwise": []}, "a list (each item a whole number)"),
        ({"hit": "count"}, "a whole number"),
    ],
)
def test_the_type_of_a_decision(options, expected):
    assert str(load_table(("a", 1), **options).tables["t"].type) == expected


def test_into_knows_the_keys_of_then_and_a_caller_may_give_it():
    def load(condition):
        routes = [{"name": "r", "do": [{"decide": "t", "into": "verdict"}]}]
        return load_tables({"t": table(("a", {"allowed": True})), "next": table((condition, 1))}, routes=routes)

    [fault] = faults(load, "verdict.alowed")
    assert "allowed" in fault.hint
    facts = {"verdict": {"allowed": True}, "message.text": "hi"}
    assert load('verdict.allowed AND message.text = "hi"').decide("next", facts).value == 1


LONG = [(f'n * 2 > {k} AND n < {k}.5 AND s IN ("x", "y{k}")', {"fee": k}) for k in range(150)]


def test_an_unchanged_table_is_not_parsed_again(monkeypatch):
    fresh = load_table(*LONG, hit="all")
    parsed = []
    compile_condition = knowledge.compile_condition
    monkeypatch.setattr(
        knowledge, "compile_condition", lambda *given: parsed.append(given) or compile_condition(*given)
    )
    cached = load_table(*LONG, hit="all")
    for facts in ({"n": 20.25, "s": "x"}, {"n": 70, "s": "y80"}, {"n": 5}, {"s": "y3"}):
        assert cached.decide("t", facts) == fresh.decide("t", facts)
    assert len(parsed) < 5
    assert cached.tables["t"].type == fresh.tables["t"].type
    assert cached.decide("t", {"n": 3, "s": "x"}, explain=True) == fresh.decide("t", {"n": 3, "s": "x"}, explain=True)


def test_a_cached_table_is_checked_again_when_a_field_or_rule_changes():
    load_table(*LONG)
    assert {fault.code for fault in faults(load_table, *LONG, fields=FIELDS | {"s": "number"})} == {"wrong-type"}
    assert load_table(("n = 1", {"fee": -1}), *LONG[1:]).decide("t", {"n": 1}).value == {"fee": -1}


def test_decide_refuses_an_unknown_table_or_time():
    rules = load_tables({"shipping": table(("today() = 2027-03-02", 1))}, timezone="Asia/Shanghai")
    assert rules.decide("shipping", {}, now="2027-03-01T20:00Z").value == 1
    with pytest.raises(MessageError, match='Did you mean "shipping"'):
        rules.decide("shiping", {})
    with pytest.raises(MessageError, match='"now"'):
        rules.decide("shipping", {}, now="soon")


def test_scan_takes_only_text_within_the_limit():
    rules = load_text("ruleloop: 1\nfilters: [{name: rude, terms: [idiot], then: block}]")
    assert rules.scan("You IDIOT").blocked
    for text in (None, b"idiot", "a" * (limits.MESSAGE_CHARACTERS + 1)):
        with pytest.raises(MessageError):
            rules.scan(text)


def test_a_key_in_another_letter_case_is_a_slip():
    for rules, options in [
        ((("a", {"fee": 1}), ("b", {"Fee": 2})), {}),
        ((("a", {"fee": 1}),), {"otherwise": {"FEE": 0}}),
    ]:
        with pytest.raises(RulesetError, match='spells "fee"'):
            load_table(*rules, **options)
