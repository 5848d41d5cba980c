"""What an action is given and what it returns, and the decorator that makes one from a function."""

from __future__ import annotations

import inspect
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cached_property, partial, update_wrapper
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeVar, overload, runtime_checkable

from ruleloop import limits
from ruleloop.errors import RuleloopError

if TYPE_CHECKING:
    from ruleloop.files import Files
    from ruleloop.hints import Hints

P = ParamSpec("P")
R = TypeVar("R")

ClientFactory = Callable[[Any], AbstractAsyncContextManager[Any] | AbstractContextManager[Any]]

_PLAIN = frozenset({str, int, bool, type(None)})


class ArgumentError(RuleloopError):
    """The arguments are not what the action takes, so it did not run."""


class ResultError(RuleloopError):
    """The action ran, but what it returned cannot be written as JSON."""


@dataclass(frozen=True, slots=True)
class Signature:
    """What an action takes and returns, as JSON Schemas."""

    parameters: Mapping[str, Any]
    returns: Mapping[str, Any] | None = None
    repeatable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Operation:
    """An operation of an OpenAPI file. `parameters` is one schema for its path, its query and its body.

    `headers` names those that it requires. `awkward` names the arguments of the query that are not written as
    `name=a&name=b`. `media_type` is that of the body, if it has one.
    """

    method: str
    path: str
    servers: tuple[str, ...]
    parameters: dict[str, Any]
    returns: dict[str, Any] | None
    in_query: tuple[str, ...]
    in_body: tuple[str, ...]
    awkward: tuple[str, ...]
    headers: tuple[str, ...]
    media_type: str | None


@dataclass(slots=True)  # Not frozen: that would triple the cost of building one.
class Call:
    """One attempt at a call. `key` is the same on every attempt, and `config` is the tool's, with its secrets."""

    key: str
    config: Any = field(default_factory=dict, repr=False)
    tool: str = ""
    session: str = ""
    user: str | None = None
    attempt: int = 1
    client: Any = field(default=None, repr=False)
    transaction: Any = field(default=None, repr=False)


@runtime_checkable
class Action(Protocol):
    """What `ruleloop_actions` returns. Most are made by `action`."""

    @property
    def name(self) -> str: ...

    @property
    def blocking(self) -> bool:
        """Whether what `bind` returns must run in a thread."""

    @property
    def sees_caller(self) -> bool:
        """Whether a result may depend on `call.user` or `call.session`, so that users cannot share a cached one."""

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        """Check a tool's config at load, with no side effect, secret or network. Faults raise `ProblemError`."""

    def connect(self, config: Mapping[str, Any], files: Files) -> AbstractAsyncContextManager[Any]:
        """Hold `call.client` from a tool's first call until the Agent closes."""

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Any]:
        """Get a call ready without making it, or raise `ArgumentError`."""


@runtime_checkable
class FollowsOperations(Protocol):
    """An action that sends the request itself, and so has a say when its tool names an OpenAPI operation."""

    def follow(self, config: Mapping[str, Any], operation: Operation) -> tuple[Mapping[str, Any], Operation]:
        """The config filled in from the operation, and the operation less what cannot be an argument."""


class FunctionAction(Generic[P, R]):
    """A function that serves as an action, and can still be called as it was."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        repeatable: bool = False,
        config: type | None = None,
        client: ClientFactory | None = None,
        transactional: bool = False,
    ) -> None:
        update_wrapper(self, function, updated=())
        self.name = name or function.__name__
        self.blocking = not any(map(inspect.iscoroutinefunction, (function, inspect.unwrap(function))))
        if transactional and (self.blocking or repeatable):
            raise TypeError(f'The transactional action "{self.name}" must be async, and cannot be repeatable.')
        self.transactional = transactional
        self._function: Callable[..., R] = function
        self._repeatable = repeatable
        self._config_type = config
        self._client = client

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    @property
    def sees_caller(self) -> bool:
        return bool(self._hints.call_name)

    @property
    def signature(self) -> Signature:
        return Signature(self._hints.parameters, self._hints.returns, self._repeatable)

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        self._hints.check_config(config)
        return self.signature

    @asynccontextmanager
    async def connect(self, config: Mapping[str, Any], files: Files) -> AsyncIterator[Any]:
        from asyncio import to_thread

        if self._client is None:
            yield None
            return
        manager = self._client(self._hints.config(config))
        async with AsyncExitStack() as stack:
            if isinstance(manager, AbstractAsyncContextManager):
                yield await stack.enter_async_context(manager)
            else:
                client = await to_thread(manager.__enter__)
                stack.push_async_callback(to_thread, manager.__exit__, None, None, None)
                yield client

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], R]:
        hints = self._hints
        typed = hints.arguments(arguments)
        if hints.call_name:
            if hints.call_name in typed:
                raise ArgumentError(f'The action "{self.name}" cannot take an argument called "{hints.call_name}".')
            typed[hints.call_name] = replace(call, config=hints.config(call.config)) if self._config_type else call
        return partial(self._function, **typed)

    @cached_property
    def _hints(self) -> Hints:
        # pydantic is slow to import, and a hint may name a class that is defined below the function.
        from ruleloop.hints import read_hints

        return read_hints(self.name, self._function, self._config_type)


class _Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> FunctionAction[P, R]: ...


@overload
def action(function: Callable[P, R], /) -> FunctionAction[P, R]: ...
@overload
def action(
    *,
    name: str | None = None,
    repeatable: bool = False,
    config: type | None = None,
    client: ClientFactory | None = None,
    transactional: bool = False,
) -> _Decorator: ...
def action(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make an action of a function, sync or async. Its schemas come from its hints.

    `repeatable` says that running it twice does no harm. `config` is the type of `call.config`. `client` takes that
    config and returns a context manager, whose value is `call.client` for the Agent's life. A `transactional` one has
    no side effect but through `call.transaction`, which commits with the journal.
    """
    return partial(FunctionAction, **options) if function is None else FunctionAction(function, **options)


def plain_result(result: Any, depth: int = 0) -> Any:
    """What an action returned, as a new JSON value in which a Decimal stays exact. Raises `ResultError`."""
    if type(result) in _PLAIN:
        return result
    if depth > limits.NESTING:
        raise ResultError(f"The result is nested more than {limits.NESTING} deep, or contains itself.")
    if isinstance(result, dict):
        plain = {}
        for key, value in result.items():
            name = key if type(key) is str else str(plain_result(key))
            plain[name] = value if type(value) in _PLAIN else plain_result(value, depth + 1)
        return plain
    if isinstance(result, (list, tuple)):
        return [plain_result(item, depth + 1) for item in result]
    if type(result) is float or type(result) is Decimal:
        if not (result.is_finite() if isinstance(result, Decimal) else math.isfinite(result)):
            raise ResultError(f"The result holds {result}, which is not a number.")
        return result
    return plain_result(_simpler(result), depth + 1)


def _simpler(value: Any) -> Any:
    """One step from an object towards JSON."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if hasattr(type(value), "__pydantic_serializer__"):
        return value.__pydantic_serializer__.to_python(value, by_alias=True)
    if is_dataclass(value) and not isinstance(value, type):
        return {entry.name: getattr(value, entry.name) for entry in fields(value)}

    from pydantic_core import to_jsonable_python

    try:
        return to_jsonable_python(value)
    except ValueError:
        raise ResultError(f"The result holds a {type(value).__name__}, which cannot be written as JSON.") from None
