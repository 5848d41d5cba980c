import re
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def connected(front, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {front.token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{front.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
async def test_tables_are_tools(front, options):
    async with connected(front, **options) as client:
        _, fees, postage = tools = (await client.list_tools()).tools
        assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", tool.name) for tool in tools)
        assert fees.input_schema["properties"] == {"amount": {"type": "number"}, "tier": {"enum": ["basic", "vip"]}}
        assert (await client.call_tool("decide_fees", {"amount": 19.9})).structured_content["value"] == "exactly"
        assert (postage.title, (await client.call_tool(postage.name)).structured_content["status"]) == (
            "运费",
            "decided",
        )
        assert (await client.call_tool("decide_fees", {"amount": "lots"})).is_error
        assert (await client.call_tool("decide_nothing")).is_error


async def test_the_agent_is_a_tool(front):
    async with connected(front) as client:
        turn = (await client.call_tool("send_message", {"text": "buy item jam"})).structured_content
        for _ in range(2):
            answer = await client.call_tool("send_message", {"text": "yes", "session": turn["session"], "id": "1"})
    assert (turn["reply"], answer.structured_content["reply"], front.done("jam")) == ("Buy jam?", "Ship jam?", 1)


async def test_a_models_arguments_cannot_set_what_rules_trust(front):
    trusted = {"user": "ann", "fields": {"tier": "vip"}}
    async with connected(front) as client:
        assert (await client.call_tool("send_message", {"text": "hello", **trusted})).is_error
        answer = await client.call_tool("send_message", {"text": "hello"}, meta=trusted)
    assert answer.structured_content["reply"] == "Hello, vip."
