import asyncio
import sqlite3
import stat
from contextlib import closing

import pytest

from ruleloop import Record, SessionSummary, StoreError
from ruleloop.testing import StoreSuite
from ruleloop_plugins.sqlite import format
from ruleloop_plugins.sqlite.store import MemoryStore, SqliteStore


class TestSqlite(StoreSuite):
    def connect(self, folder):
        return SqliteStore(f"sqlite:///{folder}/a folder/店?.db")


class TestMemory(StoreSuite):
    shared = False

    def connect(self, folder):
        return MemoryStore("memory:")


@pytest.fixture
async def path(tmp_path):
    """A store that holds one record."""
    store = SqliteStore(f"sqlite:///{tmp_path}/store.db")
    await store.open()
    summary = SessionSummary("s", "shop", None, None, "resolved", None, 1.0)
    await (await store.acquire("s")).commit(Record(1, 1.0, "{}", closes=True), summary, release=True)
    await store.close()
    return tmp_path / "store.db"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


async def journal(path):
    store = SqliteStore(f"sqlite:///{path}")
    await store.open()
    try:
        return await store.journal("s")
    finally:
        await store.close()


def test_only_its_owner_can_read_the_file(path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


async def test_a_newer_format_is_refused_and_left_alone(path):
    execute(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="format 99, from a newer ruleloop"):
        await journal(path)
    assert path.read_bytes() == before


async def test_an_older_format_is_migrated_whole_or_not_at_all(path, monkeypatch):
    added = "ALTER TABLE journal ADD COLUMN note TEXT"
    current = list(format.MIGRATIONS)
    monkeypatch.setattr(format, "MIGRATIONS", [*current, (added, "not a statement")])
    with pytest.raises(StoreError):
        await journal(path)
    monkeypatch.setattr(format, "MIGRATIONS", [*current, (added,)])
    assert await journal(path) == [Record(1, 1.0, "{}", closes=True)]
    assert execute(path, "PRAGMA user_version") == [(len(current) + 1,)]


async def test_a_file_of_another_kind_is_refused(tmp_path):
    execute(tmp_path / "other.db", "CREATE TABLE orders (id)")
    (tmp_path / "notes.db").write_text("These are not the bytes of a database." * 10)
    for name, complaint in [("other.db", "another program"), ("notes.db", "not a database"), ("", "unable to open")]:
        with pytest.raises(StoreError, match=complaint):
            await journal(tmp_path / name)


async def test_another_process_with_the_write_lock_does_not_block_the_loop(path):
    store = SqliteStore(f"sqlite:///{path}")
    await store.open()
    with closing(sqlite3.connect(path, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        writing = asyncio.create_task(store.put("key", b"value"))
        await asyncio.sleep(0.05)
        assert not writing.done()
    await writing
    assert await store.get("key") == b"value"
    await store.close()


async def test_a_tentative_lease_that_commits_once_takes_no_ticket(path):
    store = SqliteStore(f"sqlite:///{path}")
    await store.open()
    statements = []
    store._database._db.set_trace_callback(statements.append)
    await store.glance("s", "m1").commit(Record(2, 1.0, "{}", closes=True), release=True)
    await store.close()
    assert statements.count("COMMIT") == 1
    assert not any("INTO leases" in statement for statement in statements)


async def test_commits_that_come_together_share_one_synced_transaction(path):
    store = SqliteStore(f"sqlite:///{path}")
    await store.open()
    leases = [await store.acquire(str(number)) for number in range(10)]
    statements = []
    store._database._db.set_trace_callback(statements.append)
    await asyncio.gather(*(lease.commit(Record(1, 1.0, "{}")) for lease in leases))
    await store.close()
    assert statements[0] == "PRAGMA synchronous = FULL"
    assert statements.count("COMMIT") == 1
