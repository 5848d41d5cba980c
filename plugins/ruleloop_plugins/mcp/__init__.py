"""The `mcp` action: a tool of a server that the operator has named. A ruleset holds nothing but the two names."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

import ruleloop
from ruleloop import ArgumentError, Call, Problem, ProblemError, Secret, Signature

if TYPE_CHECKING:
    from ruleloop_plugins.mcp.links import Link

_SETTINGS = ("server", "tool")
_OPERATORS = "Addresses, programs and tokens go in the operator's file, which RULELOOP_MCP names."


class Mcp:
    name = "mcp"
    blocking = False
    sees_caller = False

    def __init__(self) -> None:
        self._links: dict[object, Link] = {}

    def describe(self, config: Mapping[str, Any], files: object) -> Signature:
        if problems := list(_problems(config)):
            raise ProblemError(*problems)
        return Signature({"type": "object", "additionalProperties": True})

    def address(self, config: Mapping[str, Any]) -> str:
        return f"{config['server']}/{config['tool']}"

    async def survey(self, configs: Sequence[Mapping[str, Any]]) -> dict[str, Signature]:
        offered = {}
        for server in dict.fromkeys(config["server"] for config in configs):
            async with self.connect({"server": server}, None) as link:
                for tool in (await link.current()).tools.values():
                    described = {"description": tool.description} if tool.description else {}
                    address = self.address({"server": server, "tool": tool.name})
                    offered[address] = Signature(tool.input_schema | described, tool.output_schema)
        return offered

    @asynccontextmanager
    async def connect(self, config: Mapping[str, Any], files: object) -> AsyncIterator[Link]:
        from asyncio import to_thread

        # The SDK takes a second to import, which would stall every other conversation.
        with ruleloop.needs_extra("mcp"):
            links = await to_thread(import_module, f"{__name__}.links")
        async with links.shared(self._links, config["server"]) as link:
            yield link

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        from ruleloop_plugins.mcp.calling import call_tool

        try:
            json.dumps(arguments, ensure_ascii=False).encode()
        except (TypeError, UnicodeError):  # The SDK would send a Decimal as text, and hang up on half a character.
            raise ArgumentError("An argument has more digits than MCP can carry, or is not well-formed text.") from None
        return partial(call_tool, call.client, call.config["tool"], dict(arguments), call.key)


def _problems(config: Mapping[str, Any]) -> Iterator[Problem]:
    for key, value in config.items():
        if key not in _SETTINGS:
            hint = ruleloop.did_you_mean(key, _SETTINGS, _OPERATORS)
            yield Problem("unknown-key", f'The mcp action has no setting called "{key}".', hint, path=(key,))
        elif not isinstance(value, str) or isinstance(value, Secret) or not value or (key == "server" and "/" in value):
            yield Problem("bad-config", f'"{key}" must be a plain name.', _OPERATORS, path=(key,))
    for key in _SETTINGS:
        if key not in config and not ruleloop.did_you_mean(key, config):
            yield Problem("missing-key", f'The mcp action needs a "{key}".', 'Add its name under "config".')


@ruleloop.hookimpl
def ruleloop_actions() -> list[ruleloop.Action]:
    return [Mcp()]
