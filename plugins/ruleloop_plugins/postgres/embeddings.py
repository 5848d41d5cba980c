"""The vectors of a set of documents, and with pgvector the search among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import LiteralString

import numpy as np
from msgspec import json
from numpy.typing import NDArray
from psycopg import sql

from ruleloop import StoreError
from ruleloop_plugins.postgres.blocking import Connection, Connections, digest
from ruleloop_plugins.postgres.database import Row

Floats = NDArray[np.float32]

# Up to this many passages, comparing with each in memory is as quick as the index, which can miss one unlike the rest.
_FEW = 20_000
# The index holds rounded vectors, so the caller gets some more to rank.
_SPARE = 5

# Each `OFFSET 0` keeps a look-up from becoming a join, which is planned badly just after many rows have come.
_PASSAGES = """
    (SELECT name, (SELECT vector FROM embeddings WHERE (space, name) = ({space}, cut.name))
    FROM members, LATERAL (SELECT name FROM cuts WHERE document = members.document OFFSET 0) cut
    WHERE version = {version} OFFSET 0) passages"""
_EXACTLY = f"""
    SELECT name FROM {_PASSAGES} WHERE vector IS NOT NULL
    ORDER BY vector::{{pgvector}}.vector OPERATOR({{pgvector}}.<#>) %s::real[]::{{pgvector}}.vector LIMIT %s"""
_BY_INDEX = """
    SELECT name FROM embeddings WHERE space = {space} AND EXISTS (
        SELECT FROM cuts WHERE name = embeddings.name
        AND EXISTS (SELECT FROM members WHERE (version, document) = ({version}, cuts.document) OFFSET 0) OFFSET 0)
    ORDER BY vector::{half} OPERATOR({pgvector}.<#>) %s::real[]::{half} LIMIT %s"""
_THOROUGHLY = """
    SET LOCAL enable_sort = off; SET LOCAL hnsw.ef_search = 200; SET LOCAL hnsw.iterative_scan = strict_order"""
_NAMED = """
    SELECT one, array_send(vector) FROM unnest(%b::bytea[]) one,
    LATERAL (SELECT vector FROM embeddings WHERE (space, name) = ({space}, one) OFFSET 0) embedding"""
_SIZE = "SELECT coalesce(sum(cuts), 0) FROM members JOIN documents ON id = document WHERE version = {version}"
_ADD = """
    INSERT INTO embeddings SELECT %s, name, vector::real[] FROM unnest(%b::bytea[], %b::text[]) given (name, vector)
    ORDER BY name ON CONFLICT DO NOTHING"""


class PostgresEmbeddings:
    """`pgvector` is the extension's schema, where it indexes this space."""

    def __init__(self, connections: Connections, space: int, version: bytes, dimensions: int, pgvector: str | None):
        self._connections = connections
        self._space = space
        schema = sql.Identifier(pgvector or "public")
        half = sql.SQL("{}.halfvec({})").format(schema, dimensions)
        self._names = {"space": space, "version": version, "pgvector": schema, "half": half}
        self.indexed = pgvector is not None and self._rows(_SIZE)[0][0] > _FEW

    def lacking(self) -> set[bytes]:
        return {name for (name,) in self._rows(f"SELECT name FROM {_PASSAGES} WHERE vector IS NULL")}

    def add(self, names: Sequence[bytes], encode: Callable[[Sequence[bytes]], Floats]) -> None:
        def add_lacking(connection: Connection) -> None:
            known = self._named(connection, names)
            if due := [name for name in names if name not in known]:
                connection.execute(_ADD, [self._space, due, [_as_array(vector) for vector in encode(due)]])

        self._connections.in_turn(digest(self._space), add_lacking)

    def vectors(self) -> dict[bytes, Floats]:
        query = f"SELECT name, array_send(vector) FROM {_PASSAGES} WHERE vector IS NOT NULL"
        return {name: _as_vector(sent) for name, sent in self._rows(query)}

    def mean(self) -> Floats | None:
        query = f"SELECT array_send({{pgvector}}.avg(vector::{{pgvector}}.vector)::real[]) FROM {_PASSAGES}"
        [(sent,)] = self._rows(query)
        return _as_vector(sent) if sent else None

    def nearest(self, vector: Floats, count: int, also: Sequence[bytes]) -> dict[bytes, Floats]:
        def find(connection: Connection) -> dict[bytes, Floats]:
            asked = [_as_array(vector), count + _SPARE]
            with connection.transaction():
                connection.execute(_THOROUGHLY)
                near = connection.execute(self._filled(_BY_INDEX), asked).fetchall()
            if len(near) < count:  # The index can lose its way among the passages of other versions.
                near = connection.execute(self._filled(_EXACTLY), asked).fetchall()
            return self._named(connection, {name for (name,) in near} | set(also))

        if not (found := self._connections.run(find)):
            raise StoreError("The store has lost the vectors, and they are being made again.")
        return found

    def _named(self, connection: Connection, names: Iterable[bytes]) -> dict[bytes, Floats]:
        rows = connection.execute(self._filled(_NAMED), [list(names)], binary=True)
        return {name: _as_vector(sent) for name, sent in rows}

    def _rows(self, query: LiteralString) -> list[Row]:
        return self._connections.rows(self._filled(query))

    def _filled(self, query: LiteralString) -> sql.Composed:
        """Only a space that is written out lets its index be chosen."""
        return sql.SQL(query).format(**self._names)


def _as_array(vector: Floats) -> str:
    return "{" + json.encode(vector.tolist())[1:-1].decode() + "}"


def _as_vector(sent: bytes) -> Floats:
    """An array is sent as five words of header, and then each number after its length."""
    return np.frombuffer(sent, ">f4")[6::2].astype(np.float32)
