import asyncio
import shutil

import pytest

from ruleloop import Agent, RuleloopError
from ruleloop.registry import Registry
from ruleloop.runtime.queues.later import send_later
from ruleloop.runtime.storing.publishing import load_published, published_digest
from ruleloop.runtime.storing.storage import open_store
from ruleloop.runtime.storing.versions import latest_version
from servers import sql

RULES = """
ruleloop: 1
name: shop
fields:
  card: {type: string, mask: true, ask: Which card?}
  sku: {type: string, default: A1}
tools:
  find: {action: lookup, config: {file: prices.csv, key: sku}}
routes:
  - name: price
    keywords: [price]
    do: [{call: find, into: row}, {reply: "{row.price}"}]
  - name: pay
    keywords: [pay]
    do: [{ask: card}, {reply: "Paid with {card}."}]
"""
SEARCHING = """
ruleloop: 1
name: help
documents:
  guide: {files: [指南]}
routes:
  - {name: fee, keywords: [fee], do: [{search: guide, into: found}, {reply: "{found.text}"}]}
"""
OLD, NEW = "sqlite:///old.db", "sqlite:///new.db"


@pytest.fixture(autouse=True)
def files(write):
    write("ruleset.yaml", RULES)
    write("prices.csv", "sku,price\nA1,10\n")


def with_store(url, act):
    async def run():
        async with open_store(url, Registry()) as store:
            return await act(store)

    return asyncio.run(run())


def published_price(url):
    async def ask(store):
        async with Agent(await load_published(store, "shop", Registry()), "memory:") as agent:
            return (await agent.send("price")).reply

    return with_store(url, ask)


def contents(url):
    async def read(store):
        return {item async for item in store.export() if getattr(item, "key", "") != "copied"}

    return with_store(url, read)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_editions_carry_their_data_files_and_roll_back(cli, write, tmp_path, kind, request):
    url = OLD if kind == "sqlite" else request.getfixturevalue("postgres_url")
    assert with_store(url, lambda store: published_digest(store, "shop")) is None
    for price, edition in [(10, 1), (10, 1), (20, 2), (30, 3)]:
        write("prices.csv", f"sku,price\nA1,{price}\n")
        assert cli("publish", ".", "--store", url).column("edition") == [edition]
    (tmp_path / "prices.csv").unlink()
    assert published_price(url) == "30"
    for options, price in [((), "20"), ((), "10"), (("--to", 2), "20")]:
        assert cli("publish", "shop", "--rollback", *options, "--store", url).status == 0
        assert published_price(url) == price
    listed = cli("publish", "shop", "--list", "--store", url)
    assert listed.column("live") == [False, True, False]
    assert with_store(url, lambda store: published_digest(store, "shop")) == listed.lines[1]["digest"]


def test_an_operator_has_the_data_files_of_a_published_ruleset(cli, tmp_path):
    async def start(store):
        async with Agent(await load_published(store, "shop", Registry()), OLD) as agent:
            await agent.send("pay", session="s")
        return await latest_version(store, "s")

    cli("publish", ".", "--store", OLD)
    (tmp_path / "prices.csv").unlink()
    assert with_store(OLD, start).for_operating(Registry()).tools["find"].action


def test_editions_carry_their_documents(cli, write, tmp_path, monkeypatch):
    async def ask(store):
        async with Agent(await load_published(store, "help", Registry()), store, borrows=True) as agent:
            served = await agent.send("fee", session="s")
        async with Agent((await latest_version(store, "s")).for_operating(Registry()), "memory:") as operator:
            assert (await operator.send("fee")).reply == served.reply
        return served.reply

    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path / "cache"))
    (tmp_path / "desk/指南").mkdir(parents=True)
    write("desk/ruleset.yaml", SEARCHING)
    for fee in (5, 7):
        write("desk/指南/fees.md", f"The fee is {fee} euros.")
        assert cli("publish", "desk", "--store", OLD).status == 0
    shutil.rmtree(tmp_path / "desk")
    assert with_store(OLD, ask) == "The fee is 7 euros."
    next((tmp_path / "cache").rglob("fees.md")).write_text("The fee is damaged.")
    assert with_store(OLD, ask) == "The fee is 7 euros."
    cli("publish", "help", "--rollback", "--store", OLD)
    assert with_store(OLD, ask) == "The fee is 5 euros."

    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path / "prices.csv"))
    with pytest.raises(RuleloopError, match="RULELOOP_CACHE"):
        with_store(OLD, ask)


@pytest.mark.parametrize("folder", ["models/mini", "encoders/mini"])
def test_editions_carry_their_models(cli, write, tmp_path, monkeypatch, folder):
    async def models(store):
        async with Agent(await load_published(store, "help", Registry()), store, borrows=True) as agent:
            await agent.send("hello", session="s")
        shutil.rmtree(tmp_path / "cache")
        operated = (await latest_version(store, "s")).for_operating(Registry())
        served = await load_published(store, "help", Registry())
        return [
            {path: file.read_text() for path, file in each.models["m"].provided.paths.items()}
            for each in (operated, served)
        ]

    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path / "cache"))
    (tmp_path / "desk" / folder).mkdir(parents=True)
    write("desk/ruleset.yaml", f"ruleloop: 1\nname: help\nmodels: {{m: {{provider: onnx, model: {folder}}}}}")
    first = {f"{folder}/{name}": name for name in ("model.onnx", "model.onnx_data", "tokenizer.json")}
    second = first | {f"{folder}/model.onnx": "retrained"}
    for files in (first, second):
        for path, content in files.items():
            write(f"desk/{path}", content)
        assert cli("publish", "desk", "--store", OLD).status == 0
    monkeypatch.setattr("ruleloop.runtime.storing.unpacking._MODEL_BYTES", 10)
    assert "cannot be published" in cli("publish", "desk", "--store", OLD).err
    shutil.rmtree(tmp_path / "desk")
    assert with_store(OLD, models) == [second, second]
    cli("publish", "help", "--rollback", "--store", OLD)
    assert with_store(OLD, models) == [first, first]


def test_documents_reach_postgres_by_index_or_publish_and_after_a_move(cli, write, tmp_path, postgres_url):
    def passages():
        return [text for (text,) in sql(postgres_url, "SELECT text FROM ruleloop.passages")]

    (tmp_path / "指南").mkdir()
    write("ruleset.yaml", SEARCHING)
    write("指南/fees.md", "The fee is 5 euros.")
    cli("publish", ".", "--store", OLD)
    assert cli("index", "--published", "help", "--store", OLD).out == "guide: 1 file, 1 passage, 1 changed\n"
    cli("migrate", OLD, postgres_url)
    for source, changed in [("--published=help", 1), (".", 0)]:
        assert cli("index", source, "--store", postgres_url) == (
            0,
            f"guide: 1 file, 1 passage, {changed} changed\n",
            "",
        )
    assert passages() == ["The fee is 5 euros."]
    write("指南/fees.md", "The fee is 7 euros.")
    write("指南/bad.md", b"\xff")
    ran = cli("publish", ".", "--store", postgres_url)
    assert (ran.column("edition"), "bad.md" in ran.err, passages()) == ([2], True, ["The fee is 7 euros."])
    assert [cli("index", *wrong, "--store", postgres_url).status for wrong in ([], ["--published=bank"])] == [2, 2]


def test_what_cannot_be_published_or_rolled_back_changes_nothing(cli, write):
    cli("publish", ".")
    write("warned.yaml", RULES.replace("fields:", "fields:\n  unused: string"))
    write("broken.yaml", RULES.replace("call: find", "call: fnd"))
    for arguments, status, why in [
        (["broken.yaml"], 1, "fnd"),
        (["warned.yaml", "--strict"], 1, "unused"),
        (["absent.yaml"], 1, "no file"),
        (["shop", "--rollback"], 2, "Nothing was live before"),
        (["shop", "--rollback", "--to", 0], 2, "no edition 0"),
        (["shop", "--to", 1], 2, "goes with --rollback"),
        (["bank", "--list"], 2, 'No ruleset called "bank"'),
    ]:
        ran = cli("publish", *arguments)
        assert (ran.status, why in ran.err) == (status, True), ran
    assert cli("publish", "shop", "--list").column("edition") == [1]


def test_a_store_moves_to_postgres_and_back_with_its_conversations(cli, postgres_url):
    def say(url, text, *options):
        return cli("run", ".", text, "--session", "s", "--json", "--store", url, *options).lines[0]["reply"]

    cli("publish", ".", "--store", OLD)
    assert say(OLD, "pay", "--id", "m1") == "Which card?"
    assert "sessions 1" in cli("migrate", OLD, postgres_url).out
    assert contents(postgres_url) == contents(OLD)
    assert say(postgres_url, "pay", "--id", "m1") == "Which card?"
    assert say(postgres_url, "4111111111111111").startswith("Paid with *")

    used = contents(postgres_url)
    assert "copied there before" in cli("migrate", OLD, postgres_url).out
    say(OLD, "cancel")
    assert "already has conversations" in cli("migrate", OLD, postgres_url).err
    assert cli("migrate", postgres_url, NEW).status == 0
    assert contents(NEW) == contents(postgres_url) == used
    assert (cli("replay", "s", "--store", NEW).status, published_price(NEW)) == (0, "10")


def test_what_cannot_be_migrated_says_why(cli, postgres_url):
    cli("run", ".", "price", "--store", postgres_url)
    with_store(postgres_url, lambda store: send_later(store, "shop", {"text": "price"}, None))
    for source, why in [(OLD, "There is no store"), (NEW, "the same store"), (postgres_url, "1 are waiting")]:
        ran = cli("migrate", source, NEW)
        assert (ran.status, why in ran.err) == (2, True), ran


def test_a_worker_says_what_it_lacks(cli, postgres_url):
    cli("publish", ".")
    for arguments, why in [
        ([], "either a RULESET or"),
        (["."], "store with queues"),
        (["--published", "shop", "--store", postgres_url], 'No ruleset called "shop"'),
    ]:
        ran = cli("worker", *arguments)
        assert (ran.status, why in ran.err) == (2, True), ran
