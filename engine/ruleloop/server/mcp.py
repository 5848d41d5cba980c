"""The agent and the tables as MCP tools. It keeps no state of its own, so any worker can take any request."""

from __future__ import annotations

import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from ruleloop.errors import MessageError
from ruleloop.language import ANY, Type, to_plain, type_at
from ruleloop.rules.tables import Table
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing.codec import digest
from ruleloop.server.addresses import addressed
from ruleloop.server.live import Live
from ruleloop.server.wire import encode, only, read_json, refusal_of

Context = ServerRequestContext[Any]

_SEND = "send_message"
# A model writes a tool's arguments, so what rules trust comes in `_meta`, which only the client's own code writes.
_TRUSTED = ("user", "fields", "timezone", "address")
_SEND_ARGUMENTS = {
    "text": {"type": "string", "description": "What the user said, word for word."},
    "session": {"type": "string", "description": "That of the last answer, to go on with its conversation."},
    "id": {"type": "string", "description": "Names this message, so that sending it again repeats nothing."},
}
_FORMATS = {"date": "date", "datetime": "date-time"}


class McpDoor:
    """An ASGI app, while `manager.run()` lasts."""

    def __init__(self, live: Live, body_bytes: int) -> None:
        self._live = live
        server = Server("ruleloop", version=version("ruleloop"), on_list_tools=self._list, on_call_tool=self._call)
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=body_bytes
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        read_json(Request(scope))  # The SDK has no limit on nesting.
        await self.manager.handle_request(scope, receive, send)

    async def _list(self, context: Context, params: object) -> types.ListToolsResult:
        rules = self._live.rules
        tables = (_table_tool(rules, table) for table in rules.tables.values())
        return types.ListToolsResult(tools=[_agent_tool(rules), *tables])

    async def _call(self, context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await _result(self._live, context, call)
        except Exception as error:
            result = refusal_of(error).to_json()
        content = types.TextContent(type="text", text=encode(result).decode())
        return types.CallToolResult(content=[content], structured_content=result, is_error="error" in result)


async def _result(live: Live, context: Context, call: types.CallToolRequestParams) -> dict[str, Any]:
    arguments = call.arguments or {}
    if call.name == _SEND:
        meta: Mapping[str, Any] = call.meta or {}
        message = {**only(arguments, *_SEND_ARGUMENTS), **{key: meta[key] for key in _TRUSTED if key in meta}}
        assert context.request
        return (await live.receive(addressed(context.request, message))).to_json()
    for table in live.rules.tables:
        if _tool_name(table) == call.name:
            return live.decide(table, arguments).to_json()
    raise MessageError(f'There is no tool called "{call.name[:100]}".')


def _agent_tool(rules: Ruleset) -> types.Tool:
    return types.Tool(
        name=_SEND,
        description=f'Pass a user\'s message to the agent "{rules.name}", and get its reply. If the status is '
        "waiting, put the reply to the user and send their answer in the same session. Never answer for them.",
        input_schema={"type": "object", "properties": _SEND_ARGUMENTS, "required": ["text"]},
    )


def _table_tool(rules: Ruleset, table: Table) -> types.Tool:
    facts = {name: _schema(type_at(rules.types, name) or ANY) for name in table.reads}
    return types.Tool(
        name=_tool_name(table.name),
        title=table.name,
        description=f'Consult the table "{table.name}". Leave out what you do not know: if it matters, the status '
        'is undecided, and "missing" names it.',
        input_schema={"type": "object", "properties": facts},
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )


def _tool_name(table: str) -> str:
    """Models take only short names in ASCII. The digest keeps apart those that lose something on the way."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "", table)[:48]
    return f"decide_{plain}" if plain == table else f"decide_{plain}-{digest(table)[:8]}"


def _schema(type_: Type) -> dict[str, Any]:
    match type_.kind:
        case _ if type_.choices:
            return {"enum": to_plain(list(type_.choices))}
        case "date" | "datetime":
            return {"type": "string", "format": _FORMATS[type_.kind]}
        case "array":
            return {"type": "array", "items": _schema(type_.items or ANY)}
        case "object":
            return {"type": "object", "properties": {key: _schema(part) for key, part in type_.keys.items()}}
        case "string" | "number" | "integer" | "boolean":
            return {"type": type_.kind}
    return {}
