"""Embeds each passage once. The store or the index's folder keeps documents' vectors, and the engine a user's."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp
from threading import Event
from zipfile import BadZipFile

import numpy as np

import ruleloop
from ruleloop_plugins.documents.blending import Embedded, Hit
from ruleloop_plugins.documents.index import Progress
from ruleloop_plugins.documents.words import name_of, short_digest, words_of
from ruleloop_plugins.meaning import Floats

_AT_A_TIME = 128
# A long past is caught up with over several searches, latest first.
_NEW_IN_A_SEARCH = 256


def embed_beside_index(
    encoder: ruleloop.Encoder, passages: Sequence[Hit], home: Path, stop: Event, progress: Progress
) -> Embedded:
    """What is done by a `stop` or a failure is kept for next time."""
    named = [(name_of(passage), passage) for passage in passages]
    file = Path(f"{home}.{short_digest(encoder.identity).hex()}.npz")
    kept = _read(file)
    vectors = {name: kept[name] for name, _ in named if name in kept}
    texts = {name: words_of(passage) for name, passage in named if name not in kept}
    try:
        for some in _batches(encoder, texts, stop, progress):
            vectors.update(zip(some, encoder.encode([texts[name] for name in some]), strict=True))
    finally:
        if vectors.keys() != kept.keys():
            _write(file, vectors)
    return Embedded.in_memory(encoder, [(passage, vectors[name]) for name, passage in named if name in vectors])


def embed_in_store(
    encoder: ruleloop.Encoder, passages: Sequence[Hit], embeddings: ruleloop.Embeddings, stop: Event, progress: Progress
) -> Embedded:
    named, lacking = [(name_of(passage), passage) for passage in passages], embeddings.lacking()
    texts = {name: words_of(passage) for name, passage in named if name in lacking}
    for some in _batches(encoder, texts, stop, progress):
        embeddings.add(some, lambda names: encoder.encode([texts[name] for name in names]))
    if embeddings.indexed:
        return Embedded.in_store(encoder, passages, embeddings)
    vectors = embeddings.vectors()
    return Embedded.in_memory(encoder, [(passage, vectors[name]) for name, passage in named if name in vectors])


def embed_texts(
    model: ruleloop.NamedModel, passages: Sequence[Hit], notes: Sequence[bytes | None]
) -> tuple[Embedded, list[bytes | None]]:
    """Each passage has a note from an earlier search, or none. Returns the notes as they are now."""
    encoder = model.encoder()
    mark = short_digest(encoder.identity)
    now = [note if note and note.startswith(mark) else None for note in notes]
    due = [row for row, note in enumerate(now) if not note and encoder.can_read(words_of(passages[row]))]
    if due := due[:_NEW_IN_A_SEARCH]:
        for row, vector in zip(due, encoder.encode([words_of(passages[row]) for row in due]), strict=True):
            now[row] = mark + vector.astype("<f4").tobytes()
    vectors = ((passage, note[len(mark) :]) for passage, note in zip(passages, now, strict=True) if note)
    return Embedded.in_memory(encoder, [(passage, np.frombuffer(vector, "<f4")) for passage, vector in vectors]), now


def _batches(
    encoder: ruleloop.Encoder, texts: Mapping[bytes, str], stop: Event, progress: Progress
) -> Iterator[list[bytes]]:
    due = [name for name, text in texts.items() if encoder.can_read(text)]
    for start in range(0, len(due), _AT_A_TIME):
        if stop.is_set():
            return
        yield due[start : start + _AT_A_TIME]
        progress(min(start + _AT_A_TIME, len(due)), len(due))


def _read(file: Path) -> dict[bytes, Floats]:
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), file.open("rb") as opened:
        kept = np.load(opened, allow_pickle=False)
        return {name.tobytes(): vector for name, vector in zip(kept["names"], kept["vectors"], strict=True)}
    return {}


def _write(file: Path, vectors: dict[bytes, Floats]) -> None:
    with suppress(OSError):
        descriptor, unfinished = mkstemp(dir=file.parent)
        with os.fdopen(descriptor, "wb") as opened:
            np.savez(opened, names=[np.frombuffer(name, np.uint8) for name in vectors], vectors=[*vectors.values()])
        Path(unfinished).replace(file)
