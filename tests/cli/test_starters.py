from pathlib import Path

import pytest

STARTERS = sorted(path for path in (Path(__file__).parents[2] / "rulesets").iterdir() if path.is_dir())


@pytest.mark.parametrize("starter", STARTERS, ids=lambda path: path.name)
@pytest.mark.parametrize("command", ["check --strict", "test --coverage --fail-under 100"])
def test_every_starter_is_clean_and_fully_tested(cli, starter, command):
    ran = cli(*command.split(), starter)
    assert ran.status == 0, ran.out + ran.err
