from pathlib import Path

import pytest

LOCK = Path("example/ruleset.lock.json")
SOURCE = Path("src/acme/__init__.py")


@pytest.fixture
def lock(cli):
    cli("new-plugin", "acme", ".")
    return lambda *options: cli("lock", "example", "--plugin", SOURCE, *options)


def test_check_verifies_and_writes_nothing(lock):
    missing = lock("--check")
    assert (missing.status, "is missing" in missing.err, LOCK.exists()) == (1, True, False)
    assert (lock().status, lock("--check").status) == (0, 0)
    LOCK.write_text(stale := LOCK.read_text().replace("copies", "sheets"))
    ran = lock("--check")
    assert (ran.status, "stale-lock" in ran.out, LOCK.read_text()) == (1, True, stale)


def test_a_damaged_lock_is_written_again_and_a_newer_one_is_kept(lock):
    lock()
    good = LOCK.read_text()
    LOCK.write_text(good[:40])
    assert "damaged-lock" in lock("--check").err
    assert (lock().status, LOCK.read_text()) == (0, good)
    LOCK.write_text(newer := good.replace('"ruleloop_lock": 1', '"ruleloop_lock": 2'))
    assert (lock().status, LOCK.read_text()) == (2, newer)


def test_locking_needs_the_plugins_and_reviewing_does_not(lock, cli):
    assert cli("check", "example").status == 1
    lock()
    assert cli("lock", "example").status == 2
    assert [cli(*command, "example").status for command in (["check", "--strict"], ["test"])] == [0, 0]


def test_check_reports_a_stale_lock(lock, cli):
    lock()
    LOCK.write_text(LOCK.read_text().replace("copies", "sheets"))
    ran = cli("check", "example", "--plugin", SOURCE)
    assert (ran.status, "warning[stale-lock]" in ran.out) == (0, True)
