"""Documents in PostgreSQL, with and without pgvector. A cache folder of its own stands for another machine."""

import asyncio
import random
import shutil
import threading
from contextlib import AsyncExitStack
from datetime import date
from itertools import count

import pytest

import ruleloop
from ruleloop.registry import Registry
from ruleloop.runtime.storing.publishing import bundle, load_published, publish, roll_back
from ruleloop.runtime.storing.storage import open_store
from ruleloop_plugins.documents import library, sharing
from servers import sql
from word_model import TOPICS, WordModel

RULES = """
ruleloop: 1
name: shop
models: {m: {provider: words, model: any}}
documents:
  policy: {files: policy, model: m, extract: {rate: 'rate is ([\\d.]+)%'}, fallback: backup, alert: page}
  backup: {files: backup.md}
routes:
  - name: ask
    do:
      - {search: policy, into: found}
      - reply: "{[x.text for x in found.passages]}"
  - name: all
    keywords: ["?"]
    do: [{search: policy, into: found}, {reply: "{found.passages}"}]
  - {name: page, do: [{reply: Paged.}]}
routing: {fallback: ask}
"""
FILES = {
    "returns": "---\ndate: 2027年3月1日\nregion: EU\n---\n"
    "# Returns\nWe refund in a week.\n\n# Saving\nThe rate is **3.5**%.",
    "运费": "# 运费\n满百包邮。\n\n# 退货\n七天内可以退货。",
    "odd's": '---\nnote: "a\\0b"\n---\nA parcel\0 with \x01 {odd}, "quoted" %s \\ text.',
    "empty": "",
}


class Fleet:
    def __init__(self, folder, url, monkeypatch, indexed):
        self.folder, self.url, self.indexed = folder / "rules", url, indexed
        self.exits, self.words, self.cut = AsyncExitStack(), WordModel(), []
        self._patch, self._machines, cut = monkeypatch, count(), sharing.cut_document
        monkeypatch.setattr(sharing, "cut_document", lambda content, path: self.cut.append(path) or cut(content, path))
        (self.folder / "policy").mkdir(parents=True)
        (self.folder / "ruleset.yaml").write_text(RULES)
        (self.folder / "backup.md").write_text("Ask the desk for a refund.")
        self.write(**FILES)

    def write(self, **files):
        for name, text in files.items():
            (self.folder / f"policy/{name}.md").write_text(text, "utf-8")

    def new_machine(self):
        self.cache = self.folder.with_name(f"cache{next(self._machines)}")
        self._patch.setenv("RULELOOP_CACHE", str(self.cache))

    async def agent(self, url=None, rules=None):
        rules = rules or ruleloop.load(self.folder, [self.words.plugin])
        return await self.exits.enter_async_context(ruleloop.Agent(rules, url or self.url))

    async def machine(self, url=None):
        """An Agent that has searched once."""
        self.new_machine()
        agent = await self.agent(url)
        await agent.send("hello")
        return agent

    def embedded(self):
        return sorted(text for batch in self.words.batches if len(batch) != 8 for text in batch if "." in text)

    def sql(self, query, *parameters):
        return sql(self.url, query, parameters or None)


@pytest.fixture(params=["postgres", "pgvector"])
async def fleet(request, tmp_path, monkeypatch):
    server = request.getfixturevalue(f"{request.param}_server")
    server.start()
    fleet = Fleet(tmp_path, server.new_database(), monkeypatch, indexed=request.param == "pgvector")
    async with fleet.exits:
        yield fleet
    server.drop_databases()


async def reply(agent, text):
    return (await agent.send(text)).reply


async def test_passages_can_be_queried(fleet):
    await fleet.machine()
    query = "SELECT source, position, heading, date, doc ->> 'region', doc ->> 'rate', cardinality(embedding)"
    assert fleet.sql(
        f"{query} FROM ruleloop.passages WHERE (ruleset, documents) = ('shop', 'policy') ORDER BY 1, 2"
    ) == [
        ("policy/odd's.md", 1, "", None, None, None, 256),
        ("policy/returns.md", 1, "Returns", date(2027, 3, 1), "EU", None, 256),
        ("policy/returns.md", 2, "Saving", date(2027, 3, 1), "EU", "3.5", 256),
        ("policy/运费.md", 1, "运费", None, None, None, None),
        ("policy/运费.md", 2, "退货", None, None, None, None),
    ]


@pytest.fixture
def by_index(monkeypatch):
    """As for a large set."""
    monkeypatch.setattr("ruleloop_plugins.postgres.embeddings._FEW", 0)


@pytest.mark.parametrize("fleet", ["pgvector"], indirect=True)
async def test_a_set_of_common_size_is_ranked_exactly_and_without_the_store(fleet, caplog):
    fleet.write(alike="\n\n".join(f"Gift {number}." for number in range(1200)))
    agent = await fleet.machine()
    fleet.sql("TRUNCATE ruleloop.embeddings")
    assert (await reply(agent, "reimburse"), caplog.text) == ("We refund in a week.", "")


async def test_results_are_those_on_sqlite(fleet, by_index):
    chance, common = random.Random(0), [*" ".join(TOPICS).split(), *(f"w{number}" for number in range(80))]
    for file in range(10):
        texts = (" ".join(chance.choices(common, k=chance.randint(4, 20))) for _ in range(40))
        fleet.write(**{f"made{file}": "\n\n".join(texts)})
    fleet.write(copy=FILES["returns"])
    await fleet.machine()
    agents = [await fleet.machine(), await fleet.machine(f"sqlite:///{fleet.folder.parent}/store.db")]
    made = (" ".join(chance.choices(common, k=3)) for _ in range(30))
    for query in ["refund in a week", "怎么退货", "包邮", "odd parcel", "saving rate", *made]:
        ours, on_sqlite = [await reply(agent, f"{query} ?") for agent in agents]
        assert ours == on_sqlite
        assert "score" in ours
        assert ("similarity" in ours) == query.isascii()


async def test_a_machine_searches_what_the_store_holds_and_works_nothing_out_again(fleet):
    await fleet.machine()
    fleet.sql("UPDATE ruleloop.cuts SET text = '九天内可以退货。' WHERE heading = '退货'")
    before = [*fleet.cut], fleet.embedded()
    other = await fleet.machine()
    assert [await reply(other, text) for text in ("退货", "reimburse")] == ["九天内可以退货。", "We refund in a week."]
    assert (fleet.cut, fleet.embedded()) == before
    assert not list(fleet.cache.rglob("*.npz"))


async def test_what_the_filters_take_is_not_stored_and_changes_no_answer(fleet):
    await fleet.machine()
    filters = """filters:
  - {name: claims, scan: results, terms: [保证收益], then: block}
  - {name: phones, scan: results, patterns: ['\\d{4}-\\d{4}'], then: mask}"""
    (fleet.folder / "ruleset.yaml").write_text(RULES + filters, "utf-8")
    fleet.write(desk="---\nphone: 5555-1234\n---\nFor a holiday call 5555-1234.\n\n本基金保证收益。")
    agents = [await fleet.machine(), await fleet.machine(), await fleet.machine("memory:")]
    for query in ("vacation ?", "5555 ?", "基金 ?", "保证收益 包邮 ?"):
        assert len({await reply(agent, query) for agent in agents}) == 1
    assert await reply(agents[1], "vacation") == "For a holiday call *********."
    stored = fleet.sql("SELECT text, doc ->> 'phone' FROM ruleloop.passages WHERE source ~ 'desk' ORDER BY position")
    assert stored == [("For a holiday call *********.", "*********"), ("", "*********")]


async def test_only_what_changed_is_cut_and_embedded(fleet):
    agent = await fleet.machine()
    fleet.cut.clear(), fleet.words.batches.clear()
    fleet.write(returns=FILES["returns"] + "\n\n# Staff\nTake a holiday.")
    (fleet.folder / "policy/odd's.md").unlink()
    assert [await reply(agent, text) for text in ("vacation", "shipment")] == ["Take a holiday.", ""]
    assert (fleet.cut, fleet.embedded()) == (["policy/returns.md"], ["Staff\nTake a holiday."])
    assert fleet.sql("SELECT count(*), count(embedding) FROM ruleloop.passages") == [(5, 3)]


async def test_servers_that_start_together_share_the_work(fleet):
    fleet.write(**{f"more{number}": f"Gift {number}." for number in range(30)})
    agents = []
    for number in range(3):
        copy = shutil.copytree(fleet.folder, fleet.folder.with_name(f"copy{number}"))
        agents.append(await fleet.agent(rules=ruleloop.load(copy, [fleet.words.plugin])))
    assert await asyncio.gather(*(reply(agent, "reimburse") for agent in agents)) == ["We refund in a week."] * 3
    assert (len(fleet.cut), len(fleet.embedded())) == (34, 33)


async def test_a_server_that_stalls_holds_up_no_other(fleet):
    def stall_once():
        if any("refund" in text for text in fleet.words.batches[-1]) and not stalled.is_set():
            stalled.set()
            go_on.wait()

    stalled, go_on, fleet.words.fault = threading.Event(), threading.Event(), stall_once
    first, second = await fleet.agent(), await fleet.agent(f"{fleet.url}?lease_seconds=1")
    waiting = asyncio.create_task(reply(first, "reimburse"))
    try:
        await asyncio.to_thread(stalled.wait, 60)
        assert await reply(second, "reimburse") == "We refund in a week."
    finally:
        go_on.set()
    assert await waiting == "We refund in a week."


async def test_editions_serve_side_by_side_and_a_rollback_works_nothing_out_again(fleet, by_index):
    async def live():
        fleet.new_machine()
        return await fleet.agent(rules=await load_published(store, "shop", registry))

    registry, agents = Registry([fleet.words.plugin]), []
    store = await fleet.exits.enter_async_context(open_store(fleet.url, registry))
    # The second edition's passages are all nearer than the first's.
    for text in ("We refund in a week.", "\n\n".join(f"Reimburse {number}." for number in range(300))):
        fleet.write(returns=text)
        await publish(store, "shop", bundle(fleet.folder, registry)[1])
        agents.append(await live())
        await agents[-1].send("hello")
    assert await reply(agents[0], "reimburse") == "We refund in a week."
    assert "week" not in await reply(agents[1], "refund in a week")
    before = [*fleet.cut], fleet.embedded()
    await roll_back(store, "shop")
    assert await reply(await live(), "reimburse") == "We refund in a week."
    assert (fleet.cut, fleet.embedded()) == before
    assert fleet.sql("SELECT text FROM ruleloop.passages WHERE source ~ 'returns'") == [("We refund in a week.",)]


async def test_a_damaged_index_falls_back_alerts_and_is_made_again_from_the_store(fleet):
    agent = await fleet.machine()
    next(fleet.cache.glob("documents/*/segments/*.idx")).write_bytes(b"junk")
    fleet.cut.clear()
    assert [await reply(agent, "refund") for _ in "12"] == [
        "Paged.\nAsk the desk for a refund.",
        "We refund in a week.",
    ]
    assert fleet.cut == ["backup.md"]


@pytest.mark.parametrize(
    "loss", ["DELETE FROM ruleloop.cuts WHERE position = 1", "TRUNCATE ruleloop.documents CASCADE"]
)
async def test_what_the_store_has_lost_is_put_back(fleet, loss, monkeypatch):
    async def until_whole():
        async with asyncio.timeout(60):
            while fleet.sql("SELECT count(*) FROM ruleloop.passages") != [(5,)]:
                await running.send("退货")

    running = await fleet.machine()
    fleet.sql(loss)
    assert await reply(await fleet.machine(), "reimburse") == "We refund in a week."
    fleet.sql(loss)
    monkeypatch.setattr(library, "_HOLD_SECONDS", 0)
    await until_whole()


async def test_words_answer_while_lost_vectors_are_made_again(fleet, by_index, monkeypatch, caplog):
    monkeypatch.setattr("ruleloop_plugins.documents.blending._REST_SECONDS", 0)
    agent = await fleet.machine()
    fleet.sql("TRUNCATE ruleloop.embeddings")
    assert [await reply(agent, text) for text in ("refund", "reimburse")] == ["We refund in a week."] * 2
    assert ("searched by words alone" in caplog.text) == fleet.indexed


async def test_indexing_and_searches_outlive_a_restart_of_the_server(fleet, by_index, request):
    def restart_once():
        if any("refund" in text for text in fleet.words.batches[-1]):
            fleet.words.fault = lambda: None
            server.restart()

    server = request.getfixturevalue("pgvector_server" if fleet.indexed else "postgres_server")
    fleet.words.fault = restart_once
    agent = await fleet.machine()
    assert fleet.sql("SELECT count(embedding) FROM ruleloop.passages") == [(3,)]
    await asyncio.to_thread(server.restart)
    assert await reply(agent, "reimburse") == "We refund in a week."


async def test_old_versions_go_but_not_what_newer_ones_share(fleet):
    agent = await fleet.machine()
    for number in range(13):
        fleet.sql("UPDATE ruleloop.versions SET used = used - interval '2 h'")
        fleet.sql("UPDATE ruleloop.documents SET added = added - interval '2 d'")
        fleet.write(news=f"Holiday {number}.")
        assert await reply(agent, "vacation") == f"Holiday {number}."
    counts = [fleet.sql(f"SELECT count(*) FROM ruleloop.{table}") for table in ("versions", "documents", "embeddings")]
    assert counts == [[(10,)], [(4 + 10,)], [(3 + 10,)]]


@pytest.mark.parametrize("fleet", ["pgvector"], indirect=True)
async def test_pgvector_indexes_the_vectors_once_it_may_be_used(fleet, by_index):
    def scans():
        return fleet.sql("SELECT sum(idx_scan) FROM pg_stat_user_indexes WHERE indexrelname ~ '^nearest'")[0][0]

    fleet.sql("CREATE ROLE modest LOGIN; CREATE SCHEMA ruleloop AUTHORIZATION modest")
    url = fleet.url.replace("postgres@", "modest@")
    assert (await reply(await fleet.machine(url), "reimburse"), scans()) == ("We refund in a week.", None)
    fleet.sql('CREATE SCHEMA "Other"; GRANT USAGE ON SCHEMA "Other" TO modest; CREATE EXTENSION vector SCHEMA "Other"')
    before = fleet.embedded()
    assert (await reply(await fleet.machine(url), "reimburse"), fleet.embedded()) == ("We refund in a week.", before)
    await fleet.exits.aclose()  # A connection reports its scans as it ends.
    async with asyncio.timeout(60):
        while not scans():
            await asyncio.sleep(0.05)
