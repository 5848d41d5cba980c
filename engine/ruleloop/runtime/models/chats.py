"""Asks chat models for real. Each gets one client, made when it is first asked."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from ruleloop.errors import RuleloopError
from ruleloop.extras import MissingExtraError
from ruleloop.models import Chat, ChatModel, Completion, Prompt
from ruleloop.ruleset.model import Model
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.secrets import Revealed, reveal

_CAUSE_CHARACTERS = 200


class Chats:
    def __init__(self) -> None:
        self._clients: dict[str, tuple[Chat, Revealed]] = {}
        self._connecting = asyncio.Lock()
        self._exits = AsyncExitStack()

    async def close(self) -> None:
        await self._exits.aclose()

    async def complete(
        self, model: Model, prompt: Prompt, seconds: float, on_text: Callable[[str], None] | None
    ) -> Completion:
        """Raises `RuleloopError` for any failure."""
        secrets = Revealed({})
        try:
            async with asyncio.timeout(seconds):
                chat, secrets = self._clients.get(model.name) or await self._connect(model)
                return await chat.complete(replace(prompt, max_tokens=prompt.max_tokens or model.max_tokens), on_text)
        except TimeoutError:
            raise RuleloopError(f"no answer in {seconds:.3g} s") from None
        except MissingExtraError as error:
            warn("model not ready", component="model", model=model.name, why=str(error))
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, RuleloopError) else f"{type(error).__name__}: {error}"
            raise RuleloopError(secrets.scrub(cause)[:_CAUSE_CHARACTERS]) from None

    async def _connect(self, model: Model) -> tuple[Chat, Revealed]:
        if not isinstance(model.provided, ChatModel):
            raise RuleloopError(f'The provider "{model.provider}" is not available.')
        async with self._connecting:
            if model.name not in self._clients:
                secrets = reveal(model.config)
                chat = await self._exits.enter_async_context(model.provided.chat(secrets.config))
                self._clients[model.name] = chat, secrets
        return self._clients[model.name]
