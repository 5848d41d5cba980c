"""The tests that every store must pass."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from math import inf
from pathlib import Path
from typing import TypeVar

from ruleloop.errors import Overtaken, StoreError
from ruleloop.stores import Belonging, Contents, Record, SessionSummary, Store, of_session, of_user

_Suite = TypeVar("_Suite", bound="StoreSuite")

_PATIENCE_SECONDS = 30


def _with_stores(test: Callable[[_Suite, Store, Store], Awaitable[None]]) -> Callable[[_Suite, Path], None]:
    """Give a test two open connections to one new store, as two processes would have."""

    async def run(suite: _Suite, folder: Path) -> None:
        async with asyncio.timeout(_PATIENCE_SECONDS), _opened(suite.connect(folder)) as store:
            if not suite.shared:
                return await test(suite, store, store)
            async with _opened(suite.connect(folder)) as other:
                return await test(suite, store, other)

    return lambda self, tmp_path: asyncio.run(run(self, tmp_path))


@asynccontextmanager
async def _opened(store: Store) -> AsyncIterator[Store]:
    await store.open()
    try:
        yield store
    finally:
        await store.close()


def _summary(session: str, **changes: object) -> SessionSummary:
    return SessionSummary(session, "shop", None, None, "resolved", None, 100.0)._replace(**changes)  # type: ignore[arg-type]


async def _write(store: Store, summary: SessionSummary, *records: Record) -> None:
    lease = await store.acquire(summary.session)
    for record in records or (Record(1, summary.updated, "{}", closes=True),):
        await lease.commit(record, summary)
    await lease.release()


async def _fill(store: Store) -> None:
    for session in ("b", "a"):
        lease, summary = await store.acquire(session), _summary(session, user="u1", due=5.0, needed_until=inf)
        await lease.commit(Record(1, 1.0, "{}"), summary)
        await lease.commit(Record(2, 0.1 + 0.2, "订单\t\0\\N", closes=True), summary, answers="m1")
        await lease.commit(Record(3, 3.0, "{}"), summary)
        await lease.commit(Record(4, 4.0, "{}"), release=True)
    await store.change([Belonging(of_user("u1"), "key", "value")])
    await store.put("value", b"\0\xff", 60, of_user("u1"))
    await store.count("count", 1.0, 0.0, 60, of_user("u1"))


async def _exported(store: Store) -> set[Contents]:
    return {item async for item in store.export()}


class StoreSuite(ABC):
    """Subclass this as `Test...` in a pytest module. Set `shared` to False if only one Agent can open the store."""

    shared = True

    @abstractmethod
    def connect(self, folder: Path) -> Store:
        """An unopened store. Each test has its own empty `folder`, and the same folder must give the same data."""

    @_with_stores
    async def test_a_lease_brings_the_last_snapshot_and_all_after_it(self, store: Store, other: Store) -> None:
        records = [Record(number, 1.5, f'"{number} 订单 \\u0000"', number in (1, 3)) for number in range(1, 6)]
        await _write(store, _summary("s"), *records[:4])
        await _write(store, _summary("between"))
        await (await store.acquire("s")).commit(records[4], release=True)
        lease, empty = await other.acquire("s"), await other.acquire("new")
        assert (list(lease.records), lease.arrived_after) == (records[2:], 5)
        assert (list(empty.records), empty.arrived_after) == ([], 0)
        assert list(await other.journal("s")) == records
        assert list(await other.journal("s", after=3)) == records[3:]

    @_with_stores
    async def test_a_commit_can_be_repeated(self, store: Store, other: Store) -> None:
        record = Record(1, 1.0, "{}")
        await _write(store, _summary("s"), record, record)
        assert list(await other.journal("s")) == [record]

    @_with_stores
    async def test_an_answer_is_found_in_its_own_session(self, store: Store, other: Store) -> None:
        record = Record(1, 1.0, "{}", closes=True)
        await (await store.acquire("s")).commit(record, _summary("s"), answers="m1", release=True)
        same, another = await other.acquire("s"), await other.acquire("t")
        assert [await same.answer("m1"), await same.answer("m2"), await another.answer("m1")] == [record, None, None]

    @_with_stores
    async def test_callers_wait_in_order_and_see_what_came_before(self, store: Store, other: Store) -> None:
        async def append(through: Store, body: str) -> int:
            lease = await through.acquire("s")
            await lease.commit(Record(len(lease.records) + 1, 1.0, body), _summary("s"), release=True)
            return lease.arrived_after

        holder, waiting = await store.acquire("s"), []
        for position, through in enumerate((other, store, store, other)):
            waiting.append(asyncio.create_task(append(through, str(position))))
            await asyncio.sleep(0.05)
        assert not await store.journal("s")
        await holder.release()
        await holder.release()
        assert await asyncio.gather(*waiting) == [0, 0, 0, 0]
        assert [record.body for record in await store.journal("s")] == ["0", "1", "2", "3"]

    @_with_stores
    async def test_a_waiter_that_gives_up_leaves_the_line(self, store: Store, other: Store) -> None:
        holder = await store.acquire("s")
        waiting = asyncio.create_task(other.acquire("s", "pause"))
        await asyncio.sleep(0.05)
        assert list(await holder.signals()) == ["pause"]
        waiting.cancel()
        await asyncio.wait([waiting])
        await holder.release()
        assert not await (await store.acquire("s")).signals()

    @_with_stores
    async def test_a_lost_lease_writes_nothing_and_fails_nobody_else(self, store: Store, other: Store) -> None:
        lost, held = await store.acquire("s"), await store.acquire("t")
        await lost.release()
        await other.acquire("s")
        record = Record(1, 1.0, "{}")
        first, second = await asyncio.gather(
            lost.commit(record, _summary("s")), held.commit(record, _summary("t")), return_exceptions=True
        )
        assert isinstance(first, StoreError)
        assert second is None
        assert (list(await other.journal("s")), list(await other.journal("t"))) == ([], [record])

    @_with_stores
    async def test_a_glance_is_only_for_a_session_at_rest_and_a_new_message(self, store: Store, other: Store) -> None:
        closed = Record(1, 1.0, "{}", closes=True)
        await (await store.acquire("s")).commit(closed, _summary("s"), answers="m1", release=True)
        await _write(store, _summary("interrupted"), Record(1, 1.0, "{}"))
        await _write(store, _summary("held"))
        await store.acquire("held")
        assert [other.glance("s", "m1"), other.glance("interrupted", None), other.glance("held", None)] == [None] * 3
        if lease := other.glance("s", "m2"):
            assert (list(lease.records), lease.arrived_after) == ([closed], 1)

    @_with_stores
    async def test_an_overtaken_lease_writes_nothing_and_becomes_firm(self, store: Store, other: Store) -> None:
        for number in (1, 3):
            if not (self.shared and (lease := store.glance("s", None))):
                return
            theirs, mine = Record(number, 1.0, "1", closes=True), Record(number + 1, 1.0, "2", closes=True)
            await _write(other, _summary("s"), theirs)
            try:
                await (lease.secure() if number == 1 else lease.commit(mine._replace(number=number), _summary("s")))
            except Overtaken:
                assert (list(lease.records), lease.arrived_after) == ([theirs], number - 1)
            else:
                raise AssertionError("The lease did not notice that it was overtaken.")
            assert not other.glance("s", None)
            await lease.commit(mine, _summary("s"), release=True)
            assert list(await other.journal("s", after=number - 1)) == [theirs, mine]

    def test_a_holder_that_is_gone_loses_its_lease_and_keeps_its_commits(self, tmp_path: Path) -> None:
        async def run() -> None:
            async with _opened(self.connect(tmp_path)) as store:
                await (await store.acquire("s")).commit(Record(1, 1.0, "{}"), _summary("s"))
            async with asyncio.timeout(_PATIENCE_SECONDS), _opened(self.connect(tmp_path)) as store:
                assert len((await store.acquire("s")).records) == int(self.shared)

        asyncio.run(run())

    @_with_stores
    async def test_sessions_are_listed_and_searched(self, store: Store, other: Store) -> None:
        old, new = _summary("old", user="u1", updated=1.0), _summary("new", status="waiting", updated=2.0)
        await _write(store, old, Record(1, 1.0, '"100% Sure"', closes=True))
        await _write(store, new, Record(1, 2.0, '"1000 sure"', closes=True))
        assert [await other.summary("old"), await other.summary("none")] == [old, None]
        assert list(await other.sessions(containing="SURE")) == [new, old]
        assert list(await other.sessions(limit=1)) == list(await other.sessions(status="waiting")) == [new]
        assert list(await other.sessions(user="u1")) == list(await other.sessions(containing="0% s")) == [old]

    @_with_stores
    async def test_due_sessions_come_earliest_first(self, store: Store, other: Store) -> None:
        for session, due in [("b", 20.0), ("a", 10.0), ("later", 99.0), ("done", 1.0), ("done", None)]:
            await _write(store, _summary(session, due=due))
        await (await store.acquire("busy")).commit(Record(1, 1.0, "{}"), _summary("busy", due=15.0))
        await _write(store, _summary("foreign", due=1.0, ruleset="bank"))
        assert [summary.session for summary in await other.due("shop", 20.0, 10)] == ["a", "b"]
        assert [summary.session for summary in await other.due("shop", 20.0, 1)] == ["a"]

    @_with_stores
    async def test_pruning_keeps_all_that_is_still_needed(self, store: Store, other: Store) -> None:
        old = [Record(number, 1.0, "{}", closes=number != 2) for number in (1, 2, 3)]
        recent = Record(4, 100.0, "{}", closes=True)
        await _write(store, _summary("ended", updated=1.0), *old)
        await _write(store, _summary("open", updated=1.0, needed_until=float("inf")), *old)
        await _write(store, _summary("active"), *old, recent)
        assert await other.prune(50.0) == 7
        assert [list(await store.journal(name)) for name in ("ended", "open", "active")] == [
            [],
            old[2:],
            [old[2], recent],
        ]
        assert await store.summary("ended") is None

    @_with_stores
    async def test_belongings_change_with_their_commit(self, store: Store, other: Store) -> None:
        mine = [Belonging(of_user("u1"), key, key.upper()) for key in ("a 1", "a 2", "a%", "b")]
        lease = await store.acquire("s")
        await lease.commit(Record(1, 1.0, "{}"), _summary("s"), belongings=mine, release=True)
        await asyncio.gather(
            lease.commit(Record(2, 1.0, "{}"), belongings=[mine[3]._replace(value="lost")]), return_exceptions=True
        )
        assert await other.belongings(of_user("u1"), "a ") == {"a 1": "A 1", "a 2": "A 2"}
        await store.change([Belonging(of_user("u1"), "a ", None)])
        assert await other.belongings(of_user("u1")) == {"a%": "A%", "b": "B"}
        assert await other.belongings(of_user("u2")) == {}

    @_with_stores
    async def test_erasing_takes_all_that_is_one_users(self, store: Store, other: Store) -> None:
        for user in ("u1", "u2"):
            await _write(store, _summary(f"s-{user}", user=user))
            await store.change([Belonging(owner, "key", "value") for owner in (of_user(user), of_session(f"s-{user}"))])
            await store.put(user, b"cached", 60, of_user(user))
            await store.count(user, 1.0, 0.0, 60, of_user(user))
        await other.erase("u1")
        await other.compact()
        for user, left in [("u1", 0), ("u2", 1)]:
            owned = [await store.belongings(owner) for owner in (of_user(user), of_session(f"s-{user}"))]
            kept = [await store.journal(f"s-{user}"), await store.sessions(user=user), await store.get(user), *owned]
            assert [bool(each) for each in kept] == [bool(left)] * 5
            assert await store.count(user, 1.0, 0.0, 60) == left + 1

    @_with_stores
    async def test_values_are_kept_until_they_expire(self, store: Store, other: Store) -> None:
        for key, value, keep in [("a", b"old", None), ("a", b"\0\xff", None), ("b", b"b", 60), ("c", b"c", 0.01)]:
            await store.put(key, value, keep)
        await asyncio.sleep(0.05)
        assert [await other.get(key) for key in "abcd"] == [b"\0\xff", b"b", None, None]

    @_with_stores
    async def test_counting_is_atomic_and_windowed(self, store: Store, other: Store) -> None:
        counts = await asyncio.gather(*(through.count("k", 10.0, 0.0, 60) for through in (store, other) * 10))
        assert sorted(counts) == list(range(1, 21))
        assert await store.count("k", 15.0, 10.0, 60) == await store.count("other", 10.0, 0.0, 60) == 1

    @_with_stores
    async def test_any_text_comes_back_as_it_went_in(self, store: Store, other: Store) -> None:
        text = "a\0\x01\x01\x02 \\u0000 \\\0 '%s' 😀"
        # The longest name, in characters that take four bytes and do not compress.
        name = "".join(chr(0x20000 + number**3 % 40009) for number in range(512))
        record, summary = Record(1, 1.0, text, closes=True), _summary(name, user=name, route=text, reason=text)
        kept = [Belonging(of_user(name), name + end, text) for end in "ab"]
        await (await store.acquire(name)).commit(record, summary, answers=name, belongings=kept, release=True)
        lease = await other.acquire(name, text)
        assert [*lease.records, await lease.answer(name), *await other.journal(name)] == [record] * 3
        assert (await other.summary(name), list(await lease.signals())) == (summary, [text])
        assert await other.belongings(of_user(name), f"{name}b") == {f"{name}b": text}

    def test_an_export_is_restored_whole_or_not_at_all(self, tmp_path: Path) -> None:
        async def cut_short(store: Store) -> AsyncIterator[Contents]:
            for item in [item async for item in store.export()][:-1]:
                yield item
            raise StoreError("The source has gone.")

        async def fails(restoring: Awaitable[None]) -> bool:
            return isinstance((await asyncio.gather(restoring, return_exceptions=True))[0], StoreError)

        async def run() -> None:
            async with _opened(self.connect(tmp_path)) as store, _opened(self.connect(tmp_path / "copy")) as copy:
                await _fill(store)
                assert await fails(copy.restore(cut_short(store)))
                assert not await _exported(copy)
                await copy.put("value", b"replaced")
                await copy.restore(store.export())
                assert await fails(copy.restore(store.export()))
                assert await _exported(copy) == await _exported(store)
                assert len(await _exported(copy)) == 13
                lease, records = await copy.acquire("a"), list(await store.journal("a"))
                assert (list(lease.records), await lease.answer("m1")) == (records[1:], records[1])
                assert list(await copy.journal("a")) == records

        (tmp_path / "copy").mkdir()
        asyncio.run(run())
