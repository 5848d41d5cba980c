"""What a store provides to hold documents, so that each is cut and embedded once for all its servers.

Documents and passages are named by their content, so nothing here ever changes, and the versions of a set can be
searched side by side. All of it can be made again from the files. Methods block, and raise `StoreError`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Passage(NamedTuple):
    """Passages with the same words have the same `name`, and share a vector."""

    name: bytes
    heading: str
    text: str


class Document(NamedTuple):
    """One file. `doc` is its front matter, as text."""

    source: str
    doc: Mapping[str, Any]
    passages: Sequence[Passage]


class Reading(Protocol):
    """What a ruleset makes of a document. An archive keeps it for people to query."""

    @property
    def identity(self) -> str:
        """Differs whenever the answers would."""

    def date(self, doc: Mapping[str, Any]) -> date | None: ...

    def extracted(self, heading: str, text: str) -> Mapping[str, Sequence[str]]: ...

    def screened(self, document: Document) -> Document:
        """All of it that may be stored: less what the filters block or mask."""


class Embeddings(Protocol):
    """One encoder's vectors for one version of a set. Only those that are `indexed` have a `mean` and a `nearest`."""

    @property
    def indexed(self) -> bool: ...

    def lacking(self) -> set[bytes]:
        """The names of the passages that have no vector."""

    def add(self, names: Sequence[bytes], encode: Callable[[Sequence[bytes]], NDArray[np.float32]]) -> None:
        """`encode` is asked for those that no other process has added, or is adding."""

    def vectors(self) -> Mapping[bytes, NDArray[np.float32]]: ...

    def mean(self) -> NDArray[np.float32] | None: ...

    def nearest(
        self, vector: NDArray[np.float32], count: int, also: Sequence[bytes]
    ) -> Mapping[bytes, NDArray[np.float32]]:
        """The vectors of at least the `count` nearest passages, and of those `also` named."""


class Archive(Protocol):
    """One set of documents of one ruleset. Safe to share between threads."""

    def document(self, name: bytes, cut: Callable[[], Document]) -> Document:
        """`cut` is called only if no process has kept this document whole, or is cutting it."""

    def hold(self, names: Sequence[bytes]) -> Sequence[bytes]:
        """Mark these documents as a version that is in use. If any are missing or damaged, return those instead."""

    def embeddings(self, names: Sequence[bytes], encoder: str, dimensions: int) -> Embeddings:
        """For a version that is held, by the encoder with that `identity`."""


@runtime_checkable
class Archives(Protocol):
    """A store that holds documents."""

    def archive(self, ruleset: str, documents: str, reading: Reading) -> Archive:
        """This does not block. The archive lasts until the store closes."""
