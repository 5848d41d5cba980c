"""What a model plugin provides: chat, embeddings, or both. Whatever a model raises, the rules carry on without it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ruleloop.files import Files


@dataclass(frozen=True, slots=True)
class ToolOffer:
    """A tool as a model sees it. `name` matches `[A-Za-z0-9_-]{1,64}`."""

    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ToolChoice:
    """A call that a model wants. `arguments` is its JSON text, just as it came, whole or not."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class ChatMessage:
    """A `tool` message `answers` the choice with that id."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    choices: tuple[ToolChoice, ...] = ()
    answers: str | None = None


@dataclass(frozen=True, slots=True)
class Prompt:
    """With a `schema`, the answer must be JSON that fits it."""

    messages: tuple[ChatMessage, ...]
    tools: tuple[ToolOffer, ...] = ()
    schema: Mapping[str, Any] | None = None
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    text: str = ""
    choices: tuple[ToolChoice, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0


class Chat(Protocol):
    async def complete(self, prompt: Prompt, on_text: Callable[[str], None] | None = None) -> Completion:
        """Answer once, with no retry. `on_text` hears the text piece by piece. The engine sets the time limit."""


class Encoder(Protocol):
    """Safe to share between threads."""

    @property
    def identity(self) -> str:
        """Differs whenever the vectors would: caches are keyed by it."""

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each text. This blocks."""

    def can_read(self, text: str) -> bool:
        """False where the text is mostly tokens that the model does not know."""


@runtime_checkable
class ChatModel(Protocol):
    def chat(self, config: Mapping[str, Any]) -> AbstractAsyncContextManager[Chat]:
        """A client for an Agent's life. `config` has its secrets filled in."""


@runtime_checkable
class EmbeddingModel(Protocol):
    def encoder(self, config: Mapping[str, Any]) -> Encoder:
        """Load or connect, which may block. `config` has its secrets filled in."""


class ModelProvider(Protocol):
    """What `ruleloop_models` returns: usually a class. Tests, replays and diffs never use a `remote` model."""

    @property
    def name(self) -> str: ...

    @property
    def remote(self) -> bool: ...

    def __call__(self, model: str, config: Mapping[str, Any], files: Files) -> ChatModel | EmbeddingModel:
        """Check a model's entry at load, with no side effect. Raises `ProblemError`."""
