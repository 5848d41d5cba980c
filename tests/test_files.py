import os

import pytest

from ruleloop import limits
from ruleloop.diagnostics import Place, ProblemError
from ruleloop.files import Folder, Stored
from ruleloop.ruleset.report import Report


@pytest.fixture
def folder(tmp_path):
    inside = tmp_path / "rules"
    (inside / "parts").mkdir(parents=True)
    (inside / "parts" / "a.txt").write_bytes("\ufeff你好\r\nsecond".encode())
    (inside / "latin.txt").write_bytes(b"a\ncaf\xe9")
    (inside / "near.txt").symlink_to("parts/a.txt")
    (tmp_path / "private.txt").write_text("private")
    (inside / "far.txt").symlink_to(tmp_path / "private.txt")
    (inside / "up").symlink_to(tmp_path)
    (inside / "loop").symlink_to("loop")
    os.mkfifo(inside / "pipe")
    return Folder(inside)


def refusal(files, path):
    with pytest.raises(ProblemError) as raised:
        files.text(path)
    return raised.value.problems[0].code


@pytest.mark.parametrize("path", ["parts/a.txt", "./parts/../parts/a.txt", "near.txt"])
def test_files_inside_are_read_without_their_bom(folder, path):
    assert folder.text(path) == "你好\r\nsecond"


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("../private.txt", "outside-folder"),
        ("far.txt", "outside-folder"),
        ("up/private.txt", "outside-folder"),
        ("/parts/a.txt", "outside-folder"),
        ("parts", "not-a-file"),
        ("pipe", "not-a-file"),
        ("absent.txt", "file-not-found"),
        ("a\0b", "file-not-found"),
        ("loop", "file-unreadable"),
        ("latin.txt", "not-utf8"),
    ],
)
def test_what_cannot_be_read_says_why(folder, path, code):
    assert refusal(folder, path) == code


def test_a_file_past_the_limit_is_refused(folder, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5)
    assert refusal(folder, "near.txt") == refusal(Stored({"a": b"123456"}), "a") == "file-too-big"


def test_stored_files_follow_the_same_rules():
    files = Stored({"parts/a.txt": b"text"})
    assert files.text("./parts/a.txt") == "text"
    assert [refusal(files, path) for path in ("../a.txt", "a.txt")] == ["outside-folder", "file-not-found"]


def test_a_report_finds_a_line_by_the_name_shown(folder):
    report = Report(folder)
    report.error("code", "Message.", "Hint.", Place(folder.shown("parts/a.txt"), 2))
    assert report.diagnostics[0].source == "second"
