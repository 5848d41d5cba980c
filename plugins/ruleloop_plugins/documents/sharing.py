"""Documents in a store that holds them. One process cuts each, and every machine's index is made from the store's."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Event

from ruleloop import Archive, Document, Files, ProblemError
from ruleloop_plugins.documents.index import Indexed, Progress
from ruleloop_plugins.documents.reading import cut_document


class Shared:
    """`cut` counts the files that this process had to cut."""

    def __init__(self, archive: Archive, files: Files) -> None:
        self.archive = archive
        self.cut = 0
        self._files = files

    def read(self, content: bytes, path: str) -> Document:
        def cut() -> Document:
            document = cut_document(content, path)
            self.cut += 1
            return document

        return self.archive.document(_name(path, sha256(content).hexdigest()), cut)

    def hold(self, indexed: Mapping[str, Indexed], stop: Event, progress: Progress) -> list[bytes]:
        """Returns the version's names. An index that was made for another store has files that this one lacks."""
        paths = {_name(path, file.digest): path for path, file in indexed.items() if not file.problem}
        if missing := self.archive.hold(list(paths)):
            for done, name in enumerate(missing, 1):
                if stop.is_set():
                    break
                with suppress(ProblemError):  # It has just changed, so it is about to be indexed again.
                    self.read(self._files.read(paths[name]), paths[name])
                progress(done, len(missing))
            self.archive.hold(list(paths))
        return list(paths)


@cache
def method() -> str:
    """Differs with any other way of cutting or indexing."""
    return sha256(b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()


def _name(path: str, digest: str) -> bytes:
    return sha256(repr((method(), path, digest)).encode()).digest()
