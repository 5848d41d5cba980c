"""A compiled ruleset: checked, immutable and safe to share. Durations are in seconds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from ruleloop import limits
from ruleloop.actions import Action, Signature
from ruleloop.diagnostics import Place, did_you_mean
from ruleloop.enrichers import Enricher
from ruleloop.errors import MessageError, RuleloopError
from ruleloop.files import Files
from ruleloop.language import Expression, Template, Type
from ruleloop.models import ChatModel, EmbeddingModel, Encoder
from ruleloop.registry import Registry
from ruleloop.routers import Router, RouteSummary
from ruleloop.rules.contracts import Contract
from ruleloop.rules.desks import Desk, desk_for
from ruleloop.rules.entities import Entities
from ruleloop.rules.facts import FactReader
from ruleloop.rules.filters import FilterSet, Scan
from ruleloop.rules.tables import Decision, Table
from ruleloop.ruleset.phrases import Phrases
from ruleloop.ruleset.steps import Block, Call, Wording
from ruleloop.secrets import reveal
from ruleloop.text import Pattern

Keep = Literal["turn", "task", "session", "user"]


@dataclass(frozen=True, kw_only=True)
class Memory:
    """How a field is kept for a user. If it `asks`, what the user said needs a yes, to `confirm` or to a phrase."""

    asks: bool = True
    confirm: Wording | None = None
    expires: float | None = None
    min_confidence: float = 0.0
    per: str | None = None


@dataclass(frozen=True, kw_only=True)
class Field:
    """One entry of `fields`. A constant keeps its `value` in `default`. The keys of one object share a `keep`."""

    name: str
    place: Place
    type: Type
    default: Any = None
    constant: bool = False
    ask: Wording | None = None
    extract: Pattern | None = None
    entity: str | None = None
    keep: Keep = "task"
    memory: Memory | None = None
    choose: Template | None = None
    show: Template | None = None
    visible_to: tuple[str, ...] | None = None
    mask: bool = False
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class Requirement:
    place: Place
    condition: Expression
    otherwise: Wording | None = None


@dataclass(frozen=True, kw_only=True)
class Trip:
    """When a breaker opens, and for how long."""

    threshold: int
    within: float
    cooldown: float


@dataclass(frozen=True, kw_only=True)
class Tool:
    """`action` is None where only a recorded `signature` stands in for the plugin.

    `parameters` is the contract's schema, under the action's names. Paths in `files` start from the folder of the
    file that declares the tool.
    """

    name: str
    place: Place
    action_name: str
    action: Action | None
    signature: Signature
    config: Mapping[str, Any]
    files: Files
    contract: Contract
    parameters: Mapping[str, Any]
    description: str = ""
    pinned: Mapping[str, Template]
    before: tuple[Call, ...] = ()
    requires: tuple[Requirement, ...] = ()
    confirm: Wording | None = None
    states_confirm: bool = False
    into: str | None = None
    repeatable: bool = False
    retry: int = 0
    cache: float | None = None
    timeout: float | None = None
    errors: Mapping[str, str]
    fails_when: Expression | None = None
    breaker: Trip | None = None
    fallback: str | None = None
    queue: str | None = None


@dataclass(frozen=True, kw_only=True)
class Model:
    """One entry of `models`. Nothing is `provided` where the plugin is absent, and it then passes for any kind."""

    name: str
    provider: str
    model: str
    config: Mapping[str, Any]
    provided: ChatModel | EmbeddingModel | None
    remote: bool
    budget: int = 8000
    max_tokens: int | None = None

    @property
    def can_chat(self) -> bool:
        return self.provided is None or isinstance(self.provided, ChatModel)

    @property
    def can_embed(self) -> bool:
        return self.provided is None or isinstance(self.provided, EmbeddingModel)

    def encoder(self) -> Encoder:
        """The first call may block, to load or download the model."""
        return self._encoder

    @cached_property
    def _encoder(self) -> Encoder:
        if not isinstance(self.provided, EmbeddingModel):
            raise RuleloopError(f'The model "{self.name}" cannot give embeddings here.')
        return self.provided.encoder(reveal(self.config).config)


@dataclass(frozen=True, kw_only=True)
class Judge:
    """A filter that a model applies. One that does not block only tags."""

    name: str
    model: str
    intent: str
    scans: tuple[str, ...]
    blocks: bool


@dataclass(frozen=True)
class History:
    turns: int = 5
    summary: str | None = None


@dataclass(frozen=True, kw_only=True)
class Documents:
    """One entry of `documents`. `config` is for the plugin that searches, and `fallbacks` are tried in turn."""

    name: str
    place: Place
    files: Files
    config: Mapping[str, Any]
    extract: Mapping[str, Pattern]
    max_age: float | None = None
    requires: tuple[Expression, ...] = ()
    fallbacks: tuple[str, ...] = ()
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class Route:
    name: str
    place: Place
    summary: RouteSummary
    when: Expression | None = None
    priority: int = 0
    interrupt: bool = False
    do: Block


@dataclass(frozen=True, kw_only=True)
class Routing:
    chain: tuple[tuple[str, Router], ...]
    fallback: str | None = None
    on_escalate: str | None = None
    notify: str | None = None


@dataclass(frozen=True, kw_only=True)
class Breaker:
    """`count` is `messages`, `blocked`, `tool_error` or a filter's name. `route` goes with `then: run`."""

    name: str
    place: Place
    count: str
    per: Literal["session", "user", "address", "all"]
    trip: Trip
    then: Literal["clear_history", "rules_only", "block", "run"]
    route: str | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_steps: int = 50
    no_progress: int = 3
    max_tokens: int | None = None
    step_timeout: float = 30.0
    task_timeout: float = 300.0
    idle: float = 900.0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Ruleset:
    """What `ruleloop.load` returns.

    `sources` holds the bytes of every file that was compiled, by its path from `folder`, with the main file first.
    `types` holds every top-level name that a condition may read, and `results` those that an `into` or `as` writes.
    """

    name: str
    digest: str
    folder: Path
    sources: Mapping[str, bytes]
    plugins: Registry
    zone: ZoneInfo
    fields: Mapping[str, Field]
    types: Mapping[str, Type]
    results: frozenset[str]
    masked: frozenset[str]
    facts: FactReader
    input_filters: FilterSet
    output_filters: FilterSet
    result_filters: FilterSet
    block_replies: Mapping[str, Wording]
    tables: Mapping[str, Table]
    tools: Mapping[str, Tool]
    documents: Mapping[str, Documents]
    recall: float | None
    recall_model: str | None
    entities: Mapping[str, Entities]
    enrichers: Mapping[str, Enricher]
    models: Mapping[str, Model]
    judges: tuple[Judge, ...]
    history: History
    routes: Mapping[str, Route]
    routing: Routing
    breakers: tuple[Breaker, ...]
    limits: Limits
    phrases: Phrases

    def decide(
        self, table: str, facts: Mapping[str, Any], *, now: datetime | str | None = None, explain: bool = False
    ) -> Decision:
        """Consult a table. With `explain`, the decision says why each rule did or did not fire.

        Keys may be dotted or nested. Facts that do not fit their fields give a decision whose status is `error`.
        """
        try:
            desk = self._desks[table]
        except KeyError:
            hint = did_you_mean(str(table), self.tables, f"It has: {', '.join(self.tables) or 'none'}.")
            raise MessageError(f'This ruleset has no table called "{table}". {hint}') from None
        return desk(facts, now, explain)

    def scan(self, text: str) -> Scan:
        """Run the input filters over a text."""
        if not isinstance(text, str):
            raise MessageError(f"Only text can be scanned, and this is {type(text).__name__}.")
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise MessageError(f"The text is longer than {limits.MESSAGE_CHARACTERS:,} characters.")
        return self.input_filters.scan(text)

    @cached_property
    def _desks(self) -> dict[str, Desk]:
        return {name: desk_for(table, self.facts, self.masked) for name, table in self.tables.items()}
