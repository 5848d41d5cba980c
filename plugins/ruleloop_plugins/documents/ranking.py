"""Ranks passages with tantivy's BM25, and leaves out those that only brush the query."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import json
from tantivy import Document, Index, Occur, Query, SchemaBuilder, Searcher

from ruleloop_plugins.documents.words import Part, parts_of, spaced, stemmer

WRITER_BYTES = 64_000_000
CANDIDATES = 20

_QUERY_TERMS = 24
# A passage bears on a query if it has this share of its words, or this many of them. One in its heading counts twice.
_ENOUGH_SHARE = 1 / 3
_ENOUGH_WORDS = 2
_SHARE_OF_BEST_SCORE = 0.5

_SCHEMA = (
    SchemaBuilder()
    .add_text_field("file", tokenizer_name="raw", index_option="basic")
    .add_text_field("words", tokenizer_name="stems", index_option="freq")
    .add_bytes_field("passage", stored=True)
    .build()
)


class Match(NamedTuple):
    """The `share` of a query's words that a passage has."""

    share: float
    is_enough: bool


def open_index(folder: Path | None) -> Index:
    """An index on disk, which is created if need be, or else one in memory."""
    index = Index(_SCHEMA, str(folder) if folder else None)
    index.register_tokenizer("stems", stemmer())
    index.config_reader("manual")
    return index


def entry(file: str, heading: str, text: str, **rest: Any) -> Document:
    document = Document()
    document.add_text("file", file)
    document.add_text("words", spaced(f"{heading}\n{heading.rpartition(' > ')[2]}\n{text}"))
    document.add_bytes("passage", json.encode({"heading": heading, "text": text, **rest}))
    return document


def best_passages(searcher: Searcher, query: str) -> list[dict[str, Any]]:
    """What `entry` was given, with a `score` and a `match`. The query is made of terms, so no text is ever syntax."""
    parts = parts_of(query, stemmer())
    counts = {term: searcher.doc_freq("words", term) for part in parts for term in part.terms}
    rarest = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_QUERY_TERMS]
    if not rarest:
        return []
    any_term = Query.boolean_query([(Occur.Should, Query.term_query(_SCHEMA, "words", t, "freq")) for t in rarest])
    match = matcher(query)
    passages: list[dict[str, Any]] = []
    for score, address in searcher.search(any_term, CANDIDATES, count=False).hits:
        if passages and score < passages[0]["score"] * _SHARE_OF_BEST_SCORE:
            break
        passage = json.decode(searcher.doc(address)["passage"][0])
        if (matched := match(passage)).is_enough:
            passages.append(passage | {"score": float(f"{score:.4g}"), "match": matched.share})
    return passages


def matcher(query: str) -> Callable[[dict[str, Any]], Match]:
    analyzer = stemmer()
    parts = parts_of(query, analyzer)
    whole = sum(part.weight for part in parts) or 1

    def match(passage: dict[str, Any]) -> Match:
        heading, text = (set(analyzer.analyze(spaced(passage[key]))) for key in ("heading", "text"))
        matched = _weight_in(parts, heading | text)
        is_enough = matched + _weight_in(parts, heading) >= min(whole * _ENOUGH_SHARE, _ENOUGH_WORDS)
        return Match(round(matched / whole, 2), is_enough)

    return match


def all_passages(searcher: Searcher) -> list[dict[str, Any]]:
    """By source, so that ties fall alike whatever the order of indexing."""
    hits = searcher.search(Query.all_query(), max(searcher.num_docs, 1), count=False).hits
    return sorted((json.decode(searcher.doc(address)["passage"][0]) for _, address in hits), key=itemgetter("source"))


def rank_texts(query: str, texts: Sequence[str]) -> list[dict[str, Any]]:
    index = open_index(None)
    with index.writer(WRITER_BYTES, 1) as writer:
        for position, text in enumerate(texts):
            writer.add_document(entry("", "", text, position=position))
    index.reload()
    return best_passages(index.searcher(), query)


def _weight_in(parts: list[Part], terms: set[str]) -> float:
    return sum(part.weight for part in parts if not terms.isdisjoint(part.terms))
