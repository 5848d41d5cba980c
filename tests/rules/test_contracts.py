import json
import socket
from datetime import date
from decimal import Decimal

import pytest

from ruleloop import ProblemError
from ruleloop.rules.contracts import Contract, ContractError

TEXT = {"type": "string"}


def takes(required=(), **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def problems_of(*arguments):
    with pytest.raises(ProblemError) as raised:
        Contract(*arguments)
    return raised.value.problems


def refusal(contract, arguments):
    with pytest.raises(ContractError) as raised:
        contract.prepare(arguments)
    return str(raised.value)


def test_arguments_are_renamed_and_filled_but_never_coerced():
    day = {"type": "string", "format": "date", "default": date(2027, 1, 2)}
    contract = Contract(takes(["zip"], zip=TEXT, title=TEXT, type=day), None, {"postcode": "zip", "day": "type"})
    assert (contract.required, set(contract.parameters)) == (("postcode",), {"postcode", "title", "day"})
    arguments = contract.prepare({"postcode": "10115", "title": "[1, 2]"})
    assert arguments.ours == {"postcode": "10115", "title": "[1, 2]", "day": date(2027, 1, 2)}
    assert arguments.theirs == {"zip": "10115", "title": "[1, 2]", "type": "2027-01-02"}
    assert refusal(contract, {"postcode": 10115}).startswith('The argument "postcode" does not fit: 10115')
    assert refusal(contract, {}) == 'The argument "postcode" is missing.'
    assert "postcode" in refusal(contract, {"postcode": "1", "zip": "2"})
    assert '"day"' in refusal(contract, {"postcode": "1", "day": "2027-02-30"})


def test_two_names_can_swap():
    contract = Contract(takes(["a", "b"], a=TEXT, b={"type": "integer"}), None, {"a": "b", "b": "a"})
    assert contract.parameters["a"].kind == "integer"
    assert contract.prepare({"a": 1, "b": "x"}).theirs == {"b": 1, "a": "x"}


@pytest.mark.parametrize(
    ("mapping", "code", "hint"),
    [
        ({"order": "waybil"}, "unknown-parameter", 'Did you mean "waybill"?'),
        ({"waybill": "order"}, "unknown-parameter", "order: waybill"),
        ({"order": "waybill", "parcel": "waybill"}, "mapping-clash", "Keep one"),
        ({"waybill": "note"}, "mapping-clash", "Map another"),
    ],
)
def test_a_mapping_that_cannot_work_fails_at_load(mapping, code, hint):
    (problem,) = problems_of(takes(["waybill"], waybill=TEXT, note=TEXT), None, mapping)
    assert (problem.code, problem.path) == (code, ("param_mapping", next(iter(mapping))))
    assert hint in problem.hint


@pytest.mark.parametrize("schema", [{}, takes(note=TEXT) | {"additionalProperties": True}])
def test_an_open_schema_takes_any_mapping(schema):
    assert Contract(schema, None, {"a": "b"}).prepare({"a": 1}).theirs == {"b": 1}


def test_a_default_that_does_not_fit_is_left_out_and_one_that_does_is_never_shared():
    contract = Contract(takes(["id"], id=TEXT, note=TEXT | {"default": None}, tags={"default": ["new"]}))
    contract.prepare({"id": "1"}).theirs["tags"].append("changed")
    assert contract.prepare({"id": "1"}).theirs == {"id": "1", "tags": ["new"]}


def test_parameters_are_found_behind_references():
    base = takes(["speed"], speed={"$ref": "#/$defs/speed"})
    schema = {"allOf": [{"$ref": "#/$defs/base"}], "$defs": {"base": base, "speed": {"enum": ["a"], "default": "a"}}}
    contract = Contract(schema)
    assert (contract.required, contract.defaults) == (("speed",), {"speed": "a"})
    assert contract.parameters["speed"].choices == ("a",)


def test_a_schema_may_refer_to_itself():
    contract = Contract(takes(name=TEXT, parent={"$ref": "#"}))
    assert '"parent.parent.name"' in refusal(contract, {"parent": {"parent": {"name": 1}}})


@pytest.mark.parametrize("step", [0.01, Decimal("0.01")])
def test_multiples_are_exact(step):
    contract = Contract(takes(amount={"type": "number", "multipleOf": step}))
    for amount in ("19.99", "0.07", "-4.35", "1070468.14"):
        assert contract.prepare({"amount": Decimal(amount)}).theirs == {"amount": float(amount)}
    assert "multiple" in refusal(contract, {"amount": Decimal("19.991")})


@pytest.mark.parametrize("value", [float("nan"), Decimal("NaN"), [{"a": Decimal("Infinity")}]])
def test_nan_is_never_taken_for_null(value):
    contract = Contract({}, {})
    assert "not a number" in refusal(contract, {"amount": value})
    with pytest.raises(ContractError):
        contract.check_result(value)


def test_a_digit_in_a_pattern_is_an_ascii_digit():
    assert refusal(Contract(takes(code=TEXT | {"pattern": r"^\d$"})), {"code": "１"})


@pytest.mark.parametrize(
    ("schema", "code", "path"),
    [
        ({"requird": ["a"]}, "unknown-keyword", ("requird",)),
        (takes(a={"anyOf": [{"maxLenght": 2}]}), "unknown-keyword", ("properties", "a", "anyOf", 0, "maxLenght")),
        ({"order_id": TEXT}, "unknown-keyword", ("order_id",)),
        ({"$defs": {"unused": {"$ref": "#/$defs/gone"}}}, "dangling-ref", ("$defs", "unused", "$ref")),
        ({"$ref": "#gone"}, "dangling-ref", ("$ref",)),
        (takes(a={"type": "strng"}), "bad-schema", ("properties", "a", "type")),
        (takes(a={"format": "datetime"}), "bad-schema", ("properties", "a", "format")),
        (takes(a={"pattern": "("}), "bad-schema", ("properties", "a", "pattern")),
        (takes(a={"required": True}), "bad-schema", ("properties", "a", "required")),
        (takes(a="string"), "bad-schema", ("properties", "a")),
        ({"type": "array"}, "bad-schema", ("type",)),
    ],
)
def test_slips_in_a_schema_fail_at_load(schema, code, path):
    assert [(problem.code, problem.path) for problem in problems_of(schema)] == [(code, ("parameters", *path))]


def test_a_parameter_written_as_a_keyword_is_sent_to_properties():
    assert '"properties"' in problems_of({"id": "string"})[0].hint


def test_both_schemas_are_reported_at_once():
    problems = problems_of({"requird": []}, {"tpye": "string"})
    assert [(problem.path[0], problem.hint) for problem in problems] == [
        ("parameters", 'Did you mean "required"?'),
        ("returns", 'Did you mean "type"?'),
    ]


def test_notes_and_names_that_look_like_keywords_are_fine():
    noted = TEXT | {"x-unit": {"any": 1}, "nullable": True, "example": {"any": 1}, "format": "int64", "title": "A"}
    contract = Contract(takes(required=[], properties=noted, requird={"default": {"$ref": "gone"}}))
    assert contract.prepare({"properties": None}).theirs == {"properties": None, "requird": {"$ref": "gone"}}


def test_a_schema_reads_no_file_and_no_server(tmp_path):
    (tmp_path / "other.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for address in ((tmp_path / "other.json").as_uri(), f"http://127.0.0.1:{server.getsockname()[1]}/other.json"):
            assert problems_of({"$ref": address})[0].code == "outside-ref"
            assert problems_of({"$schema": address})
            assert problems_of({"$ref": "#/x-hidden", "x-hidden": {"$ref": address}})
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_message_quotes_little():
    contract = Contract(takes(a={"anyOf": [{"maxLength": 3}, {"type": "null"}]}) | {"additionalProperties": False})
    assert "longer than 3" in refusal(contract, {"a": "x" * 9999})
    assert all(len(refusal(contract, arguments)) < 300 for arguments in ({"a": "x" * 9999}, {"x" * 9999: 1}))


def test_results_are_checked():
    contract = Contract({}, takes(["at"], at={"type": "string", "format": "date-time"}))
    assert contract.returns.keys["at"].kind == "datetime"
    contract.check_result({"at": "2027-01-02T03:04:05"})
    for result in ({}, {"at": "soon"}, {"at": "\ud800"}, None):
        with pytest.raises(ContractError, match="The result"):
            contract.check_result(result)


def broken_copies(schema, arguments):
    for name, value in arguments.items():
        declared = schema["properties"][name]
        if name in schema["required"] and "default" not in declared:
            yield {other: arguments[other] for other in arguments if other != name}
        if "type" in declared:
            yield arguments | {name: 7 if declared["type"] == "string" else str(value)}
        if "enum" in declared:
            yield arguments | {name: "none of these"}


def test_real_calls_pass_and_broken_copies_do_not(data):
    lines = (data / "bfcl/calls.jsonl").read_text(encoding="utf-8").splitlines()
    passed = refused = 0
    for case in (json.loads(line, parse_float=Decimal) for line in lines):
        contract, arguments = Contract(case["schema"]), case["arguments"]
        if case["valid"]:
            passed += contract.prepare(arguments).ours.items() >= arguments.items()
        for broken in broken_copies(case["schema"], arguments) if case["valid"] else [arguments]:
            refused += bool(refusal(contract, broken))
    assert passed == 255
    assert refused > 900
