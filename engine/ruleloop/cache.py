"""Plain data that was slow to work out, kept on disk by content. Losing or damaging it costs only time."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import msgspec

T = TypeVar("T")

MAX_BYTES = 256_000_000
MAX_ENTRIES = 2_000

# The folder may be one that holds other things, and only files named so are ever removed.
_SUFFIX = ".ruleloop-cache"
_CHECKSUM_BYTES = 4


def key(*parts: object) -> str:
    """A name for what this version of the engine makes of `parts`, which are bytes, text or other plain data."""
    return sha256(msgspec.msgpack.encode((_engine_version(), parts))).hexdigest()


def load(key: str, shape: type[T]) -> T | None:
    """What was saved under `key`, if it is intact and of this shape: any type that msgspec can decode."""
    with suppress(OSError, msgspec.DecodeError):
        entry = cache_folder() / (key + _SUFFIX)
        stored = entry.read_bytes()
        content = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(content):
            with suppress(OSError):
                os.utime(entry)
            return msgspec.msgpack.decode(content, type=shape)
    return None


def save(key: str, value: object) -> None:
    content = msgspec.msgpack.encode(value)
    with suppress(OSError):
        folder = cache_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, unfinished = tempfile.mkstemp(_SUFFIX, dir=folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(_checksum(content) + content)
        Path(unfinished).replace(folder / (key + _SUFFIX))
        _trim(folder)


def _trim(folder: Path) -> None:
    """Remove the entries used longest ago."""
    entries = {entry: entry.stat() for entry in folder.glob(f"*{_SUFFIX}")}
    size = 0
    for count, entry in enumerate(sorted(entries, key=lambda entry: -entries[entry].st_mtime_ns), 1):
        size += entries[entry].st_size
        if size > MAX_BYTES or count > MAX_ENTRIES:
            entry.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Where to keep what can be worked out again. It may not exist yet."""
    if chosen := os.environ.get("RULELOOP_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("ruleloop", appauthor=False)


def _checksum(content: bytes) -> bytes:
    return crc32(content).to_bytes(_CHECKSUM_BYTES)


@cache
def _engine_version() -> bytes:
    """A digest of the engine's source, since a checkout changes without a new version number."""
    digest = sha256()
    # Every start pays for this, and pathlib would take three times as long.
    for folder, _, names in sorted(os.walk(Path(__file__).parent)):
        for name in sorted(name for name in names if name.endswith(".py") and not name.startswith(".")):
            with open(f"{folder}/{name}", "rb", buffering=0) as source:  # noqa: PTH123
                digest.update(source.read())
    return digest.digest()
