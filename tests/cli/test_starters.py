"""Every starter, as a new user gets it."""

from pathlib import Path

import pytest

RULESETS = Path(__file__).parents[2] / "rulesets"


@pytest.mark.parametrize("starter", sorted(path.parent.name for path in RULESETS.glob("*/ruleset.yaml")))
def test_is_clean_and_fully_tested(cli, starter):
    assert cli("init", "mine", "--from", starter).status == 0
    for command in (("check", "mine", "--strict"), ("test", "mine", "--coverage", "--fail-under", 100)):
        ran = cli(*command)
        assert ran.status == 0, ran.out + ran.err
