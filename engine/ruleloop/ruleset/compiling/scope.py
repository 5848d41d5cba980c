"""The type of every name that a condition may read.

A name written by `into` or `as` takes its type from a tool, a table or a template, which may itself read other such
names, in any order. So the scope works a type out when it is first asked for. That compiles each table exactly once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

from ruleloop.language import ANY, INTEGER, STRING, Type, common_type
from ruleloop.ruleset.compiling.context import Context
from ruleloop.ruleset.compiling.names import root_of

# Results that wait on each other more deeply than this are read untyped, to stay within Python's stack.
_DEEPEST_WAIT = 12


@dataclass(eq=False)
class Source:
    """Something whose result is written to a name. `type` is None until it has been inferred."""

    infer: Callable[[], Type]
    type: Type | None = None


class InferredScope(Mapping[str, Type]):
    """Declare every field and source first, then read."""

    def __init__(self) -> None:
        self._declared: dict[str, Type] = {}
        self._sources: dict[str, dict[str, list[Source]]] = {}
        self._settled: dict[str, Type] = {}
        self._waiting: set[Source] = set()

    @property
    def results(self) -> frozenset[str]:
        return frozenset(root for root, sources in self._sources.items() if sources)

    def declare(self, name: str, type_: Type) -> None:
        root = root_of(name)
        self._declared[root] = _overlay(self._declared.get(root), _nested(name, type_))
        self._sources.setdefault(root, defaultdict(list))

    def add_source(self, name: str, source: Source) -> None:
        self._sources.setdefault(root_of(name), defaultdict(list))[name].append(source)

    def type_of(self, source: Source) -> Type:
        """What reads its own result, even by way of others, reads it untyped."""
        if source.type is None and source not in self._waiting and len(self._waiting) < _DEEPEST_WAIT:
            self._waiting.add(source)
            source.type = source.infer()
            self._waiting.remove(source)
        return source.type or ANY

    def __getitem__(self, root: str) -> Type:
        if root in self._settled:
            return self._settled[root]
        written = None
        for name, sources in sorted(self._sources[root].items()):
            written = _overlay(written, _nested(name, common_type([self.type_of(source) for source in sources])))
        declared = self._declared.get(root)
        type_ = (written or ANY) if declared is None else _overlay(written, declared)
        if all(source.type for sources in self._sources[root].values() for source in sources):
            self._settled[root] = type_
        return type_

    def __contains__(self, root: object) -> bool:
        return root in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)


def reserved_types(context: Context) -> dict[str, Type]:
    def one_of(*choices: str) -> Type:
        return replace(STRING, choices=choices)

    return {
        **dict.fromkeys(("message.text", "message.user", "message.session"), STRING),
        "message.tags": Type("array", items=one_of(*context.names("filters"))),
        "message.language": one_of("en", "zh"),
        **dict.fromkeys(("task.text", "task.reason", "task.error"), STRING),
        "task.step": INTEGER,
        "task.route": one_of(*context.names("routes")),
    }


def object_of(keys: Mapping[str, Type], *, open: bool = False) -> Type:
    return Type("object", keys=MappingProxyType(dict(keys)), open=open)


def _nested(name: str, type_: Type) -> Type:
    """The type of a dotted name's first part."""
    for key in reversed(name.split(".")[1:]):
        type_ = object_of({key: type_})
    return type_


def _overlay(under: Type | None, over: Type) -> Type:
    """Objects pool their keys. In all else, `over` wins."""
    if under is None or over.kind != "object":
        return over
    keys = {key: _overlay(under.keys.get(key), type_) for key, type_ in over.keys.items()}
    return object_of({**under.keys, **keys}, open=over.open or under.open or under.kind == "any")
