"""The steps of a route, compiled. Durations are in seconds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ruleloop.diagnostics import Place
from ruleloop.language import Expression, Template

Status = Literal["resolved", "waiting", "escalated", "blocked", "cancelled"]
Block: TypeAlias = tuple["Step", ...]

MEMORY = "memory"
WITHHELD_FOR = ("stale", "conflict", "blocked")


@dataclass(frozen=True, slots=True)
class Wording:
    """Something to say, by language. The first entry serves any language that has none of its own."""

    templates: Mapping[str, Template]

    def in_language(self, language: str) -> Template:
        return self.templates.get(language) or next(iter(self.templates.values()))


@dataclass(frozen=True, kw_only=True)
class Step:
    """`source` is the step as written, without its nested steps: enough to tell it from its neighbours."""

    place: Place
    source: str

    @property
    def blocks(self) -> dict[str, Block]:
        """The steps nested in this one, by their key."""
        nested = {key: getattr(self, key, ()) for key in ("then", "otherwise", "do", "on_error")}
        return {key: block for key, block in nested.items() if block}


@dataclass(frozen=True, kw_only=True)
class Reply(Step):
    text: Wording


@dataclass(frozen=True, kw_only=True)
class Ask(Step):
    field: str


@dataclass(frozen=True, kw_only=True)
class Confirm(Step):
    question: Wording
    otherwise: Block = ()


@dataclass(frozen=True, kw_only=True)
class Call(Step):
    tool: str
    arguments: Mapping[str, Template] = field(default_factory=dict)
    into: str | None = None
    on_error: Block = ()


@dataclass(frozen=True, kw_only=True)
class Decide(Step):
    table: str
    into: str


@dataclass(frozen=True, kw_only=True)
class Set(Step):
    values: Mapping[str, Template]


@dataclass(frozen=True, kw_only=True)
class Forget(Step):
    field: str


@dataclass(frozen=True, kw_only=True)
class If(Step):
    condition: Expression
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True, kw_only=True)
class While(Step):
    condition: Expression
    do: Block


@dataclass(frozen=True, kw_only=True)
class ForEach(Step):
    items: Template
    name: str
    do: Block
    parallel: int | None = None
    collect: Template | None = None
    into: str | None = None
    on_error: Block = ()


@dataclass(frozen=True, kw_only=True)
class Run(Step):
    routes: tuple[str, ...]
    pick: Literal["least_busy", "in_turn"] = "in_turn"
    values: Mapping[str, Template] = field(default_factory=dict)
    collect: Template | None = None
    into: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reroute(Step):
    pass


@dataclass(frozen=True, kw_only=True)
class Wait(Step):
    seconds: float


@dataclass(frozen=True, kw_only=True)
class WaitFor(Step):
    event: str
    timeout: float | None = None
    into: str | None = None
    otherwise: Block = ()


@dataclass(frozen=True, kw_only=True)
class Search(Step):
    """`documents` is their name, or `MEMORY`. `on_error` runs their `alert` route."""

    documents: str
    into: str
    query: Template | None = None
    during: Template | None = None
    on_error: Block = ()


@dataclass(frozen=True, kw_only=True)
class Generate(Step):
    """It `fills` fields, or else writes a reply. There is no `model` if the ruleset has none that can write."""

    instructions: Wording
    model: str | None
    fills: tuple[str, ...] = ()
    otherwise: Block = ()


@dataclass(frozen=True, kw_only=True)
class Agent(Step):
    instructions: Wording
    model: str | None
    tools: tuple[str, ...] = ()
    routes: tuple[str, ...] = ()
    otherwise: Block = ()


@dataclass(frozen=True, kw_only=True)
class End(Step):
    status: Status


def walk(block: Block) -> Iterator[Step]:
    """Every step of a block, however deeply nested, in the order written."""
    for step in block:
        yield step
        for nested in step.blocks.values():
            yield from walk(nested)
