"""The operator's servers: a JSON file in the `mcpServers` format, which RULELOOP_MCP names."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, Literal

import msgspec

import ruleloop
from ruleloop import ToolError

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [\t -~]*", re.ASCII)
# A shorter value is a setting, such as "true", and not a token.
_TOKEN_CHARACTERS = 8


class Server(msgspec.Struct, frozen=True, kw_only=True):
    """A program or an address. Other clients share the file, so their keys are let be."""

    type: Literal["stdio", "http", "streamable-http", "streamableHttp"] | None = None
    disabled: bool = False
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = {}

    def __repr__(self) -> str:
        return "<MCP server>"

    def scrub(self, text: str) -> str:
        """An error's text, less the tokens that it may quote."""
        values = (self.url, *self.headers.values(), *self.env.values())
        words = {word for value in values for word in value.split() if len(word) >= _TOKEN_CHARACTERS}
        for word in sorted(words, key=len, reverse=True):
            text = text.replace(word, "[secret]")
        return text


class _File(msgspec.Struct, frozen=True):
    servers: dict[str, dict[str, Any]] = msgspec.field(name="mcpServers")


def find_server(name: str) -> Server:
    """Raises `ToolError`."""
    if not (named := os.environ.get("RULELOOP_MCP")):
        raise ToolError("no_such_server", f'Set RULELOOP_MCP to the JSON file that lists the MCP server "{name}".')
    try:
        entries = msgspec.json.decode(Path(named).read_text("utf-8-sig"), type=_File).servers
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ToolError("bad_config", f"{named}, which RULELOOP_MCP names, cannot be read: {cause}.") from None
    if name not in entries or entries[name].get("disabled"):
        known = [other for other, entry in entries.items() if not entry.get("disabled")]
        hint = ruleloop.did_you_mean(name, known, f"It has: {', '.join(known) or 'none'}.")
        raise ToolError("no_such_server", f'{named} has no MCP server called "{name}". {hint}')
    try:
        server = _checked(msgspec.convert(_expanded(entries[name]), Server))
    except ValueError as error:
        raise ToolError("bad_config", f'The MCP server "{name}" in {named} is not usable: {error}.') from None
    # Never the working folder, where a ruleset's author could put a program of the same name.
    return msgspec.structs.replace(server, cwd=str(Path(named).absolute().parent / server.cwd))


def _checked(server: Server) -> Server:
    if bool(server.command) == bool(server.url):
        raise ValueError('it must have either a "command" or a "url"')
    if server.url and not re.match(r"https?://[^/\s]", server.url):
        raise ValueError('its "url" must start with http:// or https://')
    for name, value in server.headers.items():
        if not _HEADER.fullmatch(f"{name}: {value}"):
            raise ValueError(f'"{name}" cannot be sent as a header')
    return server


def _expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return _VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    value: str | None = os.environ.get(match[1], "").strip() or match[2]
    if value is None:
        raise ValueError(f"the environment variable {match[1]} is not set")
    return value
