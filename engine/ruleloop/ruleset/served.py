"""Schemas that only a server knows. `ruleloop lock` asks for them, and loading reads what it recorded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, Protocol, runtime_checkable

import msgspec

from ruleloop.actions import Signature
from ruleloop.diagnostics import ProblemError
from ruleloop.files import Files


@runtime_checkable
class AsksServers(Protocol):
    """An action whose `describe` checks the config, and cannot know the schemas."""

    def address(self, config: Mapping[str, Any]) -> str:
        """The name in the lock of what a valid config calls. It holds no secret."""

    async def survey(self, configs: Sequence[Mapping[str, Any]]) -> Mapping[str, Signature]:
        """All that these configs' servers offer, by address. Raises `RuleloopError` if one cannot be asked."""


class Served(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """No server is believed when it says that a call is repeatable."""

    parameters: dict[str, Any]
    returns: dict[str, Any] | None

    @property
    def signature(self) -> Signature:
        return Signature(self.parameters, self.returns)


class _Lock(msgspec.Struct, frozen=True):
    served: dict[str, Served] = {}


def lock_name(main: str) -> str:
    return str(PurePosixPath(main).with_suffix(".lock.json"))


def read_served(files: Files, main: str) -> Mapping[str, Served] | None:
    """What the lock records, by address. None if it is there and cannot be read."""
    try:
        return msgspec.json.decode(files.text(lock_name(main)), type=_Lock).served
    except ProblemError as error:
        return {} if error.problems[0].code == "file-not-found" else None
    except (msgspec.DecodeError, RecursionError):
        return None
