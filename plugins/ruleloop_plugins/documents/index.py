"""An index on disk, with a manifest of what is in it. Any number of processes may share one."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from threading import Event
from zlib import crc32

from filelock import FileLock
from msgspec import DecodeError, Struct, json, structs
from tantivy import IndexWriter, Searcher

from ruleloop import Document, Files, ProblemError, ToolError
from ruleloop_plugins.documents.finding import Stamp, stamp
from ruleloop_plugins.documents.ranking import WRITER_BYTES, entry, open_index

# Hears how many of the changed files are done, and how many there are.
Progress = Callable[[int, int], object]
# Is given a file's content and its path.
Cutter = Callable[[bytes, str], Document]

_MANIFEST = "manifest.json"
_SEGMENTS = "segments"
_CHUNK_BYTES = 1 << 20


class Indexed(Struct, frozen=True):
    """What the index holds of one file. `problem` says why that is nothing."""

    stamp: Stamp = ()
    digest: str = ""
    passages: int = 0
    problem: str = ""


class Manifest(Struct, frozen=True):
    """`checksums` are those of the index's own files, and None while they are being written."""

    files: dict[str, Indexed] = {}
    checksums: dict[str, int] | None = None


@dataclass(frozen=True)
class Snapshot:
    """The index at one moment. `changed` counts the files that were read or dropped to get there."""

    searcher: Searcher
    files: Mapping[str, Indexed]
    changed: int
    own_files: Mapping[Path, Stamp]

    @property
    def is_untouched(self) -> bool:
        """tantivy maps its files into memory, and reading one that was cut short would kill the process."""
        return all(stamp(path) == was for path, was in self.own_files.items())


def update(
    home: Path,
    files: Files,
    cut: Cutter,
    stamps: Mapping[str, Stamp],
    stop: Event,
    progress: Progress,
    *,
    existed: bool,
) -> Snapshot:
    """Bring the index in `home` up to date. A damaged one is removed, and reported by a `ToolError`."""
    with FileLock(f"{home}.lock").acquire(cancel_check=stop.is_set):
        known = _verified(home, existed).files
        # A file that could not be read is tried again, since the cause may have been a missing extra.
        due = [path for path in stamps if path not in known or known[path].stamp != stamps[path] or known[path].problem]
        gone = known.keys() - stamps.keys()
        (home / _SEGMENTS).mkdir(parents=True, exist_ok=True)
        index, now = open_index(home / _SEGMENTS), {path: known[path] for path in known if path not in gone}
        if due or gone:
            _write(home, Manifest())  # Should this process be killed, the next one starts afresh.
            with index.writer(WRITER_BYTES, 1) as writer:
                for path in gone:
                    writer.delete_documents_by_term("file", path)
                for done, path in enumerate(due, 1):
                    if stop.is_set():
                        break
                    now[path] = _index_file(writer, files, cut, path, stamps[path], known.get(path, Indexed()))
                    progress(done, len(due))
            _write(home, Manifest(now, _checksums(home)))
            index.reload()
        changed = len(gone) + sum(now[path].digest != known.get(path, Indexed()).digest for path in now)
        own_files = {path: stamp(path) for path in (home / _MANIFEST, *_segment_files(home))}
        return Snapshot(index.searcher(), now, changed, own_files)


def _index_file(writer: IndexWriter, files: Files, cut: Cutter, path: str, seen: Stamp, known: Indexed) -> Indexed:
    try:
        content = files.read(path)
        digest = sha256(content).hexdigest()
        if digest == known.digest:
            return structs.replace(known, stamp=seen)
        _, doc, passages = cut(content, path)
    except ProblemError as error:
        writer.delete_documents_by_term("file", path)
        return Indexed(seen, problem=str(error))
    writer.delete_documents_by_term("file", path)
    for passage in passages:
        writer.add_document(entry(path, passage.heading, passage.text, source=path, doc=doc))
    return Indexed(seen, digest, len(passages))


def _verified(home: Path, existed: bool) -> Manifest:
    if not home.exists() and not existed:
        home.mkdir()
        _write(home, Manifest())
    with suppress(OSError, ValueError, DecodeError):
        manifest = json.decode((home / _MANIFEST).read_bytes(), type=Manifest)
        if manifest.checksums is None:
            shutil.rmtree(home / _SEGMENTS, ignore_errors=True)
        if manifest.checksums is None or manifest.checksums == _checksums(home):
            return manifest
    if home.exists():
        shutil.rmtree(home)
    raise ToolError("damaged_index", "The index is missing or damaged, and is being built again.")


def _write(home: Path, manifest: Manifest) -> None:
    unfinished = home / f"{_MANIFEST}.new"
    unfinished.write_bytes(json.encode(manifest))
    unfinished.replace(home / _MANIFEST)


def _segment_files(home: Path) -> list[Path]:
    return [path for path in (home / _SEGMENTS).iterdir() if not path.name.startswith(".")]


def _checksums(home: Path) -> dict[str, int]:
    """tantivy does not check its files as it reads them."""
    checksums = dict.fromkeys((path.name for path in _segment_files(home)), 0)
    for name in checksums:
        with (home / _SEGMENTS / name).open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                checksums[name] = crc32(chunk, checksums[name])
    return checksums
