"""The actions behind the `search` step: `documents` looks in files, and `rank` in texts that it is handed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from functools import partial
from typing import Any

from ruleloop import Call, Files, Problem, ProblemError, Signature
from ruleloop_plugins.documents.finding import check_patterns

_TEXT = {"type": "string"}


class Documents:
    """Returns the passages that bear on a query, best first: `text`, `source`, `heading`, `doc`, `score` and `match`.

    `match` is the share of the query's words that a passage has.
    """

    name = "documents"
    blocking = False
    sees_caller = False
    needs_mock = False

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        patterns = config.get("files")
        if len(config) > 1 or not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
            message = '"documents" takes only "files", which is a list.'
            raise ProblemError(Problem("bad-config", message, "As in `config: {files: [policy/*.md]}`."))
        check_patterns(patterns, files)
        return _taking(query=_TEXT)

    @asynccontextmanager
    async def connect(self, config: Mapping[str, Any], files: Files) -> AsyncIterator[Any]:
        from ruleloop_plugins.documents.library import Library

        async with aclosing(Library(config["files"], files)) as library:
            yield library

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        return partial(call.client.search, arguments["query"])


class Rank:
    """Returns the `position`, `score` and `match` of the texts that bear on a query, best first, and keeps nothing."""

    name = "rank"
    blocking = False
    sees_caller = False
    needs_mock = False

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        return _taking(query=_TEXT, texts={"type": "array", "items": _TEXT})

    def connect(self, config: Mapping[str, Any], files: Files) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        from ruleloop_plugins.documents.ranking import rank_texts

        return partial(asyncio.to_thread, rank_texts, arguments["query"], arguments["texts"])


def _taking(**properties: Mapping[str, Any]) -> Signature:
    parameters = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    return Signature(parameters, repeatable=True)
