"""The tables of a store, and the way from each format to the next."""

import sqlite3

from ruleloop import StoreError

APPLICATION_ID = int.from_bytes(b"rulp")

# Entry n takes a store from format n to format n + 1. A released entry never changes: add another.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE journal (
            id INTEGER PRIMARY KEY, previous INTEGER, session TEXT NOT NULL, number INTEGER NOT NULL,
            at REAL NOT NULL, body TEXT NOT NULL, closes INTEGER NOT NULL, answers TEXT)""",
        "CREATE INDEX journal_answers ON journal (session, answers) WHERE answers IS NOT NULL",
        """CREATE TABLE sessions (
            session TEXT PRIMARY KEY, ruleset TEXT NOT NULL, user TEXT, route TEXT, status TEXT NOT NULL, reason TEXT,
            updated REAL NOT NULL, due REAL, needed_until REAL NOT NULL, head INTEGER NOT NULL) WITHOUT ROWID""",
        "CREATE INDEX sessions_due ON sessions (ruleset, due) WHERE due IS NOT NULL",
        "CREATE INDEX sessions_user ON sessions (user) WHERE user IS NOT NULL",
        "CREATE TABLE belongings (owner TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, key)) WITHOUT ROWID",
        """CREATE TABLE leases (
            session TEXT, ticket INTEGER, holder TEXT NOT NULL, signal TEXT,
            PRIMARY KEY (session, ticket)) WITHOUT ROWID""",
        "CREATE TABLE kept (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires REAL, owner TEXT)",
        "CREATE INDEX kept_expires ON kept (expires) WHERE expires IS NOT NULL",
        "CREATE TABLE counts (key TEXT NOT NULL, at REAL NOT NULL, expires REAL NOT NULL, owner TEXT)",
        "CREATE INDEX counts_window ON counts (key, at)",
        "CREATE INDEX counts_expires ON counts (expires)",
    ),
]


def pending_migrations(db: sqlite3.Connection) -> list[tuple[str, ...]]:
    """What the file lacks of the current format. Refuses a file that this release must not touch."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError("This database belongs to another program. Give ruleloop a file of its own.")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"This store has format {version}, from a newer ruleloop. This one reads up to format {len(MIGRATIONS)}: "
            "upgrade ruleloop to open it."
        )
    return MIGRATIONS[version:]


def migrate(db: sqlite3.Connection) -> None:
    """Bring the file up to date, inside the caller's transaction."""
    for migration in pending_migrations(db):
        for statement in migration:
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
