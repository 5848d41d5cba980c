"""Rulesets that live in the store, so that every server runs the same one and all switch together."""

from __future__ import annotations

import asyncio
import time
import zlib
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, json, msgpack

from ruleloop.errors import RuleloopError, StoreError
from ruleloop.files import Stored
from ruleloop.registry import Registry
from ruleloop.ruleset.compiling.views import Recording
from ruleloop.ruleset.load import compile_ruleset, locate
from ruleloop.ruleset.model import Ruleset
from ruleloop.runtime.storing.locks import holding
from ruleloop.runtime.storing.unpacking import fetch_models, model_key, pack_documents, pack_models, with_documents
from ruleloop.stores import Belonging, Store

_LIVE = "live"
_EDITION = "edition "


class Bundle(Struct, frozen=True):
    """Every file that loading a ruleset reads, its tables and its tools' data too, and what it searches.

    Of its `models`' files it has only the digests.
    """

    main: str
    files: Mapping[str, bytes]
    documents: Mapping[str, bytes]
    models: Mapping[str, str]

    def load(self, registry: Registry, folder: Path) -> Ruleset:
        """`folder` holds its models."""
        rules = compile_ruleset(_Published(self.files, folder), self.main, registry)
        return with_documents(replace(rules, folder=Path()), self.documents)


class Parcel(NamedTuple):
    """A bundle, and the files of its models by their digests."""

    bundle: Bundle
    models: Mapping[str, bytes]


class _Published(Stored):
    """Its folder holds only its models, and means nothing to a reader."""

    def shown(self, path: str) -> str:
        return path


class Edition(Struct, frozen=True):
    """One publication. `replaced` is the number of the edition that was live until then."""

    number: int
    digest: str
    at: float
    replaced: int | None


def bundle(path: str | PathLike[str], registry: Registry) -> tuple[Ruleset, Parcel]:
    folder, main = locate(path)
    read = Recording(folder)
    rules = compile_ruleset(read, main, registry)
    models = pack_models(rules)
    digests = {path: sha256(content).hexdigest() for path, content in models.items()}
    contents = {digests[path]: content for path, content in models.items()}
    return rules, Parcel(Bundle(main, read.contents, pack_documents(rules), digests), contents)


async def publish(store: Store, name: str, parcel: Parcel) -> Edition:
    """Make these files live. If they are already, nothing changes."""
    packed = msgpack.encode(parcel.bundle, order="sorted")
    digest = sha256(packed).hexdigest()
    for model, content in parcel.models.items():
        if await store.get(model_key(model)) is None:
            await store.put(model_key(model), content)
    async with holding(store, _owner(name)):
        live = await live_edition(store, name)
        if live and live.digest == digest:
            return live
        edition = Edition(len(await editions(store, name)) + 1, digest, time.time(), live.number if live else None)
        await store.put(f"bundle:{digest}", zlib.compress(packed))
        await store.change([_row(name, f"{_EDITION}{edition.number:09}", edition), _row(name, _LIVE, edition)])
    return edition


async def roll_back(store: Store, name: str, number: int | None = None) -> Edition:
    """Make an edition live again: by default, the one that the live one replaced."""
    async with holding(store, _owner(name)):
        live, known = await live_edition(store, name), await editions(store, name)
        if live is None:
            raise not_published(name)
        wanted = live.replaced if number is None else number
        if wanted is None:
            raise RuleloopError(f'Nothing was live before edition {live.number} of "{name}".')
        if not 1 <= wanted <= len(known):
            raise RuleloopError(f'"{name}" has no edition {wanted}. Its latest is {len(known)}.')
        await store.change([_row(name, _LIVE, known[wanted - 1])])
    return known[wanted - 1]


async def editions(store: Store, name: str) -> list[Edition]:
    """Oldest first."""
    rows = await store.belongings(_owner(name), _EDITION)
    return [json.decode(rows[key], type=Edition) for key in sorted(rows)]


async def live_edition(store: Store, name: str) -> Edition | None:
    row = (await store.belongings(_owner(name), _LIVE)).get(_LIVE)
    return json.decode(row, type=Edition) if row else None


async def published_digest(store: Store, name: str) -> str | None:
    """One small read that changes with any live file. It covers data files, so it is not the `Ruleset.digest`."""
    live = await live_edition(store, name)
    return live.digest if live else None


async def live_bundle(store: Store, name: str) -> Bundle | None:
    digest = await published_digest(store, name)
    if digest is None:
        return None
    packed = await store.get(f"bundle:{digest}")
    if packed is None:
        raise StoreError(f'The store has lost the files of "{name}". Publish another edition.')
    return msgpack.decode(await asyncio.to_thread(zlib.decompress, packed), type=Bundle)


async def load_published(store: Store, name: str, registry: Registry) -> Ruleset:
    files = await live_bundle(store, name)
    if files is None:
        raise not_published(name)
    return await asyncio.to_thread(files.load, registry, await fetch_models(store, files.models))


def not_published(name: str) -> RuleloopError:
    return RuleloopError(f'No ruleset called "{name}" is published in this store. Run: ruleloop publish RULESET')


def _owner(name: str) -> str:
    return f"published:{name}"


def _row(name: str, key: str, edition: Edition) -> Belonging:
    return Belonging(_owner(name), key, json.encode(edition).decode())
