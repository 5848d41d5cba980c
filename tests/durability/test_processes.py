"""Real processes on one file, with side effects counted from outside."""

import json
import random
import subprocess
import sys
import time
from collections import defaultdict

import pytest

from durability import worker


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rules.yaml").write_text(worker.RULES)
    return tmp_path


def start(folder, count):
    command = [sys.executable, worker.__file__, str(folder), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def verify(folder, count):
    """Returns how many messages ended with an unknown outcome."""
    effects = lines(folder / "effects")
    assert len(effects) == len(set(effects)), "a side effect happened twice"
    answers = defaultdict(set)
    for session, number, *answer in map(json.loads, lines(folder / "answers")):
        answers[session, number].add(tuple(answer))
    assert len(answers) == count * worker.SESSIONS
    unknown = 0
    for (session, number), given in answers.items():
        assert len(given) == 1, "an answer was lost, and made again"
        ((status, reason, reply),) = given
        if reason == "outcome_unknown":
            unknown += 1
        else:
            assert (status, reply) == ("resolved", str(number + 1))
            assert {f"pay {session} {number} {part}" for part in (1, 2, 3)} <= set(effects)
    return unknown


def test_processes_killed_at_random_moments(folder):
    moments = random.Random(7)
    for _ in range(12):
        done = len(lines(folder / "effects"))
        with start(folder, 10_000) as process:
            while len(lines(folder / "effects")) == done:
                assert process.poll() is None
                time.sleep(0.002)
            time.sleep(moments.uniform(0, 0.03))
            process.kill()
    count = max(json.loads(line)[1] for line in lines(folder / "answers")) + 5
    with start(folder, count) as process:
        assert process.wait(120) == 0
    assert verify(folder, count) > 0


def test_processes_that_race_with_the_same_messages(folder):
    with start(folder, 60) as first, start(folder, 60) as second, start(folder, 60) as third:
        assert [process.wait(120) for process in (first, second, third)] == [0, 0, 0]
    assert verify(folder, 60) == 0


def test_a_survivor_takes_over_from_a_dead_holder(folder):
    with start(folder, 100) as victim, start(folder, 100) as survivor:
        victim.stdout.readline()
        survivor.stdout.readline()
        time.sleep(0.05)
        victim.kill()
        assert survivor.wait(120) == 0
    assert verify(folder, 100) <= worker.SESSIONS
