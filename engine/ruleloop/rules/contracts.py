"""What a tool takes and returns, under our names and the API's. jsonschema-rs alone judges a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from math import isfinite
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct

from ruleloop.diagnostics import Problem, ProblemError, did_you_mean
from ruleloop.errors import RuleloopError
from ruleloop.language import ANY, Misfit, Type, fit, fitter, show, to_plain, type_from_schema
from ruleloop.rules.schemas import VALUE, Schema, compile_schema, joined

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

T = TypeVar("T")

_BRANCHES = ("allOf", "anyOf", "oneOf", "then", "else")
_CLOSERS = ("additionalProperties", "unevaluatedProperties")
_PLAIN = frozenset({str, int, bool, type(None)})
_CAUSE_CHARACTERS = 240


class ContractError(RuleloopError):
    """A call's arguments, or its result, do not fit the tool's contract."""


class Arguments(Struct, frozen=True):
    """`ours` holds engine values under our names. `theirs` is the JSON that the action gets.

    A number in `theirs` stays a Decimal only if a float would lose some of its digits.
    """

    ours: dict[str, Any]
    theirs: dict[str, Any]


class Contract:
    """`parameters`, `required` and `defaults` go by our names.

    `open` says that the schema allows other names. One that lists its parameters and is silent on others does, yet
    such a name in a ruleset is surely a slip: `invites_others` is then false.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        returns: Mapping[str, Any] | None = None,
        mapping: Mapping[str, str] | None = None,
    ) -> None:
        self.mapping = dict(mapping or {})
        self._ours = {theirs: ours for ours, theirs in self.mapping.items()}
        problems: list[Problem] = []
        takes = _attempt(problems, self._read_parameters, parameters)
        gives = None if returns is None else _attempt(problems, _compile_returns, returns)
        if problems or takes is None:
            raise ProblemError(*problems)
        self._takes = takes
        self._gives = gives[1] if gives else None
        self.returns = type_from_schema(gives[0]) if gives else ANY
        self.fit_result = fitter(self.returns, "result")

    def prepare(self, arguments: Mapping[str, Any]) -> Arguments:
        """Fill defaults, rename and validate. Nothing is coerced."""
        ours = {**self.defaults, **arguments}
        theirs = {}
        for name, value in ours.items():
            if name in self._ours and name not in self.mapping:
                raise ContractError(f'The argument "{name}" must be passed as "{self._ours[name]}".')
            if type(value) not in _PLAIN:
                _refuse_nan(value, name)
                value = _as_json(value)
            theirs[self.mapping.get(name, name)] = value
        _judge(self._takes, theirs, self._argument_called)
        return Arguments(ours, theirs)

    def check_result(self, plain: Any) -> None:
        if self._gives is not None:
            if type(plain) not in _PLAIN:
                _refuse_nan(plain, "result")
            _judge(self._gives, plain, _result_called)

    def _argument_called(self, path: list[str]) -> str:
        return f"The argument {show('.'.join([self._ours.get(path[0], path[0]), *path[1:]]))}" if path else "The call"

    def _read_parameters(self, written: Mapping[str, Any]) -> Validator:
        schema, validator = compile_schema(written, "parameters")
        if "object" not in schema.get("type", "object"):
            message = "A tool's parameters must be an object."
            hint = 'Write "type: object", and list them under "properties".'
            raise ProblemError(Problem("bad-schema", message, hint, path=("parameters", "type")))

        parts, branches = joined(schema, schema), joined(schema, schema, _BRANCHES)
        required = [name for part in parts for name in part.get("required", ())]
        listed = [name for part in branches for name in part.get("properties", ())]
        declared: dict[str, Any] = {name: {} for name in (*listed, *required)}
        for part in reversed(parts):
            declared.update(part.get("properties", {}))

        others = [part[key] is not False for part in parts for key in _CLOSERS if key in part]
        patterned = any(part.get("patternProperties") for part in branches)
        self.open = patterned or all(others)
        self.invites_others = self.open and (patterned or bool(others) or not listed)
        if problems := list(self._mapping_problems(declared, required)):
            raise ProblemError(*problems)

        self.required = tuple(dict.fromkeys(self._ours.get(name, name) for name in required))
        self.parameters: dict[str, Type] = dict.fromkeys(self.mapping, ANY)
        self.defaults: dict[str, Any] = {}
        types = type_from_schema(schema).keys
        for theirs, part in declared.items():
            if theirs in self.mapping and theirs not in self._ours:
                continue  # Its name now stands for another parameter.
            name = self._ours.get(theirs, theirs)
            self.parameters[name] = types.get(theirs, ANY)
            for default in _fitting_default(theirs, joined(part, schema), validator):
                with suppress(Misfit):
                    self.defaults[name] = fit(default, self.parameters[name], ZoneInfo("UTC"))
        return validator

    def _mapping_problems(self, declared: Schema, required: list[str]) -> Iterator[Problem]:
        for ours, theirs in self.mapping.items():
            path = ("param_mapping", ours)
            if theirs not in declared and not self.invites_others:
                hint = did_you_mean(theirs, declared, f"Its parameters are: {', '.join(declared) or 'none'}.")
                if ours in declared:
                    hint = f'Our name goes first, then the API\'s: write "{theirs}: {ours}".'
                yield Problem("unknown-parameter", f'This tool has no parameter called "{theirs}".', hint, path=path)
            elif self._ours[theirs] != ours:
                message = f'"{ours}" and "{self._ours[theirs]}" are both mapped to "{theirs}".'
                yield Problem("mapping-clash", message, "Keep one of them.", path=path)
            elif ours in required and ours not in self._ours:
                message = f'"{ours}" is mapped to "{theirs}", so nothing can fill the tool\'s own "{ours}".'
                yield Problem("mapping-clash", message, f'Map another name to "{ours}".', path=path)


def _attempt(problems: list[Problem], read: Callable[[Mapping[str, Any]], T], schema: Mapping[str, Any]) -> T | None:
    try:
        return read(schema)
    except ProblemError as error:
        problems.extend(error.problems)
        return None


def _compile_returns(written: Mapping[str, Any]) -> tuple[Schema, Validator]:
    return compile_schema(written, "returns", {"date-time": _is_datetime})


def _is_datetime(text: str) -> bool:
    """A result's time may lack the offset that RFC 3339 wants: it is then read in the ruleset's zone."""
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return ":" in text


def _fitting_default(name: str, parts: list[Schema], validator: Validator) -> list[Any]:
    """The parameter's default, unless it has none or its own schema refuses it, as many do with `default: null`."""
    return [
        default
        for default in [part["default"] for part in parts if "default" in part][:1]
        if not any(error.instance_path for error in validator.iter_errors({name: default}))
    ]


def _as_json(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    plain = to_plain(value)
    return value if isinstance(value, Decimal) and Decimal(repr(plain)) != value else plain


def _refuse_nan(value: Any, name: str) -> None:
    """jsonschema-rs would take NaN and infinity for null."""
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) not in _PLAIN:
                _refuse_nan(item, name)
    elif (isinstance(value, float) and not isfinite(value)) or (isinstance(value, Decimal) and not value.is_finite()):
        raise ContractError(f'"{name}" holds {value}, which is not a number.')


def _result_called(path: list[str]) -> str:
    return f"The result's {show('.'.join(path))}" if path else "The result"


def _judge(validator: Validator, value: Any, called: Callable[[list[str]], str]) -> None:
    try:
        if validator.is_valid(value):
            return
        error = next(validator.iter_errors(value))
    except ValueError:
        raise ContractError(f"{called([])} holds something that cannot be written as JSON.") from None
    raise ContractError(_explain(error, called))


def _explain(error: ValidationError, called: Callable[[list[str]], str]) -> str:
    path = list(map(str, error.instance_path))
    details = error.kind.as_dict()
    match error.kind.name:
        case "required":
            return f"{called([*path, details['property']])} is missing."
        case "additionalProperties" | "unevaluatedProperties":
            return f"{called([*path, details['unexpected'][0]])} is not expected."
        case "anyOf":
            # An optional value is "this or null", and the fault worth telling is in "this".
            faults = [first for first, *_ in details["context"] if first.kind.as_dict().get("types") != ["null"]]
            if len(faults) == 1:
                return _explain(faults[0], called)
    cause = error.message.replace(VALUE, "it" if isinstance(error.instance, dict | list) else show(error.instance))
    clipped = cause if len(cause) <= _CAUSE_CHARACTERS else f"{cause[:_CAUSE_CHARACTERS]}…"
    return f"{called(path)} does not fit: {clipped}."
