"""Creates the `ruleloop` schema, and brings it up to date.

File n of `migrations/` takes a store from format n - 1 to format n. A released file never changes: add another.
"""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from ruleloop import StoreError
from ruleloop_plugins.postgres.database import fetch
from ruleloop_plugins.postgres.pools import Connection

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))

_OLDEST_SERVER = 14


def _queue_sql() -> Path:
    """Procrastinate's own SQL, found without the cost of importing it."""
    spec = find_spec("procrastinate")
    if not (spec and spec.origin):
        raise ModuleNotFoundError(name="procrastinate")
    return Path(spec.origin).with_name("sql")


_QUEUE_SCHEMA = _queue_sql() / "schema.sql"
_QUEUE_MIGRATIONS = sorted((_queue_sql() / "migrations").glob("*.sql"))


async def migrate(connection: Connection) -> None:
    """Servers that start together take turns, and the later ones find nothing to do."""
    if connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise StoreError(f"The store needs PostgreSQL {_OLDEST_SERVER} or later.")
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise StoreError(f"This database's encoding is {encoding}. Create one with: createdb -E UTF8 -T template0 NAME")
    async with connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('ruleloop format'), 0)")
        version, queue_version = await _format(connection) or await _create(connection)
        if version > len(MIGRATIONS):
            raise StoreError(
                f"This store has format {version}, from a newer ruleloop. This one reads up to format "
                f"{len(MIGRATIONS)}: upgrade ruleloop to open it."
            )
        pending = [file for file in _QUEUE_MIGRATIONS if file.name > queue_version] + MIGRATIONS[version:]
        for file in pending:
            await connection.execute(file.read_bytes())
        if pending:
            latest = max(queue_version, _QUEUE_MIGRATIONS[-1].name)
            await fetch(connection, "UPDATE format SET version = %s, queue_version = %s", len(MIGRATIONS), latest)


async def _format(connection: Connection) -> tuple[int, str] | None:
    tables = await fetch(connection, "SELECT tablename::text FROM pg_tables WHERE schemaname = 'ruleloop'")
    if not tables:
        return None
    if ["format"] not in tables:
        raise StoreError('The schema "ruleloop" in this database belongs to another program.')
    [(version, queue_version)] = await fetch(connection, "SELECT version, queue_version FROM ruleloop.format")
    return version, queue_version


async def _create(connection: Connection) -> tuple[int, str]:
    # A role that was given the schema may lack the right to create one, even "if not exists".
    if not await fetch(connection, "SELECT 1 FROM pg_namespace WHERE nspname = 'ruleloop'"):
        await connection.execute("CREATE SCHEMA ruleloop")
    await connection.execute("CREATE TABLE ruleloop.format AS SELECT 0 AS version, '' AS queue_version")
    await connection.execute(_QUEUE_SCHEMA.read_bytes())
    return 0, _QUEUE_MIGRATIONS[-1].name
