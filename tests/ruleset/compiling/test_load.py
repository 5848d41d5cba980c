from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

import ruleloop
from ruleloop.actions import Signature
from ruleloop.files import Stored
from ruleloop.language import Env
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling import results
from ruleloop.ruleset.load import compile_ruleset
from ruleloop.ruleset.model import Limits, Trip

SHOP = r"""
ruleloop: 1
timezone: Asia/Shanghai
include: [more/tools.yaml]
fields:
  tier: {type: [basic, vip], default: basic}
  order_id: {type: string, extract: '[A-Z]\d{4}', ask: Which order?}
  reason: {type: [damaged, opened, unwanted], ask: Why are you returning it?}
  order.customer: string
  order.confirmed_at: datetime
filters:
  - {name: injection, terms: ["{{system_prompt}}", 忽略之前的指令], then: block, reply: I can't help with that.}
  - {name: urgent, terms: [outage, 宕机], then: tag}
knowledge:
  return_policy:
    rules:
      - when: order.category IN ("虚拟商品", "定制服务") OR reason = "opened"
        then: {allowed: false, why: this item can't be returned}
      - when: now() <= order.confirmed_at + days(7)
        then: {allowed: true, why: within seven days}
    otherwise: {allowed: false, why: more than seven days have passed}
routes:
  - name: human
    when: tier = "vip" AND "urgent" IN message.tags
    interrupt: true
    do:
      - end: escalated
  - name: return_item
    keywords: [return, 退货]
    do:
      - {call: find_order, into: order}
      - {decide: return_policy, into: verdict}
      - if: verdict.allowed
        then:
          - call: book_pickup
        else:
          - reply: Sorry, {verdict.why}.
routing: {chain: [rules, examples]}
"""
TOOLS = """
filters:
  - {name: promises, scan: output, file: claims.txt, then: block}
tools:
  find_order:
    action: lookup
    config: {file: orders.csv, key: order_id}
  book_pickup:
    action: http
    config: {method: POST, url: "https://carrier.example/pickups"}
    parameters: {type: object, required: [waybill_id], properties: {waybill_id: {type: string}}}
    param_mapping: {order_id: waybill_id}
    requires:
      - that: order.customer = message.user
        else: That is not your order.
    confirm: Book a pickup for {order_id}?
"""


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "more").mkdir()
    for path, text in {
        "ruleset.yaml": SHOP,
        "more/tools.yaml": TOOLS,
        "more/claims.txt": "guaranteed\r\n\r\n  保证收益 \r\n",
        "more/orders.csv": "order_id,customer,category,confirmed_at\nA1234,u1,books,2027-03-01T09:00\n",
    }.items():
        (tmp_path / path).write_text(text, "utf-8")
    return tmp_path


def value_of(template, rules, **facts):
    return template.evaluate(facts, Env(datetime(2027, 3, 2, tzinfo=UTC), rules.zone))


def test_a_folder_loads_with_paths_from_the_file_that_names_them(shop):
    rules = ruleloop.load(str(shop))
    assert isinstance(rules, ruleloop.Ruleset)
    assert (rules.name, rules.zone.key) == ("ruleset", "Asia/Shanghai")
    assert list(rules.sources) == ["ruleset.yaml", "more/tools.yaml", "more/claims.txt"]
    assert rules.results == {"order", "verdict"}
    assert set(rules.types["order"].keys) == {"order_id", "customer", "category", "confirmed_at"}
    assert rules.types["order"].keys["confirmed_at"].kind == "datetime"
    assert [filter.terms for filter in rules.output_filters.filters] == [("guaranteed", "保证收益")]
    assert [name for name, _ in rules.routing.chain] == ["rules"]
    assert rules.tools["find_order"].files.text("orders.csv").startswith("order_id")
    with pytest.raises(TypeError):
        rules.tools["other"] = None


def test_its_sources_and_signatures_rebuild_the_same_version(shop):
    rules = ruleloop.load(shop / "ruleset.yaml")
    signatures = {name: tool.signature for name, tool in rules.tools.items()}
    again = compile_ruleset(Stored(rules.sources), "ruleset.yaml", Registry(), signatures)
    assert (again.digest, again.types) == (rules.digest, rules.types)
    assert [tool.action for tool in again.tools.values()] == [None, None]


@pytest.mark.parametrize(
    ("path", "old", "new", "changes"),
    [
        ("more/claims.txt", "guaranteed", "certain", True),
        ("more/orders.csv", "u1", "u2", False),
        ("more/orders.csv", "customer", "buyer", True),
    ],
)
def test_the_digest_follows_sources_and_signatures_but_not_data(shop, path, old, new, changes):
    before = ruleloop.load(shop).digest
    (shop / path).write_text((shop / path).read_text("utf-8").replace(old, new), "utf-8")
    assert (ruleloop.load(shop).digest != before) == changes


@pytest.mark.parametrize("name", ["", "gone.yaml", "no/such/folder.yaml", "nul\0.yaml", "x" * 5000], ids=len)
def test_a_missing_file_is_a_ruleset_error(tmp_path, name):
    with pytest.raises(ruleloop.RulesetError) as raised:
        ruleloop.load(tmp_path / name)
    assert [diagnostic.code for diagnostic in raised.value.diagnostics] in (["file-not-found"], ["file-unreadable"])


def test_signatures_stand_in_for_missing_plugins(compile_yaml):
    text = """
        tools: {theirs: {action: not_installed}, ours: {action: anything}}
        routing: {chain: [not_installed, rules]}
    """
    rules = compile_yaml(text, signatures={"theirs": Signature({"type": "object"})})
    assert [tool.action is None for tool in rules.tools.values()] == [True, False]
    assert [name for name, _ in rules.routing.chain] == ["not_installed", "rules"]


def test_each_table_is_compiled_once_however_long_the_chain(compile_yaml, monkeypatch):
    compiled, compile_table = [], results.compile_table
    monkeypatch.setattr(
        results, "compile_table", lambda name, *rest: compiled.append(name) or compile_table(name, *rest)
    )
    tables = "".join(f"  t{n}: {{rules: [{{when: r{n + 1} > 0, then: 1}}]}}\n" for n in range(200))
    steps = ", ".join(f"{{decide: t{n}, into: r{n}}}" for n in range(200))
    rules = compile_yaml(f"fields: {{r200: number}}\nknowledge:\n{tables}routes: [{{name: r, do: [{steps}]}}]")
    assert sorted(compiled) == sorted(rules.tables)
    assert all(rules.types[f"r{n}"].kind == "number" for n in range(200))


def test_constants_take_their_target_s_type(compile_yaml):
    rules = compile_yaml("""
        fields:
          zip: {type: string, default: 01230}
          tier: {type: [basic, vip], default: " VIP "}
          rate: {value: 0.10}
          brace: {default: "{{x}}"}
        tools:
          pay: {action: refund, with: {order_id: 1.10, amount: "5", day: 2027-03-01}}
    """)
    defaults = {name: field.default for name, field in rules.fields.items()}
    assert defaults == {"zip": "01230", "tier": "vip", "rate": Decimal("0.1"), "brace": "{x}"}
    pinned = {name: value_of(template, rules) for name, template in rules.tools["pay"].pinned.items()}
    assert pinned == {"order_id": "1.10", "amount": 5, "day": date(2027, 3, 1)}


def test_one_key_s_keep_holds_for_its_object(compile_yaml):
    rules = compile_yaml("fields: {a.x: string, a.y: {type: string, keep: session}, b: string}")
    assert [field.keep for field in rules.fields.values()] == ["session", "session", "task"]


def test_routes_go_by_priority_then_order(compile_yaml):
    routes = ", ".join(f"{{name: r{n}, priority: {p}, do: [reply: hi]}}" for n, p in enumerate([0, 5, -1, 5]))
    assert list(compile_yaml(f"routes: [{routes}]").routes) == ["r1", "r3", "r0", "r2"]


def test_a_step_s_source_ignores_layout(compile_yaml):
    rules = compile_yaml("""
        tools: {t: {action: anything}}
        routes:
          - name: r
            do:
              - {call: t, into: got, with: {note: two words, n: 1}}
              - with:  # a comment
                  n: 1
                  note: >-
                    two
                    words
                on_error: [reroute]
                into: "got"
                call: t
    """)
    assert {step.source for step in rules.routes["r"].do} == {"call: t, into: got, with: {n: 1, note: two words}"}


def test_phrases_lie_over_the_defaults(compile_yaml):
    rules = compile_yaml("phrases: {hand_over: {en: Hold on.}, blocked: Stop., yes: [' Aye! ', ＯＫ]}")

    def said(name, language):
        return value_of(rules.phrases.says[name].in_language(language), rules)

    assert (said("hand_over", "en"), said("hand_over", "zh")) == ("Hold on.", "我为您转接人工客服。")
    assert said("blocked", "en") == said("blocked", "zh") == "Stop."
    assert rules.phrases.hears["yes"] == ("aye", "ok")
    assert "取消" in rules.phrases.hears["cancel"]


def test_directions_with_the_same_filters_share_a_matcher(compile_yaml):
    rules = compile_yaml("filters: [{name: f, scan: [input, results], terms: [x], then: mask}]")
    assert rules.input_filters is rules.result_filters
    assert rules.input_filters
    assert not rules.output_filters


def test_limits_have_defaults(compile_yaml):
    assert compile_yaml("limits: {max_steps: 9}\nhistory: {idle: 1h}").limits == Limits(max_steps=9, idle=3600)


def test_breakers_have_defaults(compile_yaml):
    rules = compile_yaml("""
        tools: {t: {action: anything, breaker: {threshold: 2, within: 1m}}}
        breakers: [{name: b, count: messages, threshold: 2, within: 1m, then: block}]
    """)
    assert rules.breakers[0].per == "session"
    assert rules.breakers[0].trip == rules.tools["t"].breaker == Trip(threshold=2, within=60, cooldown=60)
