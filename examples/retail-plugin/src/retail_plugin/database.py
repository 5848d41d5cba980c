"""The shop's records, as JSON in a SQLite file that the operator names."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import ruleloop

Kind = Literal["customers", "orders", "products", "items"]

_SAMPLE = Path(".ruleloop/retail-sample.db")
_TABLE = "CREATE TABLE IF NOT EXISTS records (kind TEXT, id TEXT, record TEXT, PRIMARY KEY (kind, id))"


@dataclass(frozen=True)
class Shop:
    connection: sqlite3.Connection

    def get(self, kind: Kind, id: str) -> Any:
        row = self.connection.execute("SELECT record FROM records WHERE kind = ? AND id = ?", (kind, id)).fetchone()
        if row is None:
            raise ruleloop.ToolError("not_found")
        return json.loads(row[0], parse_float=Decimal)

    def find(self, kind: Kind, where: Mapping[str, str]) -> list[Any]:
        """The records with these values at these dotted keys, whatever the case of their ASCII letters."""
        tests = " AND json_extract(record, ?) = ? COLLATE NOCASE" * len(where)
        values = [part for key, value in where.items() for part in (f"$.{key}", value.strip())]
        rows = self.connection.execute(f"SELECT record FROM records WHERE kind = ?{tests} ORDER BY id", (kind, *values))
        return [json.loads(record, parse_float=Decimal) for (record,) in rows]

    def put(self, kind: Kind, record: Mapping[str, Any]) -> None:
        row = kind, record["id"], json.dumps(record, default=float)
        self.connection.execute("REPLACE INTO records VALUES (?, ?, ?)", row)


def create(path: Path, records: Mapping[Kind, list[Any]]) -> None:
    """Fill a new database. One that has records is left as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _transaction(path) as shop:
        shop.connection.execute(_TABLE)
        if not shop.connection.execute("SELECT 1 FROM records").fetchone():
            for kind, of_kind in records.items():
                for record in of_kind:
                    shop.put(kind, record)


@contextmanager
def open_shop() -> Iterator[Shop]:
    """One transaction on the file in RETAIL_DATABASE, or else on a working copy of the sample."""
    path = Path(os.environ.get("RETAIL_DATABASE") or _SAMPLE)
    if path == _SAMPLE:
        create(path, sample())
    elif not path.is_file():
        raise ruleloop.ToolError("no_database")
    with _transaction(path) as shop:
        yield shop


def sample() -> dict[Kind, list[Any]]:
    records: dict[Kind, list[Any]] = json.loads(files("retail_plugin").joinpath("sample.json").read_bytes())
    return records


@contextmanager
def _transaction(path: Path) -> Iterator[Shop]:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        yield Shop(connection)
