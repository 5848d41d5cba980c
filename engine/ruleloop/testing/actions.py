"""Calls an action as the engine would, with no ruleset."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from os import PathLike
from typing import Any, TypedDict, Unpack

from ruleloop.actions import Action, Call, plain_result
from ruleloop.files import Folder
from ruleloop.rules.contracts import Contract
from ruleloop.secrets import find_secrets, reveal


class _Options(TypedDict, total=False):
    config: Mapping[str, Any]
    folder: str | PathLike[str]
    key: str
    session: str
    user: str | None


def call_action(action: Action, arguments: Mapping[str, Any] | None = None, **options: Unpack[_Options]) -> Any:
    """Call an action through its contract, and return its result as JSON, with Decimals exact.

    `config` is a tool's, and its files are in `folder`. `key`, `session` and `user` go in the `Call`. A bad config
    raises `ProblemError`, and arguments or a result that do not fit raise `ContractError`. Whatever the action raises,
    such as `ToolError`, is raised as it is.
    """
    return asyncio.run(call_action_async(action, arguments, **options))


async def call_action_async(
    action: Action, arguments: Mapping[str, Any] | None = None, **options: Unpack[_Options]
) -> Any:
    """`call_action`, for an async test."""
    if not isinstance(action, Action):
        raise TypeError(f"{action!r} is not an action. Mark it @ruleloop.action.")
    if unknown := options.keys() - _Options.__optional_keys__:
        raise TypeError(f'There is no option called "{min(unknown)}". An action\'s arguments go in one dict.')
    config, files = find_secrets(options.get("config", {})), Folder(options.get("folder", "."))
    signature = action.describe(config, files)
    contract = Contract(signature.parameters, signature.returns)
    prepared, secrets = contract.prepare(plain_result(arguments or {})), reveal(config)
    async with action.connect(secrets.config, files) as client:
        key, session = options.get("key", "test-call"), options.get("session", "test-session")
        job = action.bind(
            prepared.theirs, Call(key, secrets.config, action.name, session, options.get("user"), 1, client)
        )
        returned = await (asyncio.to_thread(job) if action.blocking else job())
    result = secrets.scrub(plain_result(returned))
    contract.check_result(result)
    return result
