"""A set of documents in the store. Its tables are in `migrations/004_documents.sql`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import json

from ruleloop import Document, Embeddings, Passage, Reading
from ruleloop_plugins.postgres.blocking import Connection, Connections, digest
from ruleloop_plugins.postgres.database import escaped, unescaped

_READ = """
    SELECT screened, source, doc, coalesce(names, '{}'), coalesce(headings, '{}'), coalesce(texts, '{}')
    FROM whole_documents, LATERAL (
        SELECT array_agg(name) names, array_agg(heading) headings, array_agg(text) texts
        FROM (SELECT * FROM cuts WHERE document = id ORDER BY position) ordered) passages
    WHERE id = %s"""
# Not synced: a document that a crash loses is found missing when its version is held.
_WRITE = """
    WITH document AS (
        INSERT INTO documents SELECT %s, %s, %s, %s, %s, %s WHERE set_config('synchronous_commit', 'off', true) = 'off'
        ON CONFLICT (id) DO UPDATE SET added = now() RETURNING id)
    INSERT INTO cuts SELECT id, position, name, heading, text, extracted
    FROM document, unnest(%b::bytea[], %b::text[], %b::text[], %b::text[])
        WITH ORDINALITY AS given (name, heading, text, extracted, position)
    ON CONFLICT DO NOTHING"""


class PostgresArchive:
    def __init__(self, connections: Connections, ruleset: str, documents: str, reading: Reading) -> None:
        self._connections = connections
        self._set = escaped(ruleset), escaped(documents)
        self._reading = reading

    def document(self, name: bytes, cut: Callable[[], Document]) -> Document:
        key = self._key(name)

        def read_or_cut(connection: Connection) -> Document:
            if row := connection.execute(_READ, [key], binary=True).fetchone():
                screened, source, doc, *columns = unescaped(row)
                return cut() if screened else Document(source, json.decode(doc), list(map(Passage, *columns)))
            self._write(connection, key, document := cut())
            return document

        return self._connections.in_turn(key, read_or_cut)

    def hold(self, names: Sequence[bytes]) -> Sequence[bytes]:
        keys, query = {self._key(name): name for name in names}, "SELECT * FROM hold_version(%s, %s, %s, %b)"
        return [keys[key] for (key,) in self._connections.rows(query, self._version(names), *self._set, list(keys))]

    def embeddings(self, names: Sequence[bytes], encoder: str, dimensions: int) -> Embeddings:
        from ruleloop_plugins.postgres.embeddings import PostgresEmbeddings

        space = int.from_bytes(digest(self._set, encoder, dimensions)[:7])
        [(pgvector,)] = self._connections.rows("SELECT open_space(%s, %s, %s, %s)", space, *self._set, dimensions)
        return PostgresEmbeddings(self._connections, space, self._version(names), dimensions, pgvector)

    def _write(self, connection: Connection, key: bytes, document: Document) -> None:
        source, doc, passages = kept = self._reading.screened(document)
        columns = (
            [passage.name for passage in passages],
            [escaped(passage.heading) for passage in passages],
            [escaped(passage.text) for passage in passages],
            [self._extracted(passage) for passage in passages],
        )
        file = escaped(source), self._reading.date(document.doc), json.encode(doc).decode(), len(passages)
        connection.execute(_WRITE, [key, *file, kept != document, *columns])

    def _extracted(self, passage: Passage) -> str:
        found = self._reading.extracted(passage.heading, passage.text)
        return json.encode({key: values[0] if len(values) == 1 else values for key, values in found.items()}).decode()

    def _key(self, name: bytes) -> bytes:
        return digest(self._reading.identity, name)

    def _version(self, names: Sequence[bytes]) -> bytes:
        return digest(self._set, self._reading.identity, sorted(names))
