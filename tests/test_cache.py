import os
import subprocess
import sys

import pytest

from ruleloop import cache
from ruleloop.files import Stored
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.report import Report


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELOOP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def read(text):
    files = Stored({"r.yaml": text.encode()})
    return read_document(files, "r.yaml", Report(files))


def test_what_is_saved_comes_back_and_is_private(folder):
    cache.save(cache.key("a", b"1"), [1, 2])
    assert cache.load(cache.key("a", b"1"), list[int]) == [1, 2]
    assert cache.load(cache.key("a", b"2"), list[int]) is None
    assert cache.load(cache.key("a", b"1"), str) is None
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda kept: kept[:-1], lambda kept: kept.replace(b"yes", b"no!")])
def test_a_damaged_entry_is_a_miss(folder, damage):
    cache.save("key", "yes")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.load("key", str) is None


def test_an_unwritable_cache_is_harmless(folder):
    folder.write_text("a file is in the way")
    assert read("ruleloop: 1").plain() == {"ruleloop": 1}


@pytest.mark.parametrize(("bound", "most"), [("MAX_ENTRIES", 2), ("MAX_BYTES", 250)])
def test_the_entry_used_longest_ago_goes_and_other_files_stay(folder, monkeypatch, bound, most):
    monkeypatch.setattr(cache, bound, most)
    cache.save("used", "x" * 100)
    cache.save("unused", "x" * 100)
    (folder / "notes.txt").write_text("x" * 1000)
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    cache.load("used", str)
    cache.save("new", "x" * 100)
    assert sorted(path.stem for path in folder.iterdir()) == ["new", "notes", "used"]


def test_a_hit_gives_the_same_tree_and_a_change_is_seen(folder):
    text = "ruleloop: 1\nfields: {a: {default: [1.10, 2024-01-01, null, 'x', true]}}"
    assert read(text) == read(text)
    assert read(text.replace("1.10", "1.20"))["fields"]["a"]["default"].value[0].text == "1.20"
    assert len(list(folder.iterdir())) == 2


def test_a_file_with_errors_is_not_kept(folder):
    read("ruleloop: 1\nnmae: a")
    assert not folder.exists()


def test_a_hit_imports_no_parser_or_validator(folder):
    script = """
import sys
from ruleloop.files import Stored
from ruleloop.ruleset.document import read_document
from ruleloop.ruleset.report import Report
files = Stored({"r.yaml": b"ruleloop: 1"})
read_document(files, "r.yaml", Report(files))
print("ruamel.yaml" in sys.modules, "jsonschema" in sys.modules)
"""
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert runs == ["True True", "False False"]
