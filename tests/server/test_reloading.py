import asyncio
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from ruleloop.registry import Registry
from ruleloop.runtime.storing.publishing import bundle, publish, roll_back
from ruleloop.runtime.storing.storage import open_store
from ruleloop.server.sources import FromFiles

PRICES = """
ruleloop: 1
name: prices
fields: {found.price: number}
tools: {find: {action: lookup, config: {file: prices.csv, key: sku}}}
routes: [{name: price, keywords: [price], do: [{call: find, with: {sku: tea}, into: found}, {reply: "{found.price}"}]}]
"""


def rejected(front):
    return front.get("/v1/ruleset").json()["rejected"]


@pytest.mark.parametrize("store", [{}, {"store": "memory:"}])
def test_a_swap_keeps_turns_under_way_open_questions_and_timers(own_front, store):
    front = own_front(**store)
    front.say("buy item tea", session="asked")
    with ThreadPoolExecutor() as pool:
        with front.holding("bell"):
            slow = pool.submit(front.say, "ring item bell")
            front.until(lambda: front.done("bell"))
            front.edit("Hello,", "Welcome,")
            front.until(lambda: front.say("hello")["reply"] == "Welcome, basic.")
        assert slow.result()["reply"] == "Rang."
    assert front.say("yes", session="asked")["reply"] == "Ship tea?"
    front.say("soon", session="timed")
    front.until(lambda: "Now." in front.get("/v1/sessions/timed/feed?follow=false").text)


def test_a_change_that_does_not_load_is_shown_and_the_old_one_serves(own_front, caplog):
    front = own_front()
    front.edit("name: front\n", "name: front\ninclude: [more.yaml]\n")
    assert "more.yaml" in front.until(lambda: rejected(front))
    assert front.say("hello")["reply"] == "Hello, basic."
    assert "file-not-found" in caplog.text
    for reply in ("One.", "Two."):
        (front.folder / "more.yaml").write_text(f"routes: [{{name: more, keywords: [more], do: [{{reply: {reply}}}]}}]")
        front.until(lambda: front.say("more")["reply"] == reply)  # noqa: B023
    assert rejected(front) is None


async def test_files_count_as_changed_only_once_they_stand_still(tmp_path):
    for version in ("v1", "v2"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "ruleset.yaml").write_text(f"ruleloop: 1\nname: {version}")
    (link := tmp_path / "current").symlink_to("v1")
    source, store = FromFiles(link, Registry(())), Mock()
    await source.load(store)
    assert [await source.changed(store) for _ in range(2)] == [False, False]
    link.unlink()
    link.symlink_to("v2")
    assert [await source.changed(store) for _ in range(2)] == [False, True]
    assert (await source.load(store)).name == "v2"
    assert not await source.changed(store)


def test_a_published_ruleset_is_followed_down_to_its_data(own_front, tmp_path):
    url, plugins = f"sqlite:///{tmp_path}/store.db", Registry(())
    (tmp_path / "prices.yaml").write_text(PRICES)

    async def make_live(price):
        (tmp_path / "prices.csv").write_text(f"sku,price\ntea,{price}\n")
        async with open_store(url, plugins) as store:
            files = bundle(tmp_path / "prices.yaml", plugins)[1]
            await (publish(store, "prices", files) if price else roll_back(store, "prices"))

    asyncio.run(make_live(1))
    front = own_front(ruleset="prices")
    assert front.say("price")["reply"] == "1"
    asyncio.run(make_live(2))
    front.until(lambda: front.say("price")["reply"] == "2")
    asyncio.run(make_live(None))
    front.until(lambda: front.say("price")["reply"] == "1")
