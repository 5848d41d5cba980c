import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import aclosing

import pytest

from ruleloop import ProblemError, ToolError
from ruleloop.files import Folder
from ruleloop_plugins.documents import library as libraries
from ruleloop_plugins.documents.finding import check_patterns
from ruleloop_plugins.documents.library import Library


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "rules"
    (folder / "policy/deep").mkdir(parents=True)
    (folder / "policy/returns.md").write_text("Returns take a week.")
    (folder / "policy/deep/fees.txt").write_text("Fees are low.")
    (folder / "policy/.draft.md").write_text("Fees are high.")
    (folder / "policy/logo.png").write_bytes(b"\xff")
    return folder


def opened(folder):
    return aclosing(Library(["policy"], Folder(folder)))


async def texts(library, query):
    return [passage["text"] for passage in await library.search(query)]


async def indexed(folder):
    async with opened(folder) as library:
        return await library.index(lambda done, total: None)


async def test_only_what_changed_is_indexed_again(folder):
    before = sorted(folder.rglob("*"))
    assert await indexed(folder) == {"files": 2, "passages": 2, "changed": 2, "problems": []}
    assert sorted(folder.rglob("*")) == before
    (folder / "policy/returns.md").touch()
    assert (await indexed(folder))["changed"] == 0
    (folder / "policy/returns.md").write_text("Returns take a year.\n\nOr two.")
    assert await indexed(folder) == {"files": 2, "passages": 3, "changed": 1, "problems": []}


async def test_a_search_sees_files_change_come_and_go(folder):
    async with opened(folder) as library, opened(folder) as other:
        assert await texts(library, "fee") == await texts(other, "fee") == ["Fees are low."]
        (folder / "policy/deep/fees.txt").write_text("Fees are nil.")
        assert await texts(library, "fee") == await texts(other, "fee") == ["Fees are nil."]
        (folder / "policy/deep/fees.txt").unlink()
        (folder / "policy/new.md").write_text("No fee.")
        assert await texts(library, "fee") == await texts(other, "fee") == ["No fee."]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
async def test_a_name_that_is_not_utf8_is_reported_and_spoils_no_other_file(folder):
    (folder / "policy" / os.fsdecode("运费.md".encode("gbk"))).write_text("Fees are high.")
    with pytest.raises(ProblemError, match="is not UTF-8"):
        check_patterns(["policy"], Folder(folder))
    assert len((await indexed(folder))["problems"]) == 1
    async with opened(folder) as library:
        assert await texts(library, "fee") == ["Fees are low."]


async def test_many_files_are_watched_behind_the_searches(folder, monkeypatch):
    monkeypatch.setattr(libraries, "_FEW_FILES", 1)
    monkeypatch.setattr(libraries, "_LOOK_SECONDS", 0)
    async with opened(folder) as library, asyncio.timeout(30):
        assert await texts(library, "gift") == []
        (folder / "policy/new.md").write_text("Gifts are wrapped.")
        while not await texts(library, "gift"):
            await asyncio.sleep(0.01)


async def test_a_link_that_leads_out_is_never_read(folder):
    (folder.parent / "private.md").write_text("Fees are secret.")
    (folder / "policy/link.md").symlink_to(folder.parent / "private.md")
    (folder / "policy/circle").symlink_to(folder / "policy")
    async with opened(folder) as library:
        assert await texts(library, "fees") == ["Fees are low."]
    assert "outside the ruleset's folder" in (await indexed(folder))["problems"][0]


def cut_short(home):
    for path in (home / "segments").iterdir():
        path.write_bytes(b"")


def flip_a_bit(home):
    with next(home.glob("segments/*.store")).open("r+b") as file:
        first = file.read(1)[0]
        file.seek(0)
        file.write(bytes([first ^ 1]))


@pytest.mark.parametrize(
    "damage", [cut_short, flip_a_bit, shutil.rmtree, lambda home: (home / "manifest.json").unlink()]
)
async def test_damage_is_reported_once_and_mended(folder, damage):
    async with opened(folder) as library:
        await library.search("fees")
        damage(next(folder.parent.glob("cache/documents/*/")))
        with pytest.raises(ToolError, match="missing or damaged"):
            await library.search("fees")
        assert await texts(library, "fees") == ["Fees are low."]


async def test_a_cache_that_cannot_be_written_is_done_without(folder):
    (folder.parent / "cache").write_text("a file")
    assert (await indexed(folder))["passages"] == 2


def test_processes_that_index_at_once_index_each_file_once(folder):
    (folder / "ruleset.yaml").write_text("ruleloop: 1\ndocuments: {policy: {files: policy}}")
    command = [sys.executable, "-m", "ruleloop", "index", str(folder)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert sorted(process.communicate()[0] for process in processes) == [
        f"policy: 2 files, 2 passages, {changed} changed\n" for changed in (0, 0, 2)
    ]
