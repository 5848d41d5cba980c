"""The actions behind the `search` step: `documents` looks in files, and `rank` in texts that it is handed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from ruleloop import Call, Files, Problem, ProblemError, Signature
from ruleloop_plugins.documents.finding import check_patterns, stamps

if TYPE_CHECKING:
    from ruleloop_plugins.documents.blending import Patience

_TEXT = {"type": "string"}


class Documents:
    """Returns the passages that bear on a query, best first: `text`, `source`, `heading`, `doc`, `score` and `match`.

    `match` is the share of the query's words that a passage has. For a set with a model, the engine adds `model` and
    its `patience` in seconds to the config, and passages gain a `similarity`. With a store that holds documents, it
    adds their `archive`.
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

        async with aclosing(Library(config["files"], files, _patience(config), config.get("archive"))) as library:
            yield library

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        return partial(call.client.search, arguments["query"])

    def paths(self, config: Mapping[str, Any], files: Files) -> Sequence[str]:
        """The files that a search would look in now."""
        return list(stamps(config["files"], files.folder))

    def passages(self, path: str, files: Files) -> Sequence[tuple[tuple[str, ...], str]]:
        """One file's passages in order, each with the headings over it. Raises `ProblemError`."""
        from ruleloop_plugins.documents.reading import read_document

        return read_document(files.read(path), path)[1]


class Rank:
    """Returns the `position`, `score` and `match` of the texts that bear on a query, best first, and keeps nothing.

    With a model, the config has `notes`: for each text, bytes to read and replace, which the engine keeps.
    """

    name = "rank"
    blocking = False
    sees_caller = False
    needs_mock = False

    def describe(self, config: Mapping[str, Any], files: Files) -> Signature:
        return _taking(query=_TEXT, texts={"type": "array", "items": _TEXT})

    def connect(self, config: Mapping[str, Any], files: Files) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    def bind(self, arguments: Mapping[str, Any], call: Call) -> Callable[[], Awaitable[Any]]:
        return partial(_rank, arguments["query"], arguments["texts"], call.config)


async def _rank(query: str, texts: Sequence[str], config: Mapping[str, Any]) -> list[dict[str, Any]]:
    from ruleloop_plugins.documents.ranking import rank_texts

    hits = await asyncio.to_thread(rank_texts, query, texts)
    if texts and (patience := _patience(config)):
        from ruleloop_plugins.documents.vectors import embed_texts

        async def blend() -> list[dict[str, Any]]:
            passages = [{"heading": "", "text": text, "position": position} for position, text in enumerate(texts)]
            embedded, config["notes"][:] = await asyncio.to_thread(
                embed_texts, patience.model, passages, config["notes"]
            )
            return await asyncio.to_thread(embedded.blend, query, hits)

        hits = await patience.blended(blend, hits)
    return [{key: value for key, value in hit.items() if key not in ("heading", "text")} for hit in hits]


def _patience(config: Mapping[str, Any]) -> Patience | None:
    if "model" not in config:
        return None
    from ruleloop_plugins.documents.blending import Patience

    return Patience(config["model"], config["patience"])


def _taking(**properties: Mapping[str, Any]) -> Signature:
    parameters = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    return Signature(parameters, repeatable=True)
