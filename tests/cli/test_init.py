from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def checkouts_starters(monkeypatch, desk):
    """An editable install holds the starters as they were when it was made."""
    monkeypatch.setattr("ruleloop.cli.init.files", lambda package: desk.parent)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_copies_the_starter_and_says_what_next(cli, desk):
    ran = cli("init", "new/my desk")
    assert ran[:2] == (0, "")
    assert "ruleloop run 'new/my desk'" in ran.err
    assert contents("new/my desk") == contents(desk)


def test_writes_nothing_if_it_would_overwrite(cli, write):
    write("ruleset.yaml", "mine")
    assert cli("init", ".").status == 2
    assert contents(".") == {"ruleset.yaml": b"mine"}


@pytest.mark.parametrize("name", ["suport-desk", "../tests/samples/shop", ""])
def test_an_unknown_starter(cli, name):
    ran = cli("init", "new", "--from", name)
    assert ran.status == 2
    assert "support-desk" in ran.err
    assert not Path("new").exists()
