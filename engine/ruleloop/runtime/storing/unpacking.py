"""The documents that travel with a published ruleset. They are searched as files, so each machine writes them out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Any, Protocol, cast

from msgspec import msgpack

from ruleloop.cache import cache_folder
from ruleloop.errors import RuleloopError
from ruleloop.files import Files, Folder, Stored
from ruleloop.ruleset.compiling.documents import ACTION
from ruleloop.ruleset.model import Ruleset

# An edition is one value in the store, and is held in memory as it loads.
_MOST_BYTES = 200_000_000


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


def with_documents(rules: Ruleset, packed: Mapping[str, bytes]) -> Ruleset:
    """Their folder is named by their content, so editions with the same documents share it, and its index."""
    if not rules.documents:
        return rules
    folder = cache_folder().absolute() / "published" / sha256(msgpack.encode(packed, order="sorted")).hexdigest()[:32]
    try:
        _unpack(Stored(packed), folder)
    except OSError as error:
        raise RuleloopError(
            f"The documents of {rules.name} cannot be written to {folder.parent}: {error.strerror}. "
            "Name another folder in RULELOOP_CACHE."
        ) from None
    documents = {name: replace(each, files=Folder(folder)) for name, each in rules.documents.items()}
    return replace(rules, documents=MappingProxyType(documents))


def _unpack(files: Stored, folder: Path) -> None:
    """Mends what is missing or damaged. Each file appears whole, since other processes may be reading."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        for path in files.contents:
            content, file, unfinished = files.read(path), folder / path, Path(scratch, "new")
            if not (file.is_file() and file.read_bytes() == content):
                file.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(content)
                unfinished.replace(file)
