"""The live side of a search: asks a plugin, and screens each passage before the journal can see it."""

from __future__ import annotations

import asyncio
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from ruleloop.actions import Call
from ruleloop.archives import Archives
from ruleloop.errors import RuleloopError, ToolError
from ruleloop.language import ANY, fit
from ruleloop.ruleset.compiling.documents import ACTION
from ruleloop.ruleset.model import Documents, Ruleset
from ruleloop.runtime.knowing.readings import Reading
from ruleloop.runtime.telemetry.logs import warn
from ruleloop.stores import Store

Passage = dict[str, Any]

# The filters read all else. A date or a score that one of them masked would no longer be one.
_UNSCANNED = ("date", "score", "match", "similarity")


class Libraries:
    """Holds each set of documents open for an Agent's life."""

    def __init__(self, rules: Ruleset, store: Store) -> None:
        self._rules = rules
        self._store = store
        self._clients: dict[str, Any] = {}
        self._connecting = asyncio.Lock()
        self._exits = AsyncExitStack()

    async def close(self) -> None:
        await self._exits.aclose()

    async def search(self, documents: Documents, query: str, call: Call) -> dict[str, Any]:
        """`passages` from the set named `from`, if any could answer, and `faults` from those that could not."""
        faults, names = [], [documents.name, *documents.fallbacks]
        for position, name in enumerate(names):
            try:
                passages = await self._ask(self._rules.documents[name], query, call)
            except Exception as error:
                faults.append(f'"{name}" could not be searched. {_said(error)}')
                warn("search failed", component="documents", session=call.session, documents=name, why=_said(error))
                # Without anything else to turn to, it is worth waiting for the new index.
                if isinstance(error, ToolError) and error.code == "damaged_index" and name not in names[:position]:
                    names.append(name)
            else:
                reading = Reading(self._rules, self._rules.documents[name])
                return {"from": name, "faults": faults, **self.screened([_dated(each, reading) for each in passages])}
        return {"from": None, "faults": faults}

    async def rank(self, query: str, texts: list[str], notes: list[bytes | None], call: Call) -> list[dict[str, Any]]:
        """The plugin may replace the `notes`, which are its own, one for each text."""
        call.config = {"notes": notes, **_model_config(self._rules, self._rules.recall_model)}
        ranks = await self._rules.plugins.action("rank").bind({"query": query, "texts": texts}, call)()
        return list(fit(ranks, ANY, self._rules.zone))

    def screened(self, passages: list[Passage]) -> dict[str, Any]:
        """The passages after the `results` filters, and their `tags`. Of a blocked one, only its place is left."""
        filters, kept = self._rules.result_filters, []
        tags: list[str] = []
        for passage in passages:
            words = {key: value for key, value in passage.items() if key not in _UNSCANNED}
            scanned = filters.scan_value([*words.values()])
            words = dict(zip(words, scanned.value, strict=True))
            if scanned.blocked_by:
                words = {
                    "source": None if filters.scan(passage["source"]).blocked else words["source"],
                    "blocked": True,
                }
            kept.append({key: passage[key] for key in _UNSCANNED if key in passage} | words)
            tags += scanned.tags
        return {"passages": kept, "tags": list(dict.fromkeys(tags))}

    async def _ask(self, documents: Documents, query: str, call: Call) -> list[Passage]:
        action = self._rules.plugins.action(ACTION)
        async with asyncio.timeout(self._rules.limits.step_timeout):
            async with self._connecting:
                if documents.name not in self._clients:
                    connection = connect(self._rules, documents, self._store)
                    self._clients[documents.name] = await self._exits.enter_async_context(connection)
            call.config, call.client = documents.config, self._clients[documents.name]
            return list(fit(await action.bind({"query": query}, call)(), ANY, self._rules.zone))


def connect(rules: Ruleset, documents: Documents, store: Store | None) -> AbstractAsyncContextManager[Any]:
    config = {**documents.config, **_model_config(rules, documents.model)}
    if isinstance(store, Archives):
        config["archive"] = store.archive(rules.name, documents.name, Reading(rules, documents))
    return rules.plugins.action(ACTION).connect(config, documents.files)


def _dated(passage: Passage, reading: Reading) -> Passage:
    doc = {key: value for key, value in passage["doc"].items() if key != "date"}
    return passage | {"doc": doc, "date": reading.date(passage["doc"])}


def _model_config(rules: Ruleset, model: str | None) -> dict[str, Any]:
    """A model that hangs must leave time for an answer without it."""
    return {"model": rules.models[model], "patience": rules.limits.step_timeout / 2} if model else {}


def _said(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return 'It took too long. If its index is still being built, run "ruleloop index" ahead of time.'
    return str(error) if isinstance(error, RuleloopError) else f"{type(error).__name__}: {error}"
