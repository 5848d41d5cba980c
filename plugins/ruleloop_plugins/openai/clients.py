"""The official SDK, kept from retrying, from following redirects, and from reading the environment."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import openai
from numpy.typing import NDArray
from openai.lib.streaming.chat import ChatCompletionStreamState

import ruleloop

_OPENAI = "https://api.openai.com/v1"
_EMBEDDING_SECONDS = 30.0
_TEXTS_IN_A_REQUEST = 128


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Left to itself the SDK would send OPENAI_API_KEY to whichever host a ruleset names."""
    base_url = config.get("base_url", _OPENAI)
    ruleloop.check_host(config, base_url)
    return {"base_url": base_url, "api_key": config.get("api_key") or "none", "max_retries": 0}


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The SDK cannot write a ruleset's exact decimals."""
    plain: dict[str, Any] = json.loads(json.dumps(settings, default=float))
    return plain


def _forget_environment(client: openai.OpenAI | openai.AsyncOpenAI) -> None:
    client.organization = client.project = client.admin_api_key = None
    client._custom_headers = {}


class Chat:
    def __init__(self, model: str, config: Mapping[str, Any]) -> None:
        http = openai.DefaultAsyncHttpxClient(follow_redirects=False)
        self.client = openai.AsyncOpenAI(**_settings(config), http_client=http)
        _forget_environment(self.client)
        self._create: Any = self.client.chat.completions.create
        self._model = model
        self._options = _plain(config.get("options", {}))

    async def complete(
        self, prompt: ruleloop.Prompt, on_text: Callable[[str], None] | None = None
    ) -> ruleloop.Completion:
        request = {"model": self._model, "extra_body": self._options, **_request(prompt)}
        answer = await (self._streamed(request, on_text) if on_text else self._create(**request))
        [choice], usage = answer.choices, answer.usage
        if choice.finish_reason in (None, "content_filter"):
            raise ruleloop.RuleloopError("The answer was broken off.")
        calls = enumerate(choice.message.tool_calls or ())
        return ruleloop.Completion(
            choice.message.content or "",
            tuple(
                ruleloop.ToolChoice(call.id or f"call_{n}", call.function.name, call.function.arguments or "")
                for n, call in calls
            ),
            usage.prompt_tokens if usage else 0,
            usage.completion_tokens if usage else 0,
        )

    async def _streamed(self, request: dict[str, Any], on_text: Callable[[str], None]) -> Any:
        state: ChatCompletionStreamState[None] = ChatCompletionStreamState()
        async with await self._create(**request, stream=True, stream_options={"include_usage": True}) as chunks:
            async for chunk in chunks:
                state.handle_chunk(chunk)
                if chunk.choices and chunk.choices[0].delta.content:
                    on_text(chunk.choices[0].delta.content)
        return state.current_completion_snapshot


def _request(prompt: ruleloop.Prompt) -> dict[str, Any]:
    tools = [
        {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
        }
        for tool in prompt.tools
    ]
    request = {
        "messages": list(map(_message, prompt.messages)),
        "tools": tools,
        "response_format": prompt.schema
        and {"type": "json_schema", "json_schema": {"name": "answer", "schema": prompt.schema}},
        "max_completion_tokens": prompt.max_tokens,
    }
    return _plain({key: value for key, value in request.items() if value})


def _message(message: ruleloop.ChatMessage) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _whole(call.arguments)}}
        for call in message.choices
    ]
    optional = {"tool_calls": calls, "tool_call_id": message.answers}
    return {"role": message.role, "content": message.text} | {key: value for key, value in optional.items() if value}


def _whole(arguments: str) -> str:
    """Servers refuse a conversation that holds broken arguments, even their own."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


class Encoder:
    def __init__(self, model: str, config: Mapping[str, Any]) -> None:
        http = openai.DefaultHttpxClient(follow_redirects=False)
        self._client = openai.OpenAI(**_settings(config), timeout=_EMBEDDING_SECONDS, http_client=http)
        _forget_environment(self._client)
        self._model = model
        self._options = _plain(config.get("options", {}))
        self.identity = f"openai {self._client.base_url.host} {model} {json.dumps(self._options, sort_keys=True)}"

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows: list[list[float]] = []
        for start in range(0, len(texts), _TEXTS_IN_A_REQUEST):
            batch = [text or " " for text in texts[start : start + _TEXTS_IN_A_REQUEST]]
            answer = self._client.embeddings.create(model=self._model, input=batch, extra_body=self._options)
            rows += (item.embedding for item in sorted(answer.data, key=lambda item: item.index))
        vectors = np.array(rows, np.float32).reshape(len(texts), -1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)  # type: ignore[no-any-return]

    def can_read(self, text: str) -> bool:
        """A server does not tell."""
        return True
