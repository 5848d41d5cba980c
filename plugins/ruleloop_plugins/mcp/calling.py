"""One call of a tool. A `ToolError` says that it never reached the tool, and an `ApiError` that it may have."""

from __future__ import annotations

import json
from contextlib import suppress
from decimal import Decimal
from typing import Any

import httpx2
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents

import ruleloop
from ruleloop import ApiError, ToolError
from ruleloop_plugins.mcp.links import Connection, Link

_KEY = "ruleloop/idempotency-key"
_CODE_CHARACTERS = 100


async def call_tool(link: Link, tool: str, arguments: dict[str, Any], key: str) -> Any:
    # A server that has restarted refuses its old session before it looks at the call, so a second try is safe.
    for _ in range(2):
        connection = await link.current()
        try:
            await _require(link, connection, tool)
            result = await connection.call(tool, arguments, {_KEY: key})
        except SessionNotFoundError:
            connection.lost.set()
        except ConnectionClosedError as error:
            if _never_connected(error.__cause__):
                raise link.unreachable(error.message) from None
            raise ApiError("no_answer", message=f'The connection to the MCP server "{link.name}" broke.') from None
        except MCPError as error:
            raise ApiError(str(error.code), "protocol_error", message=link.server.scrub(error.message)) from None
        except (ValueError, RuntimeError):
            raise ApiError("bad_response", message=f'The MCP server "{link.name}" gave no usable result.') from None
        else:
            return _value(link, result)
    raise link.unreachable("it keeps losing the session")


async def _require(link: Link, connection: Connection, tool: str) -> None:
    """Many servers answer for an unknown tool just as for one that failed halfway."""
    if tool not in connection.tools:
        with suppress(MCPError, ValueError, TimeoutError):
            await connection.list_tools()
    if tool not in connection.tools:
        raise ToolError("no_such_tool", f'The MCP server "{link.name}" has no tool called "{tool}".')


def _never_connected(cause: BaseException | None) -> bool:
    """A GET that fails so was trying to resume the answer to a call that had been sent."""
    return isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) and cause.request.method == "POST"


def _value(link: Link, result: CallToolResult) -> Any:
    if len(result.model_dump_json()) > ruleloop.limits.RESPONSE_BYTES:
        raise ApiError("too_large", message=f"The answer is longer than {ruleloop.limits.RESPONSE_BYTES:,} bytes.")
    parts = (block.resource if isinstance(block, EmbeddedResource) else block for block in result.content)
    text = "\n".join(part.text for part in parts if isinstance(part, TextContent | TextResourceContents))
    value = _as_data(text) if result.structured_content is None else result.structured_content
    if result.is_error:
        raise ApiError(*_codes(value), "is_error", message=link.server.scrub(text) or "The tool reported an error.")
    return value


def _as_data(text: str) -> Any:
    """Servers with no output schema commonly write their JSON as text."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, ArithmeticError, RecursionError):
            return json.loads(text, parse_float=Decimal)
    return text or None


def _codes(value: Any) -> list[str]:
    if not isinstance(value, dict):
        return []
    error = value.get("error")
    found = value.get("code"), error.get("code") if isinstance(error, dict) else error
    return [str(code) for code in found if type(code) in (str, int) and 0 < len(str(code)) <= _CODE_CHARACTERS]
