"""The documents and models of a published ruleset. They are read as files, so each machine writes them out."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Any, Protocol, cast

from msgspec import msgpack

from ruleloop.cache import cache_folder
from ruleloop.errors import RuleloopError, StoreError
from ruleloop.files import Files, Folder, join
from ruleloop.ruleset.compiling.documents import ACTION
from ruleloop.ruleset.model import Ruleset
from ruleloop.stores import Store

# An edition is one value in the store, and is held in memory as it loads.
_MOST_BYTES = 200_000_000
# Each file of a model is a value of its own, which editions share.
_MODEL_BYTES = 500_000_000


class _Lister(Protocol):
    def paths(self, config: Mapping[str, Any], files: Files) -> Iterable[str]: ...


def pack_documents(rules: Ruleset) -> dict[str, bytes]:
    packed, size = {}, 0
    for each in rules.documents.values():
        for path in cast(_Lister, rules.plugins.action(ACTION)).paths(each.config, each.files):
            if path not in packed:
                packed[path] = each.files.read(path)
                size += len(packed[path])
            if size > _MOST_BYTES:
                raise RuleloopError(
                    f"Over {_MOST_BYTES // 10**6} MB of documents cannot be published. Serve the folder."
                )
    return packed


def pack_models(rules: Ruleset) -> dict[str, bytes]:
    """The files of the models that lie in the ruleset's folder."""
    packed = {}
    for model in rules.models.values():
        for path, file in getattr(model.provided, "paths", {}).items():
            if (path := join("", path)).partition("/")[0] in ("", ".."):
                raise RuleloopError(f'To publish the model "{model.name}", give its path from the ruleset\'s folder.')
            if file.stat().st_size > _MODEL_BYTES:
                raise RuleloopError(
                    f'"{path}" is over {_MODEL_BYTES // 10**6} MB, and cannot be published. '
                    "Name a model on the hub, or serve the folder."
                )
            packed[path] = file.read_bytes()
    return packed


def with_documents(rules: Ruleset, packed: Mapping[str, bytes]) -> Ruleset:
    """Editions with the same documents share their folder, and its index."""
    if not rules.documents:
        return rules
    folder = _folder_for(packed)
    for path, content in packed.items():
        if _digest_of(folder / path) != sha256(content).hexdigest():
            _write(folder, path, content)
    documents = {name: replace(each, files=Folder(folder)) for name, each in rules.documents.items()}
    return replace(rules, documents=MappingProxyType(documents))


async def fetch_models(store: Store, digests: Mapping[str, str]) -> Path:
    """A folder with these files and no others, to stand in for the ruleset's own."""
    folder = _folder_for(digests)
    for path, digest in digests.items():
        if await asyncio.to_thread(_digest_of, folder / path) != digest:
            content = await store.get(model_key(digest))
            if content is None:
                raise StoreError(f'The store has lost the file "{path}". Publish the ruleset again.')
            await asyncio.to_thread(_write, folder, path, content)
    return folder


def model_key(digest: str) -> str:
    return f"model:{digest}"


def _folder_for(contents: Mapping[str, object]) -> Path:
    return cache_folder().absolute() / "published" / sha256(msgpack.encode(contents, order="sorted")).hexdigest()[:32]


def _digest_of(file: Path) -> str | None:
    with suppress(OSError), file.open("rb") as opened:
        return file_digest(opened, "sha256").hexdigest()
    return None


def _write(folder: Path, path: str, content: bytes) -> None:
    """The file appears whole, since other processes may be reading."""
    file = Path(os.path.normpath(folder / path))
    if not file.is_relative_to(folder):
        raise StoreError(f'The published file "{path}" is outside its ruleset\'s folder.')
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (unfinished := Path(scratch, "new")).write_bytes(content)
            unfinished.replace(file)
    except OSError as error:
        raise RuleloopError(
            f"Published files cannot be written to {folder.parent}: {error.strerror}. "
            "Name another folder in RULELOOP_CACHE."
        ) from None
