"""Reads what a caller says about the fields: dotted or nested, fitted to their types, with defaults beneath."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any

from ruleloop.language import ANY, NUMBER, STRING, Misfit, Scope, Type, fitter, show, type_at
from ruleloop.language.fitting import Fitter
from ruleloop.language.values import composed
from ruleloop.rules.slips import slip_finder

Reader = Callable[[Any, tzinfo], dict[str, Any]]

# A tree of the keys that will be read. None stands for everything from there down.
_Wanted = dict[str, "_Wanted"] | None

_RESERVED = ("message", "task")
_REMEMBERED_STRAYS = 4096
_LONG_KEY = 100
_FEW_KEYS = 64


@dataclass(frozen=True, eq=False)
class FactReader:
    """`defaults` and `constants` go by dotted name. A constant's value is its default."""

    types: Scope
    defaults: Mapping[str, Any]
    constants: frozenset[str]
    _floats: frozenset[str] = frozenset()

    def read(self, raw: Mapping[str, Any], zone: tzinfo) -> dict[str, Any]:
        """The declared names among the caller's keys, spelt as they came, with their fitted values. Raises Misfit."""
        facts, given = self._read_everything(raw, zone), {}
        for key in raw:
            if key in self.types:
                given[key] = facts.get(key)
            elif isinstance(key, str) and type_at(self.types, name := composed(key)):
                given[name] = _value_at(facts, name)
        return given

    def complete(self, name: str, value: Any) -> Any:
        """A top-level name's value, which may be None, with its defaults laid beneath it and its constants on top."""
        if name not in self._defaults:
            return value
        value = _laid_over(self._defaults[name], value)
        return _laid_over(value, self._constants[name]) if name in self._constants else value

    def source(self, raw: Mapping[str, Any], name: str) -> str | None:
        """Who set a field, where these are all the facts that there are."""
        if name not in self.constants and _is_given(raw, name):
            return "caller"
        return None if _value_at(self._defaults, name) is None else "config"

    def reader_of(self, reads: Iterable[str], floats: frozenset[str] = frozenset()) -> Reader:
        """A function from a caller's facts to complete, nested ones. It raises Misfit.

        Lists, and objects without declared keys, are fitted only as far as these dotted names lead into them.
        The number fields named in `floats` keep a float as it is.
        """
        reader = replace(self, _floats=floats)._reader
        return reader("", Type("object", keys=self.types), _wanted(reads), self._defaults)

    @cached_property
    def _read_everything(self) -> Reader:
        return self._reader("", Type("object", keys=self.types), None, {})

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return _nested(self.defaults)

    @cached_property
    def _constants(self) -> dict[str, Any]:
        return _nested({name: value for name, value in self.defaults.items() if name in self.constants})

    def _reader(self, path: str, type_: Type, wanted: _Wanted, defaults: Mapping[str, Any]) -> Reader:
        fitters = {
            key: self._fitter(
                _under(path, key), type_.key(key) or ANY, wanted and wanted.get(key, {}), defaults.get(key)
            )
            for key in (*type_.keys, *(wanted or ()))
        }
        settable = [
            name
            for name in _descendants(type_)
            if _under(path, name) not in self.constants and _under(path, name).partition(".")[0] not in _RESERVED
        ]
        keeps_others = wanted is None and type_.open
        texts = frozenset(k for k, of in type_.keys.items() if of == STRING and _under(path, k) not in self.constants)
        reader = _ObjectReader(path, type_, fitters, dict(defaults), slip_finder(settable), keeps_others, texts)
        return reader.read if type_.keys else reader.pick

    def _fitter(self, path: str, type_: Type, wanted: _Wanted, default: Any) -> Fitter:
        if path in self.constants:
            return _constant_fitter(path, type_, self.defaults.get(path))
        if type_.kind == "object" and (type_.keys or wanted):
            return self._reader(path, type_, wanted, default or {})
        if type_.kind == "any" and wanted:
            whole, parts = fitter(ANY, path), self._reader(path, Type("object", open=True), wanted, default or {})
            return lambda value, zone: (parts if isinstance(value, Mapping) else whole)(value, zone)
        fit = fitter(type_, path)
        if type_ == NUMBER and path in self._floats:
            return lambda value, zone: value if type(value) is float and 1e-18 < abs(value) < 1e18 else fit(value, zone)
        if wanted is not None and type_.kind in ("array", "object", "any"):
            return lambda value, zone: None if isinstance(value, (list, tuple, Mapping)) else fit(value, zone)
        return (lambda value, zone: _laid_over(default, fit(value, zone))) if isinstance(default, dict) else fit


def _value_at(facts: Any, name: str) -> Any:
    """The value under a dotted name, whether the keys on the way there are dotted or nested."""
    if type(facts) is not dict and not isinstance(facts, Mapping):
        return None
    value, end = facts.get(name), len(name)
    while value is None and (end := name.rfind(".", 0, end)) > 0:
        value = _value_at(facts.get(name[:end]), name[end + 1 :])
    return value


def _is_given(raw: Mapping[str, Any], name: str) -> bool:
    value = _value_at(raw, name)
    if value is None:
        return any(isinstance(key, str) and key.startswith(f"{name}.") for key in raw)
    return not isinstance(value, str) or bool(value.strip())


@dataclass(frozen=True, slots=True)
class _ObjectReader:
    """Reads one level of the facts. `harmless` remembers the undeclared keys that are nothing like a field.

    `texts` are the keys under which ASCII text needs no fitting.
    """

    path: str
    type: Type
    fitters: Mapping[str, Fitter]
    defaults: dict[str, Any]
    slips_for: Callable[[str], tuple[str, ...]]
    keeps_others: bool
    texts: frozenset[str]
    harmless: set[Any] = field(default_factory=set)

    def read(self, raw: Any, zone: tzinfo) -> Any:
        if type(raw) is not dict and not isinstance(raw, Mapping):
            if not self.path:
                raise Misfit("facts", "must be an object, with the fields' names as its keys.")
            return fitter(self.type, self.path)(raw, zone)
        facts, fitters, texts = self.defaults.copy(), self.fitters, self.texts
        for key, value in raw.items():
            if key in texts and type(value) is str and value.isascii():
                facts[key] = value
            elif key in fitters:
                if (value := fitters[key](value, zone)) is not None:
                    facts[key] = value
            elif key not in self.harmless:
                return self._read_untidy(raw, zone)
        return facts

    def pick(self, raw: Any, zone: tzinfo) -> Any:
        """For an object that declares no keys: none can be a slip, so a long one need not be gone through."""
        if type(raw) is dict and len(raw) > _FEW_KEYS:
            raw = {key: raw.get(key) for key in self.fitters}
        return self.read(raw, zone)

    def _read_untidy(self, raw: Mapping[Any, Any], zone: tzinfo) -> Any:
        """Nest the dotted keys, and make sure that no other is a slip."""
        declared: dict[str, Any] = {}
        others = {}
        for key, value in raw.items():
            head, _, rest = composed(key).partition(".") if isinstance(key, str) else ("", "", "")
            if head in self.fitters and (not rest or (self.type.key(head) or ANY).kind in ("object", "any")):
                declared[head] = _pooled(_under(self.path, head), declared.get(head), {rest: value} if rest else value)
            else:
                self._check_stray(str(key), raw)
                others[key] = value
        facts = self.read(declared, zone)
        return fitter(ANY, self.path)(others, zone) | facts if self.keeps_others else facts

    def _check_stray(self, key: str, raw: Mapping[Any, Any]) -> None:
        meant = self.slips_for(key)
        for name in meant:
            if name not in raw and not _is_given(raw, name):
                complaint = f'is not a field. Did you mean "{_under(self.path, name)}", which is absent?'
                raise Misfit(_under(self.path, key), complaint)
        if not meant and not self.keeps_others and len(self.harmless) < _REMEMBERED_STRAYS and len(key) < _LONG_KEY:
            self.harmless.add(key)


def _under(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _pooled(path: str, one: Any, other: Any) -> Any:
    """What two of a caller's keys say about one field."""
    if one is None or other is None:
        return other if one is None else one
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return {**one, **{key: _pooled(f"{path}.{key}", one.get(key), value) for key, value in other.items()}}
    if one != other:
        raise Misfit(path, "is given twice, with different values.")
    return one


def _constant_fitter(path: str, type_: Type, constant: Any) -> Fitter:
    fit = fitter(type_, path)

    def refuse_another(value: Any, zone: tzinfo) -> Any:
        if fit(value, zone) not in (None, constant):
            raise Misfit(path, f"is always {show(constant)} in this ruleset, and cannot be set.", "cannot be set.")
        return constant

    return refuse_another


def _descendants(type_: Type) -> Iterable[str]:
    for key, key_type in type_.keys.items():
        yield key
        yield from (f"{key}.{name}" for name in _descendants(key_type))


def _wanted(reads: Iterable[str]) -> _Wanted:
    by_key: dict[str, list[str]] = {}
    for name in reads:
        key, _, rest = name.partition(".")
        by_key.setdefault(key, []).append(rest)
    return {key: None if "" in rests else _wanted(rests) for key, rests in by_key.items()}


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in sorted(values.items()):
        root, *keys = name.split(".")
        for key in reversed(keys):
            value = {key: value}
        nested[root] = _laid_over(nested.get(root), value)
    return nested


def _laid_over(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, Mapping):
        return {**over, **{key: _laid_over(value, over.get(key)) for key, value in under.items()}}
    return under if over is None else over
