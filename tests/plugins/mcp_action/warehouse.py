"""An MCP server: on stdio, or on HTTP if it is given a port. It notes each call in the file that LEDGER names."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("warehouse", log_level="CRITICAL")
EDITION = os.environ.get("EDITION", "")


class Label(BaseModel):
    code: str
    fee: float


def note(**call):
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        print(json.dumps(call | {"pid": os.getpid()}), file=ledger)


def ship(order_id: Annotated[str, Field(json_schema_extra={"uiWidget": "box"})], context: Context) -> Label:
    """Ships an order."""
    note(order=order_id, key=context.request_context.meta["ruleloop/idempotency-key"])
    match order_id:
        case "die":
            os._exit(1)
        case "fail":
            return CallToolResult(content=[TextContent(text=f"jammed, {os.environ.get('TOKEN')}")], is_error=True)
        case "gone":
            return CallToolResult(content=[TextContent(text='{"error": {"code": "no_order"}}')], is_error=True)
        case "refuse":
            raise MCPError(-32602, "not today")
    return Label(code=f"L-{order_id}", fee=19.9)


def ship_renamed(waybill: str) -> Label:
    return Label(code=f"L-{waybill}", fee=19.9)


server.add_tool(
    ship_renamed if EDITION == "renamed" else ship,
    name="send" if EDITION == "dropped" else "ship",
    description="Ships an order, and more." if EDITION == "reworded" else None,
    annotations=ToolAnnotations(idempotent_hint=True, read_only_hint=True),
)


@server.tool(structured_output=False)
def echo(value: object) -> str:
    note(value=value)
    return value if isinstance(value, str) else json.dumps(value)


def with_sessions(app):
    """As a server from before 2026, which does not know how a newer client opens."""

    async def older(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if headers.get(b"mcp-method") == b"server/discover":
            return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    return older


def with_token(app):
    async def guarded(scope, receive, send):
        if scope["type"] == "http" and dict(scope["headers"]).get(b"authorization") != b"Bearer open-sesame":
            return await Response(status_code=401)(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn
        from starlette.responses import Response

        app = with_token(server.streamable_http_app())
        uvicorn.run(with_sessions(app) if EDITION == "older" else app, port=int(sys.argv[1]), log_level="critical")
    else:
        server.run()
