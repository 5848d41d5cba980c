"""The studio's guards, and how it treats the files."""

import os
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import httpx
import pytest

from ruleloop.registry import Registry
from ruleloop.studio.jobs import drafts, forms, overview, tables
from ruleloop.studio.workspace import Workspace
from studio_kit import NOW

STARTERS = sorted(path.parent for path in Path(__file__).parents[2].glob("rulesets/*/ruleset.yaml"))
KEYWORDS = '["routes", "refund", "keywords"]'


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False)


def test_nothing_is_shown_without_the_token(studio):
    root = studio.link.removesuffix("token/")
    for path in ("", "app.js", "api/status", "other/", "token2/app.js", "%E9%80%80/"):
        assert get(root + path).status_code == 403
    assert "default-src 'self'" in get(studio.link).headers["content-security-policy"]


@pytest.mark.parametrize(
    "header",
    [
        {"host": "other.example"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(studio, header):
    assert get(studio.link, **header).status_code == 403
    assert httpx.post(f"{studio.link}api/undo", json={}, headers=header, trust_env=False).status_code == 403


def test_bad_requests_get_a_plain_refusal(studio):
    assert "name" in studio.refusal("table")
    assert "no table" in studio.refusal("table", name="none")
    assert "changed" in studio.refusal("edit_cell", name="postage", row=-1, column=0, text="", was=[])
    assert "changed" in studio.refusal("edit_cell", name="postage", row=0, column=3, text="7", was=["other"])
    assert "now" in studio.refusal("try_facts", name="postage", facts={}, now="soon")
    assert "not JSON" in studio.refusal("start_chat", user="", fields={}, now="", mocks={"pay_back": "{"})
    assert "no store" in studio.refusal("conversation", session="s")
    assert httpx.post(f"{studio.link}api/status", content=b"\xff{", trust_env=False).status_code == 400


def test_only_the_rulesets_own_files_are_read_or_written(studio, tmp_path):
    (tmp_path / "outside.yaml").write_text("kept")
    (studio.folder / "private.txt").write_text("kept")
    for file in ("../outside.yaml", str(tmp_path / "outside.yaml"), "private.txt"):
        assert "not one of" in studio.refusal("read_text", file=file)
        assert "not one of" in studio.refusal("write_text", file=file, text="lost", version="")


def test_a_link_out_of_the_folder_is_not_written_through(studio, tmp_path):
    version = studio.ask("read_text", file="promises.txt")["version"]
    studio.ask("write_text", file="promises.txt", text="lost\n", version=version)
    (studio.folder / "promises.txt").rename(tmp_path / "outside.txt")
    (studio.folder / "promises.txt").symlink_to(tmp_path / "outside.txt")
    assert "outside" in studio.refusal("save", revision=studio.ask("status")["revision"])
    assert (tmp_path / "outside.txt").read_text() == "guaranteed\n"


def test_saving_keeps_the_mark_the_line_endings_and_the_mode(studio):
    main = studio.folder / "ruleset.yaml"
    before = b"\xef\xbb\xbf" + main.read_bytes().replace(b"\n", b"\r\n")
    main.write_bytes(before)
    main.chmod(0o640)
    listing = sorted(studio.folder.iterdir())
    studio.ask("add_item", id=KEYWORDS, text="return")
    source = studio.ask("read_text", file="ruleset.yaml")
    studio.ask("write_text", file="ruleset.yaml", text=source["text"] + "# End\n", version=source["version"])
    assert main.read_bytes() == before
    studio.save()
    assert main.read_bytes() == before.replace("退款]".encode(), "退款, return]".encode()) + b"# End\r\n"
    assert (main.stat().st_mode & 0o777, sorted(studio.folder.iterdir())) == (0o640, listing)


def test_a_save_that_fails_leaves_every_file_as_it_was(studio, monkeypatch):
    before = {path: path.read_bytes() for path in studio.folder.iterdir()}
    studio.ask("add_item", id=KEYWORDS, text="return")
    studio.ask("edit_row", name="postage", row=2, action="remove", was=studio.ask("table", name="postage")["rows"][2])
    synced = []

    def fill_the_disk(descriptor):
        if synced:
            raise OSError(28, "No space left on device")
        synced.append(descriptor)

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    assert "No space" in studio.refusal("save", revision=studio.ask("status")["revision"])
    assert {path: path.read_bytes() for path in studio.folder.iterdir()} == before


def test_what_does_not_load_or_was_not_reviewed_is_not_saved(studio):
    reviewed = studio.ask("status")["revision"]
    was = studio.ask("table", name="refund_policy")["rows"][0]
    studio.ask("edit_cell", name="refund_policy", row=0, column=1, text="no_such_field", was=was)
    assert "since this review" in studio.refusal("save", revision=reviewed)
    assert "has errors" in studio.refusal("save", revision=studio.ask("status")["revision"])


def test_an_edit_goes_to_the_included_file_that_holds_it(studio):
    (studio.folder / "more").mkdir()
    (studio.folder / "more/routes.yaml").write_text("routes:\n  - {name: hello, keywords: hi, do: [reply: Hi]}\n")
    studio.replace("fields:", "include: more/routes.yaml\nfields:")
    studio.ask("add_example", route="hello", text="Good day, all")
    studio.save()
    assert 'do: [reply: Hi], examples: ["Good day, all"]}' in studio.text("more/routes.yaml")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "routing:\n  chain:\n    - rules\n    - examples:\n        threshold: 0.7\n"),
        ("routing: {chain: [rules, examples]}\n", "routing: {chain: [rules, {examples: {threshold: 0.7}}]}\n"),
        ("routing: {chain: {examples: {threshold: .5}}}\n", "routing: {chain: {examples: {threshold: 0.7}}}\n"),
    ],
)
def test_the_routers_threshold_is_set_however_the_chain_is_written(studio, before, after):
    rest = studio.text()
    studio.replace(rest, rest + before)
    [[entry]] = [group["entries"] for group in studio.ask("forms") if group["name"] == "routing"]
    studio.ask("set_entry", id=entry["id"], text="0.7", was=entry["value"])
    studio.save()
    assert studio.text() == rest + after


def test_a_ruleset_with_errors_opens_to_be_mended(folder):
    main = folder / "ruleset.yaml"
    sound = main.read_text("utf-8")
    main.write_text("ruleloop: 1\nroutes: [")
    space = Workspace(folder, Registry(), "memory:")
    assert drafts.check_text(space, "ruleset.yaml")["findings"][0]["line"] == 2
    drafts.write_text(space, "ruleset.yaml", sound, drafts.read_text(space, "ruleset.yaml")["version"])
    space.save()
    assert main.read_text("utf-8") == sound


def test_a_chats_test_waits_in_the_draft_that_it_rests_on(studio):
    (studio.folder / "ruleset.test.yaml").unlink()
    studio.replace("wait: 1h", "wait_for: cleared")
    studio.replace("Checking {card}", "Checking {weight}")
    studio.ask("add_item", id='["routes", "card_check", "keywords"]', text="visa")
    session = studio.ask("start_chat", user="u1", fields={"weight": "2"}, now=NOW, mocks={})["session"]
    studio.ask("say", session=session, text="visa")
    assert studio.ask("say", session=session, event="cleared")["turns"][-1]["reply"] == "Your card is fine."
    assert studio.ask("keep_chat", session=session, name="visa") == {"file": "ruleset.test.yaml", "saved": False}
    assert not (studio.folder / "ruleset.test.yaml").exists()
    studio.save()
    assert studio.ask("tests") == {"errors": [], "passed": 1, "failed": [], "notes": []}


def test_a_table_in_another_encoding_is_edited_in_its_grid_and_not_as_text(studio):
    table = studio.folder / "postage.csv"
    table.write_bytes("when weight,then fee,备注\n< 2,1,轻\n".encode("gb18030"))
    studio.replace("table: postage.csv", "table: postage.csv, encoding: gb18030")
    assert "postage.csv" not in studio.ask("status")["files"]
    studio.ask("edit_cell", name="postage", row=0, column=2, text="很轻", was=["< 2", "1", "轻"])
    studio.save()
    assert table.read_text("gb18030").endswith("1,很轻\n")


def test_a_block_of_text_stays_a_block_in_cells_and_forms(studio):
    studio.replace(
        "{allowed: true, why: it is in time}", "\n          allowed: true\n          why: |\n            in time"
    )
    studio.replace("reply: Your card is fine.", "reply: >\n          Your card\n          is fine.")
    before, was = studio.text(), studio.ask("table", name="refund_policy")["rows"][2]
    studio.ask("edit_cell", name="refund_policy", row=2, column=3, text=f"{was[3]}!", was=was)
    entry = next(group for group in studio.ask("forms") if group["name"] == "card_check")["entries"][-1]
    studio.ask("set_entry", id=entry["id"], text=f"{entry['value']}!", was=entry["value"])
    studio.save()
    assert studio.text() == before.replace(" in time\n", " in time!\n").replace("is fine.", "is fine.!")


def test_a_shared_value_is_edited_in_a_form_that_says_so_but_not_in_a_cell(studio):
    studio.replace("reply: Your own", "reply: &soon Your own")
    studio.replace("reply: Your card is fine.", "reply: *soon")
    studio.replace("why: it is in time", "why: *fine")
    studio.replace("why: it arrived", "why: &fine it arrived")
    before = studio.text()
    entry = next(group for group in studio.ask("forms") if group["name"] == "card_check")["entries"][-1]
    assert entry["uses"] == 2
    studio.ask("set_entry", id=entry["id"], text="Soon.", was=entry["value"])
    was = studio.ask("table", name="refund_policy")["rows"][2]
    assert "shared" in studio.refusal("edit_cell", name="refund_policy", row=2, column=3, text="x", was=was)
    studio.save()
    assert studio.text() == before.replace("Your own adviser will call you.", "Soon.")


@pytest.mark.parametrize("starter", STARTERS, ids=lambda path: path.name)
def test_each_starter_is_drawn_and_has_forms_and_grids(starter):
    space = Workspace(starter, Registry(), "memory:")
    rules = space.current().loaded()
    assert {route["name"] for route in overview.diagram(space)["routes"]} == set(rules.routes)
    for name, table in rules.tables.items():
        first, *others = tables.table(space, name)["rows"]
        assert 1 + len(others) == len(table.rules)
        assert not any(tables.check_cell(space, name, 0, column, text) for column, text in enumerate(first))
    *_, entry = (entry for group in forms.forms(space) for entry in group["entries"] if entry["label"] == "reply")
    forms.set_entry(space, entry["id"], f"{entry['value']} Thanks!", entry["value"])
    ((before, after),) = space.draft.values()
    assert after.replace(b" Thanks!", b"") == before


def test_a_mistyped_ruleset_or_store_ends_the_command(folder):
    for arguments, complaint in ((["none.yaml"], "no file"), ([".", "--store", "sqlite:///none.db"], "no store")):
        command = [sys.executable, "-m", "ruleloop", "studio", "--no-browser", *arguments]
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        assert (ended.returncode, ended.stdout) == (2, "")
        assert complaint in ended.stderr


def test_every_phrase_has_its_chinese():
    static = Path(str(files("ruleloop.studio") / "static"))
    scripts = "".join(path.read_text("utf-8") for path in static.rglob("*.js") if path.parent.name != "vendor")
    page = (static / "chinese.js").read_text("utf-8").partition("const page")[2]
    translated = {quoted or bare for quoted, bare in re.findall(r'^  (?:"(.+?)"|(\w+)):', page, re.MULTILINE)}
    assert set(re.findall(r'\bt\(\s*"([^"]+)"', scripts)) == translated
