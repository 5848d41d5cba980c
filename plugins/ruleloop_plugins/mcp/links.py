"""One connection to each server, shared by its tools and made again when it is lost."""

from __future__ import annotations

import asyncio
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

import ruleloop
from ruleloop import ToolError
from ruleloop_plugins.mcp.servers import Server, find_server

_START_SECONDS = 60
_CONNECT_SECONDS = 10

# The SDK logs a traceback, with the text, for each line that it cannot parse.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())


class Connection:
    """A task of its own holds it, since the SDK's client must be closed by the task that opened it."""

    client: Client

    def __init__(self, server: Server) -> None:
        self.tools: dict[str, Tool] = {}
        self.failure = ""
        self.settled = asyncio.Event()
        self.lost = asyncio.Event()
        self._calls: set[asyncio.Future[None]] = set()
        self._scope = anyio.CancelScope()
        self.holder = asyncio.create_task(self._hold(server))

    def close(self) -> None:
        self._scope.cancel()

    async def call(self, tool: str, arguments: dict[str, Any], meta: Any) -> CallToolResult:
        """Sent once: `Client.call_tool` may send it again."""
        self._calls.add(ended := asyncio.get_running_loop().create_future())
        try:
            return await self.client.session.call_tool(tool, arguments, meta=meta)
        finally:
            self._calls.remove(ended)
            ended.set_result(None)

    async def list_tools(self) -> None:
        tools: dict[str, Tool] = {}
        cursor = None
        with anyio.fail_after(_START_SECONDS):
            while True:
                page = await self.client.list_tools(cursor=cursor)
                tools |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        self.tools = tools

    async def _hold(self, server: Server) -> None:
        transport: AbstractAsyncContextManager[Any] = _http(server) if server.url else _stdio(server, self.lost)
        self._scope.deadline = anyio.current_time() + _START_SECONDS
        failure = "it gave no answer"
        try:
            with self._scope:
                # The tool's contract judges the result.
                async with Client(transport, validate_tool_results=False, cache=None) as self.client:
                    await self.list_tools()
                    self._scope.deadline = float("inf")
                    self.settled.set()
                    await self.lost.wait()
                    if self._calls:  # Each may yet learn its outcome.
                        await asyncio.wait(self._calls)
        except Exception as error:
            failure = server.scrub(_cause(error))
        finally:
            self.failure = "" if self.settled.is_set() else failure
            self.lost.set()
            self.settled.set()


class Link:
    def __init__(self, name: str) -> None:
        self.name, self.server = name, find_server(name)
        self.users = 0
        self._connections: list[Connection] = []

    async def current(self) -> Connection:
        """Raises `ToolError`: no call has been sent."""
        if not self._connections or self._connections[-1].lost.is_set():
            closing = [each for each in self._connections if not each.holder.done()]
            self._connections = [*closing, Connection(self.server)]
        connection = self._connections[-1]
        await connection.settled.wait()
        if connection.lost.is_set():
            raise self.unreachable(connection.failure or "it hung up")
        return connection

    def unreachable(self, cause: str) -> ToolError:
        return ToolError("unreachable", f'The MCP server "{self.name}" could not be reached: {cause.rstrip(".")}.')

    async def close(self) -> None:
        for connection in self._connections:
            connection.close()
        await asyncio.shield(asyncio.gather(*(connection.holder for connection in self._connections)))


@asynccontextmanager
async def shared(links: dict[object, Link], name: str) -> AsyncIterator[Link]:
    """A server's link, which stays in `links` for as long as any tool holds it."""
    key = asyncio.get_running_loop(), name
    link = links[key] = links.get(key) or Link(name)
    link.users += 1
    try:
        await link.current()
        yield link
    finally:
        link.users -= 1
        if not link.users:
            await links.pop(key).close()


@asynccontextmanager
async def _http(server: Server) -> AsyncIterator[Any]:
    # As in the http action: no queue for a connection, and an idle one is dropped before the server drops it.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    async with (
        httpx2.AsyncClient(headers=server.headers, limits=limits, timeout=timeout, trust_env=False) as http,
        streamable_http_client(
            server.url,
            http_client=http,
            max_sse_event_size=ruleloop.limits.RESPONSE_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def _stdio(server: Server, lost: asyncio.Event) -> AsyncIterator[Any]:
    """Watches for the program's end. The SDK would tell of it only on the next call, as if that had been sent."""
    program = StdioServerParameters(command=server.command, args=server.args, env=server.env, cwd=server.cwd)
    relayed, received = anyio.create_memory_object_stream[Any]()

    async def relay() -> None:
        with relayed, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for message in output:
                await relayed.send(message)
            lost.set()

    async with (
        relayed,
        received,
        stdio_client(program, sys.__stderr__ or sys.stderr) as (output, input_),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(relay)
        yield received, input_
        tasks.cancel_scope.cancel()


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
