"""Keeps in the store each version of a ruleset that has run, so that its turns can be explained and replayed."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from msgspec import Raw, Struct, json, structs

from ruleloop.actions import Signature
from ruleloop.diagnostics import RulesetError
from ruleloop.errors import StoreError
from ruleloop.files import Files, Folder, Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.load import compile_ruleset
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing.codec import decode, encode
from ruleloop.runtime.storing.publishing import live_bundle
from ruleloop.runtime.storing.recordings import no_such_session
from ruleloop.runtime.storing.unpacking import fetch_models, with_documents
from ruleloop.stores import Store


class Version(Struct, frozen=True):
    """The files of a ruleset, main file first, and what its plugins said of its tools.

    `documents` are those that were published with it, if it was.
    """

    folder: str
    sources: dict[str, bytes]
    tools: Raw
    documents: Mapping[str, bytes] | None = None

    def without_plugins(self, registry: Registry) -> Ruleset:
        """The ruleset as it was, good for anything but a call."""
        signatures = {name: Signature(*parts) for name, parts in decode(self.tools).items()}
        return compile_ruleset(Stored(self.sources, Path(self.folder)), next(iter(self.sources)), registry, signatures)

    def with_plugins(self, registry: Registry) -> Ruleset:
        """The ruleset as it was, with today's actions and the data files in its folder."""
        rules = compile_ruleset(_StoredFirst(self), next(iter(self.sources)), registry)
        return rules if self.documents is None else with_documents(rules, self.documents)

    def for_operating(self, registry: Registry) -> Ruleset:
        """With its plugins if they are here. Most of an operator's requests call no tool."""
        try:
            return self.with_plugins(registry)
        except RulesetError:
            return self.without_plugins(registry)


@dataclass(frozen=True)
class _StoredFirst(Files):
    """Not a `Folder`, in which loading would insist on finding the documents."""

    version: Version

    @property
    def folder(self) -> Path:
        return Path(self.version.folder)

    def read(self, path: str) -> bytes:
        sources = self.version.sources
        return sources[path] if path in sources else Folder(self.folder).read(path)


async def keep_version(store: Store, rules: Ruleset) -> None:
    if await store.get(f"version:{rules.digest}") is None:
        await store.put(f"version:{rules.digest}", _packed(rules))
    if await latest_digest(store, rules.name) != rules.digest:
        await store.put(f"latest:{rules.name}", rules.digest.encode())


@lru_cache(maxsize=1)  # Each test of a ruleset starts with an empty store.
def _packed(rules: Ruleset) -> bytes:
    signatures = {name: tool.signature for name, tool in rules.tools.items()}
    tools = {name: [each.parameters, each.returns, each.repeatable] for name, each in signatures.items()}
    return zlib.compress(json.encode(Version(str(rules.folder.absolute()), dict(rules.sources), encode(tools))), 1)


async def find_version(store: Store, digest: str) -> Version:
    kept = await store.get(f"version:{digest}")
    if kept is None:
        raise StoreError(f"The store does not hold version {digest[:12]} of the ruleset.")
    return json.decode(zlib.decompress(kept), type=Version)


async def latest_version(store: Store, session: str) -> Version:
    """The version of a session's ruleset that an Agent last started with."""
    summary = await store.summary(session)
    if summary is None:
        raise no_such_session(session)
    version = await find_version(store, await latest_digest(store, summary.ruleset) or "")
    published = await live_bundle(store, summary.ruleset)
    if published and version.sources.items() <= published.files.items():  # Its data files are in no folder.
        folder = str(await fetch_models(store, published.models)) if published.models else version.folder
        sources = {**version.sources, **published.files}
        return structs.replace(version, folder=folder, sources=sources, documents=published.documents)
    return version


async def latest_digest(store: Store, name: str) -> str | None:
    kept = await store.get(f"latest:{name}")
    return kept.decode() if kept else None
