"""Schemas and converters from a function's type hints. The only module that needs pydantic."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, NotRequired, cast, get_type_hints, is_typeddict

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue
from pydantic_core import ErrorDetails, core_schema
from typing_extensions import TypedDict

from ruleloop.actions import ArgumentError, Call, ResultError, plain_result
from ruleloop.diagnostics import Problem, ProblemError, did_you_mean
from ruleloop.errors import ToolError
from ruleloop.secrets import Secret

_MAY_HOLD_DECIMALS = (Decimal, dict, list)
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")


@dataclass(frozen=True, slots=True)
class Hints:
    """What a function's hints say. `call_name` is the parameter that takes the `Call`.

    `exact` names the hinted parameters, if any of them holds a Decimal. All others get floats, as from JSON.
    """

    parameters: JsonSchemaValue
    returns: JsonSchemaValue | None
    call_name: str | None
    exact: frozenset[str]
    convert_arguments: Callable[..., dict[str, Any]]
    config_type: TypeAdapter[Any] | None

    def arguments(self, plain: Mapping[str, Any]) -> dict[str, Any]:
        given = {**plain}
        for name, value in plain.items():
            if isinstance(value, _MAY_HOLD_DECIMALS) and name not in self.exact:
                given[name] = _with_floats(value)
        try:
            # Even a strict model must take a date as JSON spells it.
            return self.convert_arguments(given, strict=False)
        except ValidationError as error:
            raise ArgumentError(f"The action cannot take {_fault(error.errors()[0])}") from None

    def config(self, revealed: Mapping[str, Any]) -> Any:
        try:
            return self.config_type.validate_python({"config": revealed})["config"] if self.config_type else revealed
        except ValidationError as error:
            raise ToolError("bad_config", f"The action cannot take {_fault(error.errors()[0])}") from None

    def check_config(self, config: Mapping[str, Any]) -> None:
        if self.config_type is None:
            return
        try:
            self.config_type.validate_python({"config": config})
        except ValidationError as error:
            known = _property_names(_schema(self.config_type, "validation"))
            # A secret's value is judged when it is read.
            faults = [f for f in error.errors() if f["type"] in _UNKNOWN_KEY or not isinstance(f["input"], Secret)]
            if faults:
                raise ProblemError(*(_config_problem(fault, known) for fault in faults)) from None
        except Exception as error:  # From the type's own checks: pydantic catches only some kinds.
            message = f"The action cannot take this config: {type(error).__name__}: {error}."
            raise ProblemError(Problem("bad-config", message, "Check it against the plugin's manual.")) from error


def read_hints(name: str, function: Callable[..., Any], config_type: type | None) -> Hints:
    try:
        with _standard_typed_dicts():
            return _read(function, config_type)
    except (PydanticUserError, NameError, AttributeError, SyntaxError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        message = f'The type hints of the action "{name}" cannot be used: {cause}'
        raise ProblemError(Problem("bad-action", message, "Ask the plugin's author to mend it.")) from error


def _read(function: Callable[..., Any], config_type: type | None) -> Hints:
    hints = get_type_hints(function, include_extras=True)
    named: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    call_name, takes_any = None, False
    for name, parameter in inspect.signature(function).parameters.items():
        hint = hints.get(name, Any)
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f'"{name}" cannot be passed by name.')
        if parameter.kind is parameter.VAR_KEYWORD:
            takes_any = True
        elif hint in (Call, Call | None):
            call_name = name
        elif isinstance(parameter.default, FieldInfo):
            named[name] = Annotated[hint, parameter.default]
        elif parameter.default is parameter.empty:
            named[name] = hint
        else:
            named[name], defaults[name] = NotRequired[hint], parameter.default

    arguments = _object_of(named, takes_any, function.__module__)
    parameters = _schema(arguments, "validation")
    del parameters["title"]
    for name, default in defaults.items():
        # A default that JSON cannot say is left to Python.
        with suppress(ValueError, ResultError):
            parameters["properties"][name]["default"] = plain_result(_SchemaWriter().encode_default(default))
    returns = _schema(TypeAdapter(hints["return"]), "serialization") if "return" in hints else None
    config = _object_of({"config": config_type}, False, function.__module__) if config_type else None
    exact = frozenset(named if _holds_decimal(arguments.core_schema) else ())
    return Hints(parameters, returns or None, call_name, exact, arguments.validator.validate_python, config)


def _holds_decimal(core: Any) -> bool:
    """Whether a pydantic core schema has a Decimal anywhere."""
    if isinstance(core, dict):
        return core.get("type") == "decimal" or any(map(_holds_decimal, core.values()))
    return isinstance(core, list | tuple) and any(map(_holds_decimal, core))


def _with_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


def _object_of(hints: dict[str, Any], takes_any: bool, module: str) -> TypeAdapter[Any]:
    """Unlike a model, a TypedDict has no attributes for a key such as `json` or `schema` to collide with."""
    typed_dict = cast("Any", TypedDict)("Arguments", hints)
    typed_dict.__module__ = module
    typed_dict.__pydantic_config__ = ConfigDict(extra="allow" if takes_any else "forbid", protected_namespaces=())
    return TypeAdapter(typed_dict)


def _schema(adapter: TypeAdapter[Any], mode: JsonSchemaMode) -> JsonSchemaValue:
    return adapter.json_schema(mode=mode, schema_generator=_SchemaWriter)


class _SchemaWriter(GenerateJsonSchema):
    """To pydantic a Decimal may be text. To a ruleset it is a number."""

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        bounds = {key: float(value) for key, value in schema.items() if isinstance(value, int | float | Decimal)}
        number = {"type": "number"}
        self.update_with_validations(number, bounds, self.ValidationsMapping.numeric)
        return number

    def encode_default(self, dft: Any) -> Any:
        return float(dft) if isinstance(dft, Decimal) else super().encode_default(dft)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@contextmanager
def _standard_typed_dicts() -> Iterator[None]:
    """On 3.11 pydantic refuses `typing.TypedDict`, only because it could not find validators on a base class."""
    if sys.version_info >= (3, 12):
        yield
        return
    from pydantic._internal import _decorators, _generate_schema

    supports, get_bases = _generate_schema._SUPPORTS_TYPEDDICT, _decorators.get_bases
    _generate_schema._SUPPORTS_TYPEDDICT = True
    _decorators.get_bases = lambda tp: () if is_typeddict(tp) else get_bases(tp)
    try:
        yield
    finally:
        _generate_schema._SUPPORTS_TYPEDDICT, _decorators.get_bases = supports, get_bases


def _fault(fault: ErrorDetails) -> str:
    return f'"{".".join(map(str, fault["loc"]))}": {fault["msg"]}.'


def _property_names(schema: JsonSchemaValue) -> list[str]:
    return [name for definition in schema.get("$defs", {}).values() for name in definition.get("properties", ())]


def _config_problem(fault: ErrorDetails, known: list[str]) -> Problem:
    path = fault["loc"][1:]
    if fault["type"] in _UNKNOWN_KEY:
        hint = did_you_mean(str(path[-1]), known, "Remove it.")
        return Problem("unknown-key", f'This action has no setting called "{path[-1]}".', hint, path=path)
    if fault["type"] == "missing":
        message = f'This action needs the setting "{path[-1]}".'
        return Problem("missing-key", message, 'Add it under "config".', path=path[:-1])
    return Problem("bad-config", f"The action cannot take {_fault(fault)}", "Change this setting.", path=path)
