"""The `openai` provider: chat and embeddings from any server that speaks OpenAI's protocol."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import ruleloop

_SETTINGS = {"base_url": str, "api_key": str, "options": Mapping}
_KINDS = {str: "text", Mapping: "names with their values"}


class OpenAI:
    name = "openai"
    remote = True

    def __init__(self, model: str, config: Mapping[str, Any], files: ruleloop.Files) -> None:
        self._model = model
        if problems := [problem for key, value in config.items() if (problem := _problem(key, value))]:
            raise ruleloop.ProblemError(*problems)

    @asynccontextmanager
    async def chat(self, config: Mapping[str, Any]) -> AsyncIterator[ruleloop.Chat]:
        from asyncio import to_thread

        # The SDK takes a second to import, which would stall every other conversation.
        clients = await to_thread(_clients)
        chat = await to_thread(clients.Chat, self._model, config)
        async with chat.client:
            yield chat

    def encoder(self, config: Mapping[str, Any]) -> ruleloop.Encoder:
        encoder: ruleloop.Encoder = _clients().Encoder(self._model, config)
        return encoder


def _clients() -> Any:
    with ruleloop.needs_extra("llm"):
        return import_module(f"{__name__}.clients")


def _problem(key: str, value: Any) -> ruleloop.Problem | None:
    if key not in _SETTINGS:
        hint = ruleloop.did_you_mean(key, _SETTINGS, 'Settings such as "temperature" go under "options".')
        return ruleloop.Problem("bad-config", f'The openai provider has no setting "{key}".', hint, path=(key,))
    if not isinstance(value, _SETTINGS[key]):
        return ruleloop.Problem("bad-config", f'"{key}" must be {_KINDS[_SETTINGS[key]]}.', "", path=(key,))
    if key == "base_url" and not isinstance(value, ruleloop.Secret) and not _is_address(value):
        hint = "Write one such as http://127.0.0.1:8080/v1."
        return ruleloop.Problem("bad-config", f'"{value}" is not a web address.', hint, path=(key,))
    return None


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


@ruleloop.hookimpl
def ruleloop_models() -> list[ruleloop.ModelProvider]:
    return [OpenAI]
