import json
from types import ModuleType

import pytest

import ruleloop
from ruleloop.authoring.locks import check_lock, compile_for_review, load_for_review
from ruleloop.authoring.locks.file import lock_of
from ruleloop.authoring.locks.narrowing import Comparison
from ruleloop.files import Stored
from ruleloop.registry import Registry

RULESET = """\
ruleloop: 1
fields:
  order_id: string
  kilos: number
  urgent: boolean
  pace: [slow, fast]
  label.code: string
tools:
  ship:
    action: ship
    config: {token: "{secret('carrier')}"}
    retry: 2
  ping: {action: http, config: {url: "https://example.com"}}
routes:
  - name: send
    keywords: [send]
    do:
      - call: ship
        with:
          kilos: "{kilos}"
          speed: "{pace}"
          copies: 2
        into: label
      - reply: Your label is {label.code}.
      - for_each: "{label.parcels}"
        as: parcel
        do:
          - reply: It costs {parcel.fee}.
"""
PLUGIN = """
from datetime import date
from typing import Annotated, Literal, TypedDict
from pydantic import Field
import ruleloop

class Parcel(TypedDict):
    fee: float

class Label(TypedDict):
    code: str
    unread: str
    parcels: list[Parcel]

@ruleloop.action(repeatable=True)
def ship(order_id: str, kilos: float, speed: Literal["slow", "fast", "air"], copies: int = 1, note: str = "") -> Label:
    ...

def Coin(routes, options): ...
Coin.name = "coin"

@ruleloop.hookimpl
def ruleloop_actions():
    return [ship]

def Mood(text, now): ...
Mood.name, Mood.returns = "mood", {"enum": ["glad", "cross"]}

class Parrot:
    name, remote = "parrot", True
    def __init__(self, model, config, files): ...
    def chat(self, config): ...

@ruleloop.hookimpl
def ruleloop_enrichers():
    return [Mood]

@ruleloop.hookimpl
def ruleloop_models():
    return [Parrot]

@ruleloop.hookimpl
def ruleloop_routers():
    return [Coin]
"""


def carrier(old="", new=""):
    assert old in PLUGIN
    module = ModuleType("carrier")
    module.__file__ = "/home/someone/carrier.py"
    exec(PLUGIN.replace(old, new), vars(module))
    return module


def lock(path, plugin):
    path.with_suffix(".lock.json").write_bytes(lock_of(ruleloop.load(path, [plugin])).to_bytes())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def findings(path, *plugins):
    try:
        return check_lock(load_for_review(path, plugins))
    except ruleloop.RulesetError as error:
        return error.diagnostics


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop.yaml"
    path.write_text(RULESET)
    lock(path, carrier())
    return path


def test_a_lock_is_sorted_and_holds_no_built_in_config_or_path(shop):
    text = shop.with_suffix(".lock.json").read_text()
    assert text == json.dumps(json.loads(text), indent=2, sort_keys=True) + "\n"
    assert list(json.loads(text)["tools"]) == ["ship"]
    assert [word for word in ("token", "secret", "someone") if word in text] == []
    assert findings(shop, carrier()) == []


def test_the_lock_stands_in_for_an_absent_plugin(shop):
    assert {name: bool(tool.action) for name, tool in load_for_review(shop).tools.items()} == {"ship": 0, "ping": 1}
    assert findings(shop) == []
    edit(shop, "copies: 2", "copeis: 2")
    assert [(each.code, each.line) for each in findings(shop)] == [("unknown-argument", 22)]


def test_a_revision_has_its_own_lock(shop):
    files = Stored({path.name: path.read_bytes() for path in shop.parent.iterdir()})
    assert compile_for_review(files, "shop.yaml", Registry()).tools["ship"].repeatable


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("kilos: float, ", "", 20, 'no longer takes "kilos"'),
        ("kilos: float", "weight: float", 20, "param_mapping: {kilos: weight}"),
        ("order_id: str", "order_ref: str", 18, 'no longer takes "order_id", and now takes "order_ref"'),
        ("order_id: str, ", "", 18, 'no longer takes "order_id"'),
        ("order_id: str", '*, order_id: str = ""', 18, "would not be passed"),
        ("order_id: str", "order_id: str, depot: str", 18, 'now needs "depot"'),
        ("order_id: str", "order_id: str, urgent: bool", 18, 'now needs "urgent"'),
        ("order_id: str", "order_id: int", 18, '"order_id": it takes integer, and no longer string'),
        ("order_id: str", "order_id: date", 18, "format: date"),
        ("kilos: float", "kilos: int", 20, '"kilos": it takes integer'),
        ("kilos: float", "kilos: Annotated[float, Field(le=30)]", 20, "maximum: 30"),
        ('"slow", "fast"', '"slow"', 21, 'no longer takes "fast"'),
        ("copies: int", "copies: Annotated[int, Field(le=1)]", 22, "maximum: 1"),
        ("    code: str\n", "", 24, 'no longer returns "code"'),
        ("code: str", "code: int", 24, 'now returns "code" as a whole number'),
        ("fee: float", "price: float", 28, 'no longer returns "parcels[].fee"'),
        ("fee: float", "fee: str", 28, 'now returns "parcels[].fee" as text'),
        ("repeatable=True", "", 12, "no longer repeatable"),
    ],
)
def test_a_breaking_change_is_an_error_at_the_line_that_it_breaks(shop, old, new, line, words):
    (error,) = (each for each in findings(shop, carrier(old, new)) if each.code == "api-changed")
    assert (error.severity, error.line, error.source) == ("error", line, RULESET.splitlines()[line - 1])
    assert words in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (', note: str = ""', ""),
        ('note: str = ""', 'note: str = "", gift: bool = False'),
        ('"fast", "air"', '"fast"'),
        ("copies: int", "copies: Annotated[int, Field(le=5)]"),
        ("kilos: float", "kilos: float | None"),
        ("unread: str", "other: int"),
        ("fee: float", "fee: int"),
    ],
)
def test_a_harmless_change_is_only_a_stale_lock(shop, old, new):
    assert [(each.code, each.severity, each.line) for each in findings(shop, carrier(old, new))] == [
        ("stale-lock", "warning", 9)
    ]


@pytest.mark.parametrize(
    ("old", "new", "mended"),
    [
        ("order_id: str", "order_ref: str", "param_mapping: {order_id: order_ref}"),
        ("kilos: float", "weight: float", "param_mapping: {kilos: weight}"),
        ("order_id: str", "order_id: str, depot: str", "with: {depot: north}"),
        ("repeatable=True", "", "repeatable: false"),
    ],
)
def test_a_mended_ruleset_needs_only_a_new_lock(shop, old, new, mended):
    edit(shop, "retry: 2", mended)
    assert [each.code for each in findings(shop, carrier(old, new))] == ["stale-lock"]
    lock(shop, carrier(old, new))
    assert findings(shop, carrier(old, new)) == findings(shop) == []


@pytest.mark.parametrize(
    ("old", "new"), [("  ping:", "  again: {action: ship}\n  ping:"), ("action: ship", "action: post")]
)
def test_a_tool_that_is_not_as_locked_is_told_to_lock(shop, old, new):
    edit(shop, old, new)
    both = carrier("return [ship]", "return [ship, ruleloop.action(name='post', repeatable=True)(ship.__wrapped__)]")
    (warning,), (error,) = findings(shop, both), findings(shop)
    assert (warning.code, error.code) == ("stale-lock", "unknown-action")
    assert all("ruleloop lock" in each.hint for each in (warning, error))


@pytest.mark.parametrize(("new", "code"), [("return []", "unknown-action"), ("return 1 / 0", "broken-plugin")])
def test_the_lock_does_not_cover_for_a_plugin_that_is_here(shop, new, code):
    assert [each.code for each in findings(shop, carrier("return [ship]", new))] == [code]


def test_only_a_locked_router_may_be_absent(shop):
    edit(shop, "routes:", "routing: {chain: [rules, coin]}\nroutes:")
    assert [each.code for each in findings(shop) + findings(shop, carrier())] == ["unknown-router", "stale-lock"]
    lock(shop, carrier())
    assert findings(shop) == []


def test_only_a_locked_provider_may_be_absent(shop):
    edit(shop, "routes:", "models: {main: {provider: parrot, model: small}}\nroutes:")
    assert [each.code for each in findings(shop) + findings(shop, carrier())] == ["unknown-model", "stale-lock"]
    lock(shop, carrier())
    assert findings(shop) == []


def test_an_absent_enricher_keeps_its_type(shop):
    edit(shop, "keywords: [send]", 'keywords: [send]\n    when: message.mood = "glad"')
    assert [each.severity for each in findings(shop) + findings(shop, carrier())] == ["error", "warning"]
    lock(shop, carrier())
    assert findings(shop) == []
    edit(shop, '"glad"', '"glade"')
    assert [each.hint for each in findings(shop)] == ['Did you mean "glad"?']


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"ruleloop_lock": 1', '"ruleloop_lock": 2, "more": 1', "newer-lock"),
        ('  "tools"', '<<<<<<< HEAD\n  "tools"', "damaged-lock"),
        ('"repeatable": true', '"repeatable": "yes"', "damaged-lock"),
        ('"type": "integer"', '"type": "whole"', "damaged-lock"),
    ],
)
def test_a_lock_that_cannot_be_used_says_so(shop, old, new, code):
    edit(shop.with_suffix(".lock.json"), old, new)
    assert [(each.code, each.file) for each in findings(shop)] == [(code, str(shop.with_suffix(".lock.json")))]


def tree(**more):
    node = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}, "n": more}}
    return {**node, "additionalProperties": False}


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ({"type": "number"}, {"type": "integer"}),
        ({}, {"type": "string"}),
        ({"type": ["string", "null"]}, {"type": "string"}),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, {"type": "integer"}),
        ({"minimum": 0}, {"exclusiveMinimum": 0}),
        ({"maxLength": 9}, {"allOf": [{"maxLength": 3}]}),
        ({"enum": [1, 2]}, {"const": 1}),
        ({"type": "object"}, {"type": "object", "required": ["a"]}),
        ({"additionalProperties": True}, {"additionalProperties": {"type": "string"}}),
        (tree(), tree(maximum=3)),
    ],
)
def test_narrowing_goes_one_way(wide, narrow):
    assert Comparison(wide, narrow).narrowing(wide, narrow)
    assert Comparison(narrow, wide).narrowing(narrow, wide) is None
    assert Comparison(narrow, narrow).narrowing(narrow, narrow) is None
