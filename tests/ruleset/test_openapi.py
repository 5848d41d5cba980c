import json
from decimal import Decimal

import pytest

import ruleloop
from recording_server import JSON, serving
from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.rules.contracts import ContractError
from ruleloop.ruleset.load import compile_ruleset
from ruleloop.ruleset.openapi.parsing import parse

API = """\
openapi: 3.0.3
servers: [{url: "https://{region}.carrier.example/v1", variables: {region: {default: eu}}}]
paths:
  /depots/{depot}/pickups:
    parameters:
      - {name: depot, in: path, required: true, schema: {type: string}}
    post:
      operationId: createPickup
      parameters:
        - $ref: "#/components/parameters/DryRun"
        - {name: ids, in: query, explode: false, schema: {type: array}}
        - {name: X-Trace, in: header, schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Pickup"}
      responses:
        201:
          content:
            application/json; charset=utf-8:
              schema: {$ref: "#/components/schemas/Pickup"}
        404: {description: No such depot}
components:
  parameters:
    DryRun: {name: dry_run, in: query, schema: {type: boolean}}
  schemas:
    Stored:
      type: object
      properties:
        id: {type: string, readOnly: true, format: datetime}
    Pickup:
      allOf:
        - $ref: "#/components/schemas/Stored"
        - required: [id, kilos]
          properties:
            kilos: &weight {type: number, minimum: 0, exclusiveMinimum: true, example: 2, vendorNote: x}
            country: {type: string, enum: [NO, SE], default: SE, nullable: true}
            box: {nullable: true, allOf: [$ref: "#/components/schemas/Box"]}
    Box:
      type: object
      properties:
        kilos: {<<: *weight, maximum: 30}
        inner: {type: array, items: {$ref: "#/components/schemas/Box"}}
"""


def ruleset(more="", operation="createPickup", action="http"):
    tool = f"  book:\n    action: {action}\n    openapi: {{file: api.yaml, operation: '{operation}'}}\n    {more}\n"
    return f"ruleloop: 1\ntools:\n{tool}"


def load(text, api=API, plugins=(), **options):
    files = Stored({"shop.yaml": text.encode(), "api.yaml": api.encode()})
    return compile_ruleset(files, "shop.yaml", Registry(plugins), **options)


def changed(old, new):
    assert old in API
    return API.replace(old, new)


@pytest.mark.parametrize("api", [API, json.dumps(parse(API), indent="\t")], ids=["yaml", "json"])
def test_the_path_query_and_body_make_one_contract(api):
    rules = load(ruleset(), api)
    tool = rules.tools["book"]
    assert list(tool.contract.parameters) == ["depot", "dry_run", "kilos", "country", "box"]
    assert (tool.contract.required, tool.contract.defaults) == (("depot", "kilos"), {})
    assert tool.contract.returns.keys.keys() == {"id", "kilos", "country", "box"}
    assert (tool.config["method"], tool.config["url"]) == (
        "POST",
        "https://eu.carrier.example/v1/depots/{depot}/pickups",
    )
    assert "api.yaml" in rules.sources

    needed = {"depot": "d", "kilos": 1}
    for good in ({"country": "NO"}, {"country": None, "box": None}, {"box": {"inner": [{"inner": [{"kilos": 30}]}]}}):
        assert tool.contract.prepare(needed | good).theirs == needed | good
    for bad in ({"kilos": 0}, {"country": "DK"}, {"box": {"inner": [{"kilos": 31}]}}, {"box": {"kilos": 0}}):
        with pytest.raises(ContractError, match=next(iter(bad))):
            tool.contract.prepare(needed | bad)


async def test_each_argument_is_sent_in_its_place():
    route = """
routes:
  - name: book
    keywords: [book]
    do:
      - {call: book, with: {depot: 北, dry_run: true, kilos: 1.00000000000000000001}, into: pickup}
      - reply: Booked {pickup.id}.
"""
    with serving() as server:
        server.answer = (201, JSON, b'{"id": "P1", "kilos": 1}')
        api = changed("            country:", "            depot: {type: string}\n            country:")
        rules = load(ruleset(f"config: {{url: '{server.url}/v1/'}}") + route, api)
        async with ruleloop.Agent(rules, store="memory:") as agent:
            assert (await agent.send("book")).reply == "Booked P1."
    (request,) = server.requests
    assert (request.command, request.path) == ("POST", "/v1/depots/%E5%8C%97/pickups?dry_run=true")
    assert json.loads(request.body, parse_float=Decimal) == {"depot": "北", "kilos": Decimal("1.00000000000000000001")}


def test_a_constant_of_the_query_is_no_argument_even_in_a_recorded_version():
    api = changed("name: dry_run,", "name: key, required: true,")
    text = ruleset("""config: {url: "https://a.example?key={secret('key')}"}""", "POST /depots/{depot}/pickups")
    tool = load(text, api).tools["book"]
    assert isinstance(tool.config["url"], ruleloop.Secret)
    recorded = load(text, api, signatures={"book": tool.signature}).tools["book"]
    assert tool.contract.required == recorded.contract.required == ("depot", "kilos")


def test_a_body_of_alternatives_in_3_1():
    kinds = "[{required: [a], properties: {a: {type: [string, 'null']}}, additionalProperties: false}, {required: [b]}]"
    api = changed("3.0.3", "3.1.0").replace('{$ref: "#/components/schemas/Pickup"}', f"{{oneOf: {kinds}}}", 1)
    contract = load(ruleset(), api).tools["book"].contract
    assert contract.prepare({"depot": "d", "a": None}).theirs == {"depot": "d", "a": None}
    with pytest.raises(ContractError):
        contract.prepare({"depot": "d"})


def test_any_action_can_take_an_operation_that_it_fits():
    class Plugin:
        @ruleloop.hookimpl
        def ruleloop_actions(self):
            return [ruleloop.action(name="wide")(lambda **all: 0), ruleloop.action(name="narrow")(lambda depot: 0)]

    tool = load(ruleset(action="wide"), plugins=[Plugin()]).tools["book"]
    assert ("ids" in tool.contract.parameters, tool.config) == (True, {})
    with pytest.raises(ruleloop.RulesetError, match='no parameter "kilos"'):
        load(ruleset(action="narrow"), plugins=[Plugin()])


BOX = '$ref: "#/components/schemas/Box"}'
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
FAULTS = [
    (ruleset(operation="createPikup"), API, "unknown-operation", 5, 'Did you mean "createPickup"?'),
    (ruleset("config: {method: PUT}"), API, "contradicts-operation", 6, "is a POST"),
    (ruleset("config: {url: 'https://a.example/v1/pickups'}"), API, "contradicts-operation", 6, "/depots/{depot}"),
    (ruleset(), changed("https://{region}.carrier.example", ""), "missing-key", 4, '"url"'),
    (ruleset(), changed("in: header,", "in: header, required: true,"), "missing-key", 4, "X-Trace"),
    (ruleset(), changed("explode: false", "explode: false, required: true"), "unsupported-operation", 4, '"ids"'),
    (ruleset(), changed("application/json:", "text/csv:"), "unsupported-operation", 5, "text/csv"),
    (
        ruleset(),
        changed("Stored:\n      type: object", "Stored:\n      type: array"),
        "unsupported-operation",
        5,
        "object",
    ),
    (ruleset(), changed(BOX, '$ref: "https://a.example/box"}'), "outside-ref", 5, "a.example"),
    (ruleset(), changed(BOX, '$ref: "box.yaml#/Box"}'), "outside-ref", 5, "box.yaml"),
    (ruleset(), changed(BOX, '$ref: "#/Crate"}'), "dangling-ref", 5, "Crate"),
    (ruleset(), changed("openapi: 3.0.3", "swagger: '2.0'"), "bad-openapi", 5, "Swagger"),
    (ruleset(), changed("name: depot, ", ""), "bad-openapi", 5, "createPickup"),
    (ruleset(), changed("type: boolean", "type: bool"), "bad-openapi", 5, "dry_run"),
    (ruleset(), changed("paths:", "paths: ]"), "bad-openapi", 5, "line 3"),
    (ruleset(), API + BOMB, "bad-openapi", 5, "too many"),
    (ruleset(), "[" * 100, "bad-openapi", 5, "too deeply"),
    (ruleset(), '{"a":' * 100_000, "bad-openapi", 5, "cannot be read"),
    (ruleset().replace("api.yaml", "../api.yaml"), API, "outside-folder", 5, "outside"),
]


@pytest.mark.parametrize(("text", "api", "code", "line", "words"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_a_fault_is_one_clear_error(text, api, code, line, words):
    with pytest.raises(ruleloop.RulesetError) as raised:
        load(text, api)
    (error,) = raised.value.diagnostics
    assert (error.code, error.line) == (code, line)
    assert words in f"{error.message} {error.hint}"
