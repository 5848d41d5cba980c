import asyncio
import random
import re
from collections import defaultdict
from contextlib import AsyncExitStack
from itertools import cycle

import psycopg
import pytest

from ruleloop import Belonging, Job, Record, SessionSummary, StoreError, of_user
from ruleloop.registry import Registry
from ruleloop.runtime.storing.storage import open_store
from ruleloop.runtime.storing.unpacking import model_key
from ruleloop.testing import StoreSuite
from ruleloop_plugins.postgres import format, wiping
from ruleloop_plugins.postgres.store import PostgresStore
from servers import free_port, sql

RECORD = Record(1, 1.0, "{}")


class TestPostgres(StoreSuite):
    @pytest.fixture(autouse=True)
    def _databases(self, postgres_server):
        postgres_server.start()
        self.urls = defaultdict(postgres_server.new_database)
        yield
        postgres_server.drop_databases()

    def connect(self, folder):
        return PostgresStore(self.urls[folder])


@pytest.fixture
async def connect(postgres_url):
    async with AsyncExitStack() as exits:
        yield lambda url=postgres_url: exits.enter_async_context(open_store(url, Registry()))


def summary(session):
    return SessionSummary(session, "shop", None, None, "resolved", None, 1.0)


async def test_servers_that_start_together_migrate_once(connect, postgres_url):
    stores = await asyncio.gather(*(connect(postgres_url.replace("postgresql:", "postgres:")) for _ in range(4)))
    assert [await store.sessions() for store in stores] == [[]] * 4
    assert sql(postgres_url, "SELECT version FROM ruleloop.format") == [(len(format.MIGRATIONS),)]


async def test_an_older_format_is_migrated_and_a_newer_refused(connect, postgres_url, monkeypatch, tmp_path):
    await (await connect()).put("key", b"kept")
    (tmp_path / "next.sql").write_text("CREATE TABLE added (percent text DEFAULT '100%')")
    with monkeypatch.context() as newer:
        newer.setattr(format, "MIGRATIONS", [*format.MIGRATIONS, tmp_path / "next.sql"])
        assert await (await connect()).get("key") == b"kept"
    assert sql(postgres_url, "SELECT count(*) FROM ruleloop.added") == [(0,)]
    with pytest.raises(StoreError, match="from a newer ruleloop"):
        await connect()


async def test_a_role_needs_only_a_schema_of_its_own(connect, postgres_url):
    sql(postgres_url, "CREATE ROLE modest LOGIN; CREATE SCHEMA ruleloop AUTHORIZATION modest")
    store = await connect(postgres_url.replace("postgres@", "modest@"))
    await (await store.acquire("s")).commit(RECORD, summary("s"), release=True)
    await store.compact()
    assert await store.journal("s") == [RECORD]


async def leave_traces(store, user):
    """Twice each, since ANALYZE samples only values that recur or differ."""
    for session in (f"{user}:1", f"{user}:2"):
        lease = await store.acquire(session)
        noise = random.Random(0).randbytes(3000).hex()
        for number, body in enumerate([user, f"{noise}{user}"], 1):
            await lease.commit(Record(number, 1.0, body), summary(session)._replace(user=user), answers=user)
        await lease.release()
        await store.change([Belonging(of_user(user), session, user)])
        await store.put(session, user.encode(), None, of_user(user))
        await store.count(session, 1.0, 0.0, 999, of_user(user))
        await store.enqueue("topic", Job("queue", user.encode(), of_user(user)))


def is_in_files(server, url, text):
    sql(url, "CHECKPOINT")
    [(folder,)] = sql(url, "SELECT oid FROM pg_database WHERE datname = current_database()")
    return any(text.encode() in file.read_bytes() for file in (server.folder / f"data/base/{folder}").iterdir())


async def test_an_erased_user_is_in_none_of_the_databases_files(
    connect, postgres_url, postgres_server, caplog, monkeypatch
):
    store = await connect()
    monkeypatch.setattr(wiping, "_MOST_BYTES", 500_000)
    await store.put(model_key("large"), random.Random(0).randbytes(600_000))
    for user in ("Annabel", "Bartholomew"):
        await leave_traces(store, user)
    sql(postgres_url, "ANALYZE")
    assert is_in_files(postgres_server, postgres_url, "Annabel")
    await store.erase("Annabel")
    await store.compact()
    assert [is_in_files(postgres_server, postgres_url, user) for user in ("Annabel", "Bartholomew")] == [False, True]
    assert (len(await store.journal("Bartholomew:1")), caplog.text) == (2, "")


@pytest.mark.parametrize("obstacle", ["size", "ACCESS SHARE", "ACCESS EXCLUSIVE", "snapshot"])
async def test_bytes_that_cannot_be_wiped_now_are_reported(
    connect, postgres_url, postgres_server, caplog, monkeypatch, obstacle
):
    store = await connect()
    await leave_traces(store, "Annabel")
    monkeypatch.setattr(wiping, "_PAUSE_SECONDS", 0.01)
    with psycopg.connect(postgres_url) as other:
        if obstacle == "snapshot":
            other.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        await store.erase("Annabel")
        if obstacle == "size":
            monkeypatch.setattr(wiping, "_MOST_BYTES", 0)
        elif obstacle.startswith("ACCESS"):
            other.execute(f"LOCK ruleloop.journal IN {obstacle} MODE")
        await store.compact()
    assert is_in_files(postgres_server, postgres_url, "Annabel")
    sql(postgres_url, re.search(r"VACUUM FULL [a-z_., ]+", caplog.text)[0])
    assert not is_in_files(postgres_server, postgres_url, "Annabel")


async def test_erasures_at_once_share_their_rewrites_and_none_fails(
    connect, postgres_url, postgres_server, monkeypatch
):
    async def erase(store, user):
        await store.erase(user)
        await store.compact()

    stores, users, wipes, wipe = (
        [await connect(), await connect()],
        [f"Annabel{n}" for n in range(20)],
        [],
        wiping._wipe,
    )
    monkeypatch.setattr(wiping, "_wipe", lambda address: wipes.append(address) or wipe(address))
    for user in users:
        await leave_traces(stores[0], user)
    await asyncio.gather(*map(erase, cycle(stores), users))
    assert len(wipes) < len(users) / 2
    assert not is_in_files(postgres_server, postgres_url, "Annabel")


async def test_no_look_up_is_planned_as_if_it_were_large(connect, postgres_url):
    store, history = await connect(), "EXPLAIN SELECT * FROM ruleloop.journal WHERE session = 's' ORDER BY at"
    sql(postgres_url, "INSERT INTO ruleloop.journal SELECT n, 1, 1, true, NULL, '{}' FROM generate_series(1, 30000) n")
    sql(postgres_url, "ALTER TABLE ruleloop.journal SET (parallel_workers = 2); ANALYZE")
    sql(postgres_url, "UPDATE pg_class SET reltuples = 1e9 WHERE relname = 'journal'")
    assert "Gather" in str(sql(postgres_url, history))
    assert "Gather" not in str(await store._database.rows(history))
    [([audit],)] = sql(postgres_url, "EXPLAIN (FORMAT JSON) SELECT * FROM ruleloop.audit WHERE session = 's'")
    assert audit["Plan"]["Total Cost"] < 100


async def test_what_cannot_be_opened_says_why_and_keeps_the_password_back(connect, postgres_url, postgres_server):
    sql(postgres_url, "CREATE SCHEMA ruleloop; CREATE TABLE ruleloop.theirs ()")
    for url, why in [
        (postgres_url, "belongs to another program"),
        (postgres_server.new_database("ENCODING LATIN1 TEMPLATE template0"), "encoding is LATIN1"),
        (postgres_server.url("absent"), "does not exist"),
        (f"postgresql://postgres@127.0.0.1:{free_port()}/shop", "refused"),
        (f"{postgres_url}?colour=blue", "cannot be read"),
        (f"{postgres_url}%zz", "cannot be read"),
        (f"{postgres_url}?lease_seconds=soon", "whole number"),
    ]:
        with pytest.raises(StoreError, match=why) as raised:
            await connect(url.replace("postgres@", "postgres:hunter2@"))
        assert "hunter2" not in str(raised.value)


async def test_sessions_share_a_transaction_but_not_a_fault(connect, postgres_url):
    store = await connect()
    leases = await asyncio.gather(*map(store.acquire, "abcdef"))
    await asyncio.gather(*(lease.commit(RECORD) for lease in leases))
    assert sql(postgres_url, "SELECT count(*), count(DISTINCT xmin::text) FROM ruleloop.journal") == [(6, 1)]
    bodies = ["{}", "\ud800", "{}", None, "{}", "{}"]
    commits = (lease.commit(Record(2, 1.0, body)) for lease, body in zip(leases, bodies, strict=True))
    failed = [isinstance(each, StoreError) for each in await asyncio.gather(*commits, return_exceptions=True)]
    assert failed == [False, True, False, True, False, False]


async def test_a_last_commit_can_be_repeated_and_no_record_replaced(connect):
    store = await connect()
    lease = await store.acquire("s")
    await lease.commit(RECORD, belongings=[Belonging("o", "k", "old")], release=True)
    await store.change([Belonging("o", "k", "new")])
    await lease.commit(RECORD, belongings=[Belonging("o", "k", "old")], release=True)
    with pytest.raises(StoreError):
        await (await store.acquire("s")).commit(RECORD._replace(body="other"))
    assert (await store.journal("s"), await store.belongings("o")) == ([RECORD], {"k": "new"})


async def test_one_at_a_time_among_many_processes(connect):
    async def append(store, session):
        for _ in range(10):
            lease = await store.acquire(session)
            number = lease.records[-1].number + 1 if lease.records else 1
            await lease.commit(Record(number, 1.0, repr(lease), closes=True), summary(session), release=True)

    stores = [await connect() for _ in range(3)]
    await asyncio.gather(*(append(store, session) for store in stores for session in "abcba"))
    assert [len(await stores[0].journal(session)) for session in "abc"] == [60, 60, 30]


@pytest.mark.parametrize("end", ["stop", "kill"])
async def test_a_lease_outlives_a_restart_of_the_server(connect, postgres_server, end):
    store, other = await connect(), await connect()
    lease = await store.acquire("s")
    waiting = asyncio.create_task(other.acquire("s", "pause"))
    while not await lease.signals():
        await asyncio.sleep(0.01)
    await lease.commit(RECORD, summary("s"))
    await asyncio.to_thread(getattr(postgres_server, end))
    committing = asyncio.create_task(lease.commit(Record(2, 1.0, "{}"), release=True))
    await asyncio.to_thread(postgres_server.start)
    await committing
    assert [record.number for record in (await waiting).records] == [1, 2]


async def test_actions_and_jobs_wait_out_a_restart_that_killed_all_their_connections(connect, postgres_server, caplog):
    store = await connect()
    leases = await asyncio.gather(*(store.acquire(str(number)) for number in range(16)))
    await asyncio.gather(*(lease.begin() for lease in leases))
    await asyncio.gather(*(lease.roll_back() for lease in leases))
    await asyncio.to_thread(postgres_server.stop)
    waiting = asyncio.gather(leases[0].begin(), store.enqueue("topic", Job("queue", b"", "owner")))
    await asyncio.sleep(1)  # Until the pools have given up.
    await asyncio.to_thread(postgres_server.start)
    await waiting
    await leases[0].roll_back()
    assert await store.backlog() == 1
    assert "psycopg" not in {record.name.partition(".")[0] for record in caplog.records}


async def test_a_ticket_that_its_holder_gave_up_does_not_block_the_session(connect, postgres_url):
    store = await connect()
    lease = await store.acquire("s")
    [ticket] = sql(postgres_url, "SELECT session, holder, claim FROM ruleloop.leases")
    await lease.release()
    sql(postgres_url, "INSERT INTO ruleloop.leases VALUES (%s, %s, %s)", ticket)  # As if a crash had lost the release.
    await (await asyncio.wait_for(store.acquire("s"), 30)).commit(RECORD)
    assert await store.journal("s") == [RECORD]
